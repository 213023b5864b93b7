"""The shape model alone, as methods for the runner: trained (Fig. 9-11) and mapped (Fig. 12-13)."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist
from skimage.measure import find_contours

from segbench.methods.segmentation.mcac import ShapeModel, train_shape
from segbench.methods.segmentation.mcac.registration import interior_features, one_per_place
from segbench.methods.segmentation.mcac.training import dense_centres, sigma_scores
from segbench.methods.segmentation.scaling import TemplateView, homogeneous, map_points, template_view
from segbench.tasks.base import Extras, Predictor

#: Contours are traced on a grid of this many points a side.
GRID = 100


def trained_shape(
    template: np.ndarray,
    mask: np.ndarray,
    image: np.ndarray,
    *,
    centres: Literal["sift", "dense"] = "sift",
    optimiser: Literal["gradient", "lbfgs"] = "lbfgs",
    steps: int = 300,
) -> tuple[np.ndarray, Extras]:
    """MCAC's shape model, trained on the template and left in place."""
    view = template_view(template, mask)
    points = _sift_centres(view) if centres == "sift" else dense_centres(view.mask)
    training = train_shape(view.mask, points, steps=steps, optimiser=optimiser)
    errors = training.errors
    return training.model.mask(view.to_full, image.shape), {
        "centres": map_points(view.to_full, points),
        "sigma_scores": sigma_scores(view.mask, points),
        "errors": errors,
        "first_error": errors[0],
        "late_error": errors[len(errors) * 9 // 10],
        "last_error": errors[-1],
    }


def mapped_shape(template: np.ndarray, mask: np.ndarray, *, equation: Literal[8, 9] = 9) -> Predictor:
    """MCAC's shape model under a known affine map, which a picture of `mapped_cases` shows by its colours."""
    view = template_view(template, mask)
    return partial(_mapped, train_shape(view.mask, _sift_centres(view)).model, view, equation)


def normalised_hausdorff(first: np.ndarray, second: np.ndarray) -> float:
    """The Hausdorff distance between two sets of points, over the largest distance between the sets."""
    distances = cdist(first, second)
    return float(max(distances.min(axis=0).max(), distances.min(axis=1).max()) / distances.max())


def _sift_centres(view: TemplateView) -> np.ndarray:
    points = interior_features(view.image, view.mask).points
    return points[one_per_place(points)]


def _mapped(
    model: ShapeModel, view: TemplateView, equation: int, image: np.ndarray
) -> tuple[np.ndarray, Extras]:
    rows, columns = np.nonzero(image[:, :, 2])
    sources = np.column_stack([image[rows, columns, :2] * view.full_shape[::-1], np.ones(len(rows))])
    pose = homogeneous(np.linalg.lstsq(sources, np.column_stack([columns, rows]))[0].T) @ view.to_full
    original = np.concatenate(model.outline)
    explicit = map_points(pose, original)
    moved = replace(model.with_moved_centres(pose), domain=(image.shape[0], image.shape[1]))
    box = explicit.min(axis=0) - 2 * model.sigma, explicit.max(axis=0) + 2 * model.sigma
    implicit = _zero_level(partial(model.decision, pose=pose) if equation == 9 else moved.decision, *box)
    centred = (contour - contour.mean(axis=0) for contour in (explicit, original))
    return model.mask(pose, image.shape) if equation == 9 else moved.mask(), {
        "centres": moved.centres,
        "explicit": explicit[::8],
        "implicit": implicit,
        "nhd": normalised_hausdorff(implicit[np.isfinite(implicit[:, 0])], explicit)
        if len(implicit)
        else 1.0,
        "deformation": normalised_hausdorff(*centred),
    }


def _zero_level(phi: Callable[[np.ndarray], np.ndarray], low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """A decision function's contours within a box, as one line with a row of NaN after each."""
    grid = np.stack(np.meshgrid(*np.linspace(low, high, GRID).T, indexing="ij"), axis=-1)
    found = find_contours(np.array([phi(row) for row in grid]), 0)
    line = np.vstack([np.empty((0, 2)), *(part for loop in found for part in (loop, [np.nan, np.nan]))])
    return low + line * (high - low) / (GRID - 1)
