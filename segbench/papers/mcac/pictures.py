"""Panels that show a picture with contours on it."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from skimage.measure import approximate_polygon, find_contours

from segbench.imaging import drawing
from segbench.papers.mcac.measuring import Outcome
from segbench.papers.panels import show

FOUND, TRUTH = (tuple(np.divide(colour, 255)) for colour in (drawing.PREDICTION, drawing.TRUTH))
KEY = "The result is orange, and the truth dashed blue."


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
    mask, column = (outcome.initial_mask, "initial_jaccard") if initial else (outcome.mask, "jaccard")
    show(axes, outcome.sample.query, f"{title}{', ' if title else ''}J = {outcome.row[column]:.3f}")
    draw(axes, loops(mask), loops(outcome.truth))
