"""Panels that show a picture with contours on it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from PIL import Image
from skimage.measure import approximate_polygon, find_contours

from segbench.reports.paper.mcac.measuring import Outcome
from segbench.reports.plots import new_figure
from segbench.tasks import drawing

FOUND, TRUTH = (tuple(np.divide(colour, 255)) for colour in (drawing.PREDICTION, drawing.TRUTH))
KEY = "The result is orange, and the truth dashed blue."
#: Pictures are stored this high and with this many colours, which keeps a PDF small.
_STORED_HEIGHT, _STORED_COLOURS = 160, 64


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
    small = Image.fromarray(drawing.resized(drawing.to_rgb(picture), _STORED_HEIGHT))
    stored = small.quantize(_STORED_COLOURS, Image.Quantize.FASTOCTREE).convert("RGB")
    extent = -0.5, picture.shape[1] - 0.5, picture.shape[0] - 0.5, -0.5
    axes.imshow(np.asarray(stored), extent=extent, interpolation="none")
    axes.set_autoscale_on(False)
    label(axes, title)


def label(axes: Axes, title: str) -> None:
    axes.set_title(title, fontsize=8, pad=2, y=1)


def loops(mask: np.ndarray) -> np.ndarray:
    """A mask's contours as one line (x, y), with a row of NaN after each."""
    found = [approximate_polygon(loop, 0.6)[:, ::-1] - 1 for loop in find_contours(np.pad(mask, 1), 0.5)]
    return np.vstack([np.empty((0, 2)), *(part for loop in found for part in (loop, [np.nan, np.nan]))])


def draw(axes: Axes, found: np.ndarray, truth: np.ndarray) -> None:
    """Draw a contour, and the true one over it."""
    axes.plot(*found.T, color=FOUND, linewidth=1.4, path_effects=[withStroke(linewidth=2.2, foreground="k")])
    axes.plot(*truth.T, color=TRUTH, linewidth=0.9, dashes=(2, 3))


def show_result(axes: Axes, outcome: Outcome, title: str = "", *, initial: bool = False) -> None:
    """A case's picture with its final or initial contour, the true one and its score."""
    mask, score = (outcome.initial_mask, outcome.initial) if initial else (outcome.mask, outcome.final)
    show(axes, outcome.sample.query, f"{title}{', ' if title else ''}J = {score:.3f}")
    draw(axes, loops(mask), loops(outcome.truth))
