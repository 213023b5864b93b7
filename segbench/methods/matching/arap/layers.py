"""A dense flow with sharp edges, for layers that move over each other."""

import cv2
import numpy as np

from segbench.methods.matching.arap.neighbours import best_of, filled, weighted_median
from segbench.methods.matching.arap.stripes import slid
from segbench.methods.matching.arap.variational import relax
from segbench.methods.matching.pictures import pixel_grid, pulled, resize, resize_flow, within

ZOOMS = (2, 1)
BLUR = 0.5  #: in pixels of each level
WARPS = 2
MISFIT, CROWD = (
    0.06,
    0.6,
)  #: the difference of colour, and the excess of arrivals, that suggest a hidden pixel
RETURN = 1.0  #: a pixel that the backward flow brings no nearer to its start is lost,
DOUBT = 0.05  #: and its colours count this much


def refine_layers(
    reference: np.ndarray, target: np.ndarray, forward: list[np.ndarray], backward: list[np.ndarray]
) -> np.ndarray:
    """A dense flow between two pictures (H, W, C) of one size, sharpened from coarse to fine.

    ``forward`` are flows to choose from, at any size, of which the first holds until another fits better.
    ``backward`` are the like from the target; they show which pixels have no counterpart.
    """
    flow, back = forward[0], backward[0]
    for zoom in ZOOMS:
        first, second = (_shrunk(image, zoom) for image in (reference, target))
        flow, back = best_of(first, second, flow, forward), resize_flow(back, first.shape)
        if zoom > 1:
            back = best_of(second, first, back, backward)
            back, flow = _settled(second, first, back, flow), _settled(first, second, flow, back)
            back, flow = _settled(second, first, back, flow), _settled(first, second, flow, back)
        else:
            flow = slid(first, second, _settled(first, second, flow, back))
            flow = _settled(first, second, flow, None)
    return weighted_median(first, flow, _visibility(first, second, flow), _near_steps(flow))


def _settled(first: np.ndarray, second: np.ndarray, flow: np.ndarray, back: np.ndarray | None) -> np.ndarray:
    """One round: pixels that ``back`` does not return take the flow of their like, then all are refined."""
    trust = np.ones(first.shape[:2], np.float32)
    if back is not None:
        lost = _strays(flow, back) & within(pixel_grid(flow.shape) + flow, second.shape)
        flow, trust[lost] = filled(first, flow, lost), DOUBT
    visible = trust * _visibility(first, second, flow)
    flow = weighted_median(first, flow, visible, _near_steps(flow))
    return relax(first, second, flow, trust * _visibility(first, second, flow), WARPS)


def _strays(flow: np.ndarray, back: np.ndarray) -> np.ndarray:
    """The pixels that ``back`` does not return to their start, and specks between them."""
    gap = np.linalg.norm(flow + pulled(back, pixel_grid(flow.shape) + flow), axis=2)
    return cv2.morphologyEx((gap > RETURN).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)) > 0


def _shrunk(image: np.ndarray, zoom: int) -> np.ndarray:
    small = resize(image, tuple(-(-length // zoom) for length in image.shape[:2]))
    return cv2.GaussianBlur(small, (0, 0), BLUR).reshape(small.shape)


def _visibility(reference: np.ndarray, target: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Near 0 for pixels that look hidden in the target: they fit badly, or land where others do."""
    ends = pixel_grid(flow.shape) + flow
    misfit = ((pulled(target, ends) - reference) ** 2).mean(axis=2) / MISFIT**2
    inside = within(ends, target.shape)
    x, y = np.rint(ends[inside]).astype(int).T
    height, width = target.shape[:2]
    landed = np.bincount(y * width + x, minlength=height * width).reshape(height, width).astype(np.float32)
    crowding = np.maximum(pulled(cv2.GaussianBlur(landed, (0, 0), 1), ends) - 1, 0) / CROWD
    return np.where(inside, 1 / (1 + misfit + crowding**2 * (0.3 + 4 * misfit)), 0.2).astype(np.float32)


def _near_steps(flow: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(flow, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8)).sum(axis=2) > 0.7
