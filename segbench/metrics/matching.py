"""The quality of a flow: (H, W, 2), x first, from the reference's pixels into the target."""

from collections.abc import Mapping
from typing import SupportsFloat

import cv2
import numpy as np

from segbench.metrics.landmarks import landmark_scores

#: An end point within this many pixels of the true one is correct.
PCK_RADII = {"pck_1": 1.0, "pck": 3.0, "pck_5": 5.0}
#: Likewise for ``pck_image``, as a share of the target's longer side.
IMAGE_SHARE = 0.05
#: KITTI's outliers are wrong by more than these pixels, and by more than this share of the true motion.
OUTLIER_PIXELS, OUTLIER_SHARE = 3.0, 0.05
#: Sintel's limits of slow and of fast motion, in pixels.
SLOW, FAST = 10.0, 40.0


def matching_scores(
    reference: np.ndarray,
    target: np.ndarray,
    flow: np.ndarray,
    truth: np.ndarray | None = None,
    annotations: Mapping[str, np.ndarray] | None = None,
) -> dict[str, float]:
    """The metrics that can be measured, and as ``points`` or ``points_PART`` how many points each averages.

    The scored pixels are those whose true flow is known (not NaN) and which, in a silhouette, lie on the
    object. ``annotations`` may hold ``landmarks``, the reference's ``occluded`` and ``foreground`` pixels,
    and ``reference_mask`` with ``target_mask``.
    """
    annotations = annotations or {}
    scores = {}
    region = np.ones(reference.shape[:2], bool)
    silhouettes = is_silhouette(reference) and is_silhouette(target)
    if silhouettes:
        region = reference > 0
        if region.any() and target.any():
            scores["matching_ratio"] = matching_ratio(region, target > 0, flow)
    if "reference_mask" in annotations and "target_mask" in annotations:
        scores["mask_jaccard"] = mask_jaccard(annotations["reference_mask"], annotations["target_mask"], flow)
    if "landmarks" in annotations:
        scores |= landmark_scores(flow, annotations["landmarks"], target.shape)
    if truth is not None:
        region = region & np.isfinite(truth[..., 0]) & np.isfinite(truth[..., 1])
    if not region.any():
        return scores
    if truth is not None:
        scores |= _error_scores(flow, truth, region, annotations, max(target.shape[:2]))
    if shares := folds(flow, region):
        scores["folds"], scores["collapsed"] = shares
    scores["photometric"] = photometric(reference, target, flow, region, zero_outside=silhouettes)
    return scores


def _error_scores(
    flow: np.ndarray, truth: np.ndarray, region: np.ndarray, annotations: Mapping[str, np.ndarray], side: int
) -> dict[str, float]:
    """All that follows from the end-point errors in ``region``, for a target with this longer side."""
    errors = end_point_errors(flow, truth)[region]
    speeds = np.sqrt(np.square(truth[..., 0]) + np.square(truth[..., 1]))[region]
    outliers = (errors > OUTLIER_PIXELS) & (errors > OUTLIER_SHARE * speeds)
    right = {
        name: errors <= radius for name, radius in {**PCK_RADII, "pck_image": IMAGE_SHARE * side}.items()
    }
    scores: dict[str, SupportsFloat] = {
        name: np.count_nonzero(flags) / len(errors) for name, flags in {**right, "fl": outliers}.items()
    }
    scores |= {"epe": errors.mean(dtype=float), "points": len(errors)}
    parts = []
    if "occluded" in annotations:
        occluded, slow, fast = annotations["occluded"][region], speeds < SLOW, speeds > FAST
        parts += [("epe", errors, "matched", ~occluded), ("epe", errors, "unmatched", occluded)]
        parts += [
            ("epe", errors, *part) for part in (("slow", slow), ("medium", ~(slow | fast)), ("fast", fast))
        ]
    if "foreground" in annotations:
        foreground = annotations["foreground"][region]
        parts += [("fl", outliers, "bg", ~foreground), ("fl", outliers, "fg", foreground)]
    for metric, values, part, chosen in parts:
        if count := np.count_nonzero(chosen):
            scores |= {f"{metric}_{part}": values[chosen].mean(dtype=float), f"points_{part}": count}
    return {name: float(value) for name, value in scores.items()}


def is_silhouette(image: np.ndarray) -> bool:
    """Whether a picture is one channel of nothing but 0 and 1."""
    return image.ndim == 2 and bool(((image == 0) | (image == 1)).all())


