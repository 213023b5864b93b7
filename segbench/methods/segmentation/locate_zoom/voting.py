"""Another object of the template's kind: SAM 2 offers outlines, and DINOv2 judges them."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.special import expit, softmax

from segbench.methods.networks.sam2 import Encoded
from segbench.methods.segmentation.dinov2 import THRESHOLD, strongest_pieces
from segbench.methods.segmentation.locate_zoom.following import Sighting, window_round

_MARGIN, _POINTS = 0.5, 5
#: The logits between background and object, where DINOv2's map is a prompt.
_CONTRAST = 8.0
#: A mask whose agreement with the map is lower by this much has 1/e of the weight.
_TEMPERATURE = 0.05
#: The share of the votes that a pixel needs, and the share of the largest piece's weight that a piece needs.
_QUORUM, _STRAY = 0.4, 0.1


def vote(
    image: np.ndarray,
    likeness: np.ndarray,
    sightings: list[Sighting],
    encoded: Callable[[np.ndarray], Encoded],
) -> tuple[np.ndarray, float]:
    """A weighted vote among SAM's masks, and its agreement with the map of ``likeness``.

    The masks are those of the ``sightings``, and those that SAM gives when it is prompted from the map.
    """
    rough = strongest_pieces(likeness, THRESHOLD)
    if not rough.any():
        return rough, 0.0
    window = window_round(rough, _MARGIN)
    belief = (likeness[window] / (2 * THRESHOLD)).clip(0, 1)
    crop, hint = encoded(image[window]), _CONTRAST * (belief - 0.5)
    left, top, width, height = cv2.boundingRect(rough[window].astype(np.uint8))
    box, points = np.array([[left, top], [left + width, top + height]]), _spread_points(rough[window])
    prompts = (points, hint), (points, None), (points[:0], hint)
    offers = [crop.prompted(box, *prompt).best for prompt in prompts]
    offers += [seen.placed(logits)[window] for seen in sightings for logits in seen.masks.logits]
    weights = softmax(np.array([_agreement(logits > 0, belief) for logits in offers]) / _TEMPERATURE)
    shares = np.tensordot(weights.astype(np.float32), expit(offers), 1)
    region = np.zeros_like(rough)
    region[window] = strongest_pieces(shares, _QUORUM, _STRAY)
    return region, _agreement(region[window], belief)


def _agreement(region: np.ndarray, belief: np.ndarray) -> float:
    """The Jaccard index of a region and a map in 0..1."""
    return float(belief[region].sum() / np.maximum(belief, region).sum())


def _spread_points(region: np.ndarray) -> np.ndarray:
    """(N, 2) points well inside a region: its deepest, then each as far as can be from those before."""
    depth = cv2.distanceTransform(np.pad(region, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    inner = depth >= min(0.4 * depth.max(), 0.03 * np.sqrt(region.size))
    places = np.argwhere(inner)[:, ::-1]
    points, apart = [places[depth[inner].argmax()]], np.full(len(places), np.inf)
    for _ in range(_POINTS - 1):
        apart = np.minimum(apart, np.hypot(*(places - points[-1]).T))
        points.append(places[apart.argmax()])
    return np.array(points)
