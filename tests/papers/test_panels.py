import io

import numpy as np
from PIL import Image

from segbench.datasets.leaves import template
from segbench.papers.panels import panels, show
from segbench.reports.render.plots import render


def rendered(picture):
    figure, grid = panels(1, 3)
    for axes in grid.flat:
        show(axes, picture)
    return render(figure)


def test_a_pdf_holds_a_photograph_once_at_its_own_size_and_colour():
    photograph = template()[0]
    files = rendered(photograph)
    assert files.keys() == {"jpg", "pdf"} and files["pdf"].count(b"/DCTDecode") == 1
    stored = np.asarray(Image.open(io.BytesIO(files["pdf"][files["pdf"].index(b"\xff\xd8\xff") :])))
    # matplotlib stores the rows from the bottom up.
    assert stored.shape == photograph.shape and np.abs(stored[::-1] - 255 * photograph).mean() < 7


def test_a_silhouette_stays_exact():
    files = rendered(template()[1])
    assert files.keys() == {"png", "pdf"} and b"/DCTDecode" not in files["pdf"]