def destinations(flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The x and y in the target of every reference pixel."""
    height, width = flow.shape[:2]
    x, y = np.arange(width, dtype=flow.dtype), np.arange(height, dtype=flow.dtype)
    return flow[..., 0] + x, flow[..., 1] + y[:, None]


def end_point_errors(flow: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The distance between the predicted and the true destination of each pixel."""
    return np.sqrt(np.square(flow[..., 0] - truth[..., 0]) + np.square(flow[..., 1] - truth[..., 1]))


def matching_ratio(reference: np.ndarray, target: np.ndarray, flow: np.ndarray) -> float:
    """P of Liu et al. (CVPR 2014), Eq. 17, for two bool masks and one forward map.

    Each object pixel goes to its rounded destination. P is the mean of the share of them that land on
    the target's object, and the share of the target's object that is hit. Neither mask may be empty.
    """
    x, y = (axis[reference] for axis in destinations(flow))
    _, landed = _landing(x, y, target.shape)
    hit = np.zeros(target.shape, bool)
    hit[landed] = True
    forward = np.count_nonzero(target[landed]) / len(x)
    return float(forward + np.count_nonzero(hit & target) / np.count_nonzero(target)) / 2


def mask_jaccard(reference_mask: np.ndarray, target_mask: np.ndarray, flow: np.ndarray) -> float:
    """Label transfer as in Kim et al. (CVPR 2013): the Jaccard of `transferred_mask` with the reference's."""
    transferred = transferred_mask(target_mask, flow)
    union = np.count_nonzero(transferred | reference_mask)
    return float(np.count_nonzero(transferred & reference_mask) / union) if union else 1.0


def transferred_mask(target_mask: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """The reference's pixels whose rounded destination is on the target's object."""
    inside, landed = _landing(*destinations(flow), target_mask.shape)
    transferred = np.zeros(flow.shape[:2], bool)
    transferred[inside] = target_mask[landed]
    return transferred


def _landing(
    x: np.ndarray, y: np.ndarray, shape: tuple[int, ...]
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """Which points fall in a picture of ``shape`` once rounded, and the rows and columns of those."""
    x, y = np.rint(x), np.rint(y)
    inside = (x >= 0) & (x < shape[1]) & (y >= 0) & (y < shape[0])
    return inside, (y[inside].astype(int), x[inside].astype(int))


def folds(flow: np.ndarray, region: np.ndarray) -> tuple[float, float] | None:
    """The shares of triangles that the flow turns over, and that it flattens to no area.

    Each cell of four pixels has four corner triangles; those wholly in ``region`` count. None if none is.
    """
    x, y = destinations(flow)
    across = np.diff(x, axis=1), np.diff(y, axis=1), region[:, 1:] & region[:, :-1]
    down = np.diff(x, axis=0), np.diff(y, axis=0), region[1:] & region[:-1]
    total = turned = flat = 0
    for rows in (np.s_[:-1], np.s_[1:]):
        for columns in (np.s_[:, :-1], np.s_[:, 1:]):
            area = across[0][rows] * down[1][columns] - across[1][rows] * down[0][columns]
            counted = across[2][rows] & down[2][columns]
            total += int(np.count_nonzero(counted))
            turned += int(np.count_nonzero(counted & (area < 0)))
            flat += int(np.count_nonzero(counted & (area == 0)))
    return (turned / total, flat / total) if total else None


def photometric(
    reference: np.ndarray, target: np.ndarray, flow: np.ndarray, region: np.ndarray, *, zero_outside: bool
) -> float:
    """Mean absolute difference between the reference and the target, sampled bilinearly at the destinations.

    Outside the target lies 0 if ``zero_outside``, else its nearest pixel.
    """
    x, y = destinations(flow.astype(np.float32, copy=False))
    x, y = x.clip(-2, target.shape[1] + 1), y.clip(-2, target.shape[0] + 1)
    border = cv2.BORDER_CONSTANT if zero_outside else cv2.BORDER_REPLICATE
    pulled = cv2.remap(target.astype(np.float32, copy=False), x, y, cv2.INTER_LINEAR, borderMode=border)
    difference = np.abs(np.atleast_3d(pulled) - np.atleast_3d(reference))
    return float(difference.mean(dtype=float, where=region[..., None]))
