"""Section 5.1, Fig. 12-13: the contours of Eq. 9 and Eq. 8 against the explicitly transformed contour."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from skimage.measure import find_contours

from segbench.datasets.leaves.pose import random_linear
from segbench.methods.segmentation.mcac import ShapeModel, train_shape
from segbench.methods.segmentation.scaling import map_points
from segbench.papers.mcac.pictures import FOUND
from segbench.papers.mcac.shape import Leaf
from segbench.papers.panels import label, panels
from segbench.papers.study import Claim, Exhibit, Section, Study, Verdict
from segbench.reports.render.plots import new_figure

_FORMS = "Eq. 9", "Eq. 8"
#: Contours are traced on a grid of this many points a side.
_GRID = 100


@dataclass(frozen=True)
class _Trial:
    """Under one map: the centres, the mapped contour, and each form's own contour and its distance."""

    centres: np.ndarray
    explicit: np.ndarray
    implicit: dict[str, list[np.ndarray]]
    errors: dict[str, float]
    deformation: float


def normalised_hausdorff(first: np.ndarray, second: np.ndarray) -> float:
    """The Hausdorff distance between two sets of points, over the largest distance between the sets."""
    distances = cdist(first, second)
    return float(max(distances.min(axis=0).max(), distances.min(axis=1).max()) / distances.max())


def reproduce(study: Study) -> Section:
    leaf = Leaf.number(0)
    model = train_shape(leaf.mask, leaf.points).model
    rng, centre = np.random.default_rng(0), np.argwhere(leaf.mask).mean(axis=0)[::-1]
    trials = []
    for _ in range(8 if study.quick else 100):
        linear = random_linear(rng.uniform(1, 3), rng.uniform(0.5, 1.5), rng)
        trials.append(_trial(model, np.column_stack([linear, centre - linear @ centre])))
    invariant, plain = (np.array([trial.errors[form] for trial in trials]) for form in _FORMS)
    claim = Claim(
        "The contour of Eq. 9 follows an affine map of the interior points, and that of Eq. 8 does not.",
        "Fig. 12-13",
        Verdict.of(invariant.max() < 0.02 < np.median(plain)),
        f"Over {len(trials)} maps, the normalised Hausdorff distance from the mapped contour is at most "
        f"{invariant.max():.3f} for Eq. 9, and has a median of {np.median(plain):.3f} for Eq. 8 "
        "(bound: 0.02).",
    )
    return [_examples(study, trials[:5]), _distances(study, trials)], [claim]


def _trial(model: ShapeModel, pose: np.ndarray) -> _Trial:
    original = np.concatenate(model.outline)
    explicit, moved = map_points(pose, original), model.with_moved_centres(pose)
    box = explicit.min(axis=0) - 2 * model.sigma, explicit.max(axis=0) + 2 * model.sigma
    traced = _zero_level(partial(model.decision, pose=pose), *box), _zero_level(moved.decision, *box)
    implicit = dict(zip(_FORMS, traced, strict=True))
    errors = {
        form: normalised_hausdorff(np.concatenate(found), explicit) if found else 1.0
        for form, found in implicit.items()
    }
    return _Trial(moved.centres, explicit, implicit, errors, normalised_hausdorff(explicit, original))


def _zero_level(
    phi: Callable[[np.ndarray], np.ndarray], low: np.ndarray, high: np.ndarray
) -> list[np.ndarray]:
    """The contours of a decision function, from its own values within a box."""
    grid = np.stack(np.meshgrid(*np.linspace(low, high, _GRID).T, indexing="ij"), axis=-1)
    values = np.array([phi(row) for row in grid])
    return [low + loop * (high - low) / (_GRID - 1) for loop in find_contours(values, 0)]


def _examples(study: Study, trials: list[_Trial]) -> Exhibit:
    figure, grid = panels(2, len(trials), width=1.6)
    for row, form in zip(grid, _FORMS, strict=True):
        row[0].set_ylabel(form)
        for axes, trial in zip(row, trials, strict=True):
            axes.plot(*trial.centres.T, ".", color="#888888", markersize=1)
            for loop in trial.implicit[form]:
                axes.plot(*loop.T, color=FOUND, linewidth=1.3)
            axes.plot(*trial.explicit[::8].T, "o", color="#0072b2", markersize=1.3)
            axes.set_aspect("equal", "datalim")
            axes.invert_yaxis()
            label(axes, f"NHD = {trial.errors[form]:.3f}")
    caption = (
        "Grey dots are the mapped interior points, orange is the contour that they define, and blue dots are "
        "the explicitly mapped contour. NHD is the normalised Hausdorff distance between the last two."
    )
    return study.figure("mcac-fig12", figure, title="Fig. 12: affine invariance", caption=caption)


def _distances(study: Study, trials: list[_Trial]) -> Exhibit:
    figure, axes = new_figure(size=(5, 3.2))
    for form, marker in zip(_FORMS, "ox", strict=True):
        axes.plot([t.deformation for t in trials], [t.errors[form] for t in trials], marker, label=form)
    axes.set(xlabel="Mapped contour from the original (NHD)", ylabel="Implicit from mapped contour (NHD)")
    axes.set_ylim(bottom=0)
    axes.grid()
    axes.legend()
    caption = (
        f"{len(trials)} random maps of the maple: any rotation, tilts from 1 to 3 and scales from "
        "0.5 to 1.5. "
        f"What is left for Eq. 9 comes from tracing contours on a grid of {_GRID} by {_GRID} points."
    )
    return study.figure("mcac-fig13", figure, title="Fig. 13: error against deformation", caption=caption)
