"""Where an upright copy of the template's mask best covers the evidence for the object."""

import cv2
import numpy as np

from segbench.methods.segmentation.affine_vote.patches import Patches
from segbench.methods.segmentation.affine_vote.texture import blurred
from segbench.methods.segmentation.scaling import map_points, resized

_SCALES = 2 ** np.arange(-1.75, 1.76, 0.25)
#: Weights, against the log of the overlap, of the log of the votes, of the squared distance from the
#: expected place in picture sides, and of the squared change of size in octaves.
_VOTES, _MOVING, _GROWING = 0.3, 1.7, 0.25


def place(
    mask: np.ndarray, belief: np.ndarray, grid: Patches, matched: Patches, weights: np.ndarray
) -> np.ndarray:
    """The 3x3 shift and scaling of ``mask`` into the picture that scores best.

    ``belief`` is the probability of the object in each cell of the picture's ``grid``. Each cell also
    votes, by its weight, for the centre that its ``matched`` patch of the template implies. The object is
    expected half-way between the picture's centre and its place in the template's frame.
    """
    height, width = belief.shape
    cell = 2 * grid.points[0, 0] + 1
    centre = np.argwhere(mask).mean(axis=0)[::-1]
    overlaps, votes = [], []
    for scale in _SCALES:
        size = np.sqrt(mask.sum()) * scale / cell.mean()
        overlaps.append(_overlap(belief, _stamp(mask, centre, scale / cell.mean(), size), size))
        implied = (grid.points - scale * (matched.points - centre) + 0.5) / cell
        agreeing = weights * np.exp(-2 * np.log(matched.zooms / scale) ** 2)
        votes.append(_tally(implied, agreeing, size))
    x, y = np.meshgrid((np.arange(width) + 0.5) / width, (np.arange(height) + 0.5) / height)
    expected = (centre / mask.shape[::-1] + 0.5) / 2
    score = np.log(np.maximum(overlaps, 0) + 0.01) + _VOTES * np.log(votes / (np.max(votes) + 1e-9) + 0.1)
    score -= _MOVING * ((x - expected[0]) ** 2 + (y - expected[1]) ** 2)
    score -= _GROWING * np.log2(_SCALES)[:, None, None] ** 2
    level, row, column = np.unravel_index(score.argmax(), score.shape)
    pose = np.diag([_SCALES[level], _SCALES[level], 1.0])
    pose[:2, 2] = grid.points[row, column] - _SCALES[level] * centre
    return pose


def _stamp(mask: np.ndarray, centre: np.ndarray, scale: float, size: float) -> np.ndarray:
    """The mask, scaled and softened, with its centre in the middle of a kernel."""
    small = resized(mask.astype(np.float32), scale)
    middle = map_points(np.linalg.inv(small.to_full), centre)
    left, top, width, height = cv2.boundingRect((small.image > 0).astype(np.uint8))
    reach = np.maximum(middle - (left, top), (left + width, top + height) - middle) + 0.4 * size + 1
    reach = reach.astype(int)
    shift = np.column_stack([np.eye(2), reach - middle])
    return blurred(cv2.warpAffine(small.image, shift, tuple(2 * reach + 1)), 0.05 * size + 0.1)


def _overlap(belief: np.ndarray, stamp: np.ndarray, size: float) -> np.ndarray:
    """At each place, a Jaccard index of stamp and belief that ignores belief far from the stamp."""
    ring = np.maximum(np.minimum(4 * blurred(stamp, 0.2 * size), 1) - stamp, 0)
    within, around = (
        cv2.filter2D(belief, -1, part, borderType=cv2.BORDER_CONSTANT) for part in (stamp, ring)
    )
    return within / (stamp.sum() + 2 * np.maximum(around, 0) + 1e-9)


def _tally(places: np.ndarray, weights: np.ndarray, size: float) -> np.ndarray:
    """The votes near each cell, discounted for the object's size."""
    height, width = weights.shape
    x, y = np.moveaxis(np.floor(places).astype(int), -1, 0)
    seen = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    counts = np.bincount((y * width + x)[seen], weights[seen], weights.size).reshape(height, width)
    sigma = max(0.12 * size, 0.8)
    return blurred(counts.astype(np.float32), sigma) * sigma**2 / size**1.5
