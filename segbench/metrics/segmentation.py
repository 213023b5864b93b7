"""Agreement between two bool masks of one shape."""

import math

import cv2
import numpy as np
from scipy.spatial import KDTree

#: DAVIS's boundary tolerance, as a share of the image diagonal.
BOUNDARY_TOLERANCE = 0.008
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def segmentation_scores(
    truth: np.ndarray, prediction: np.ndarray, valid: np.ndarray | None = None
) -> dict[str, float]:
    """Every metric, and the area of the ``union``. Pixels that are not ``valid`` are background in both."""
    if valid is not None:
        truth, prediction = truth & valid, prediction & valid
    overlap, boundary = jaccard(truth, prediction), boundary_f(truth, prediction)
    largest, percentile = hausdorff(truth, prediction)
    return {
        "jaccard": overlap,
        "dice": 2 * overlap / (1 + overlap),
        "boundary_f": boundary,
        "j_and_f": (overlap + boundary) / 2,
        "precision": precision(truth, prediction),
        "recall": recall(truth, prediction),
        "hausdorff": largest,
        "hd95": percentile,
        "union": float(np.count_nonzero(truth | prediction)),
    }


def jaccard(truth: np.ndarray, prediction: np.ndarray) -> float:
    """Intersection over union; 1 for two empty masks."""
    union = np.count_nonzero(truth | prediction)
    return float(np.count_nonzero(truth & prediction) / union) if union else 1.0


def precision(truth: np.ndarray, prediction: np.ndarray) -> float:
    """The share of the predicted pixels that are true. An empty prediction gets 1 only if it is right."""
    area = np.count_nonzero(prediction)
    return float(np.count_nonzero(truth & prediction) / area) if area else float(not truth.any())


def recall(truth: np.ndarray, prediction: np.ndarray) -> float:
    """The share of the true pixels that are predicted. An absent object gets 1 only if none are."""
    return precision(prediction, truth)


def boundary_f(truth: np.ndarray, prediction: np.ndarray) -> float:
    """The boundary F-measure of DAVIS (Perazzi et al., CVPR 2016), on its half-pixel boundary map."""
    tolerance = math.ceil(BOUNDARY_TOLERANCE * math.hypot(*truth.shape))
    true, found = (_transitions(mask) for mask in _crop(truth, prediction))
    if not (true.any() and found.any()):
        return float(true.any() == found.any())
    right = np.mean(_distances(found, true, tolerance + 1) <= tolerance)
    reached = np.mean(_distances(true, found, tolerance + 1) <= tolerance)
    return float(2 * right * reached / (right + reached)) if right + reached else 0.0


def hausdorff(truth: np.ndarray, prediction: np.ndarray) -> tuple[float, float]:
    """The Hausdorff distance between the outlines, and the larger of the two directed 95th percentiles.

    Both are 0 for two empty masks, and the image diagonal if just one is empty.
    """
    if not (truth.any() and prediction.any()):
        distance = math.hypot(*truth.shape) if truth.any() or prediction.any() else 0.0
        return distance, distance
    true, found = (outline(mask) for mask in _crop(truth, prediction))
    directed = np.sort(_distances(true, found)), np.sort(_distances(found, true))
    # As np.percentile gives, which on a small mask takes longer than all the rest.
    percentiles = (np.interp(0.95 * (len(d) - 1), np.arange(len(d)), d) for d in directed)
    return float(max(d[-1] for d in directed)), float(max(percentiles))


def outline(mask: np.ndarray) -> np.ndarray:
    """The object's pixels that have a 4-neighbour outside it, or outside the image."""
    inner = cv2.erode(_bytes(mask), _CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return mask & (inner == 0)


def _transitions(mask: np.ndarray) -> np.ndarray:
    """Pixels that differ from their neighbour to the right, below, or diagonally between those."""
    changes = np.zeros(mask.shape, bool)
    changes[:, :-1] = mask[:, :-1] != mask[:, 1:]
    changes[:-1] |= mask[:-1] != mask[1:]
    changes[:-1, :-1] |= mask[:-1, :-1] != mask[1:, 1:]
    return changes


def _crop(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x, y, width, height = cv2.boundingRect(_bytes(first | second))
    box = np.s_[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
    return first[box], second[box]


def _distances(source: np.ndarray, target: np.ndarray, limit: float = np.inf) -> np.ndarray:
    """From each pixel of ``source`` to the nearest of ``target``; past ``limit`` it may be infinite."""
    apart = source & ~target
    shared = np.zeros(np.count_nonzero(source) - np.count_nonzero(apart))
    if not apart.any():
        return shared
    # A tree is quicker for clean outlines, and a distance transform for speckle.
    if np.count_nonzero(apart | target) * 16 < source.size:
        tree = KDTree(_points(target), leafsize=32, balanced_tree=False, compact_nodes=True)
        found = tree.query(_points(apart), distance_upper_bound=limit)[0]
    else:
        rough = cv2.distanceTransform(_bytes(~target), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[apart]
        found = np.sqrt(np.rint(rough.astype(float) ** 2))
    return np.concatenate([shared, found])


def _points(mask: np.ndarray) -> np.ndarray:
    return cv2.findNonZero(_bytes(mask)).reshape(-1, 2)


def _bytes(mask: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(mask).view(np.uint8)
