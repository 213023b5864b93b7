"""Grids of small pictures, for the figures of either paper."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from segbench.imaging import drawing
from segbench.reports.render.plots import new_figure

#: A picture is kept as it is up to this height, which is over 300 dpi in a panel.
_HIGHEST = 480


def panels(rows: int, columns: int, width: float = 1.65) -> tuple[Figure, Any]:
    """A grid of bare axes, each ``width`` inches wide, with room for a line of text above each."""
    size = columns * width + 0.25, rows * (0.8 * width + 0.2)
    figure, grid = new_figure(
        rows, columns, size=size, squeeze=False, subplot_kw={"xticks": [], "yticks": []}
    )
    # The panels need no measuring, which would take most of the time of drawing them.
    figure.set_layout_engine(None)
    figure.subplots_adjust(0.25 / size[0], 0.005, 0.995, 1 - 0.22 / size[1], 0.03, 0.25 / width)
    for axes in grid.flat:
        axes.set_frame_on(False)
    return figure, grid


def show(axes: Axes, picture: np.ndarray, title: str = "") -> None:
    """Fill a panel with a picture, in its own pixel coordinates."""
    stored = drawing.resized(drawing.to_rgb(picture), min(len(picture), _HIGHEST))
    extent = -0.5, picture.shape[1] - 0.5, picture.shape[0] - 0.5, -0.5
    axes.imshow(stored, extent=extent, interpolation="none")
    axes.set_autoscale_on(False)
    label(axes, title)


def label(axes: Axes, title: str) -> None:
    axes.set_title(title, fontsize=8, pad=2, y=1)
