"""``arap``: checks its input, and sends a pair to the matcher for its kind."""

import numpy as np

from segbench.methods.matching.arap.detail import add_detail
from segbench.methods.matching.arap.photographs import match_photographs
from segbench.methods.matching.arap.silhouettes import match_silhouettes
from segbench.methods.matching.peers.adapter import check_sides
from segbench.methods.matching.pictures import grey, looks_like_silhouette, pixel_grid, resize
from segbench.methods.registry import method
from segbench.ranges import check_real
from segbench.tasks.base import Extras

TURN_STEP = 45.0  #: the most degrees between two starts
MOST_PIXELS = 2_500_000  #: larger photographs are matched at this size


@method("matching", kind="ours")
def arap(
    reference: np.ndarray,
    target: np.ndarray,
    *,
    max_turn: float = 90.0,
    stiffness: float = 1.0,
    detail: bool = True,
) -> tuple[np.ndarray, Extras]:
    """An as-rigid-as-possible mesh, fitted to outlines or colours.

    Parameters
    ----------
    max_turn : the largest turn of the whole object to look for, in degrees from 0 to 180.
    stiffness : scales the cost of deforming, from 0.01 to 100.
    detail : in photographs, finish with OpenCV's dense inverse search, for the edges of moving layers.
    """
    check_real("max_turn", max_turn, 0, 180)
    check_real("stiffness", stiffness, 0.01, 100)
    check_sides("arap", reference, target)
    count = int(np.ceil(max_turn / TURN_STEP))
    turns = np.radians(sorted(np.linspace(-max_turn, max_turn, 2 * count + 1), key=abs))
    still: tuple[np.ndarray, Extras] = np.zeros((*reference.shape[:2], 2), np.float32), {"model": "none"}

    if looks_like_silhouette(reference) and looks_like_silhouette(target):
        first, second = grey(reference) > 0.5, grey(target) > 0.5
        return match_silhouettes(first, second, turns, stiffness) if first.any() and second.any() else still
    if np.ptp(reference) == 0 or np.ptp(target) == 0:
        return still
    if reference.ndim != target.ndim:
        reference, target = grey(reference), grey(target)

    zoom = np.sqrt(target.size / reference.size)
    zoom = 1.0 if 0.8 < zoom < 1.25 else zoom  # a near size is rather another crop than another scale
    shrink = max(1.0, np.sqrt(reference.shape[0] * reference.shape[1] / MOST_PIXELS))
    (small, own), (scaled, stretch) = _reduced(reference, shrink), _reduced(target, shrink * zoom)
    flow = match_photographs(np.atleast_3d(small), np.atleast_3d(scaled), turns, stiffness)
    flow, model = add_detail(small, scaled, flow) if detail else (flow, "mesh")
    centres = pixel_grid(small.shape) + 0.5
    return resize((centres + flow) * stretch - centres * own, reference.shape), {"model": model}


def _reduced(image: np.ndarray, factor: float) -> tuple[np.ndarray, np.ndarray]:
    """The picture, smaller by about this factor, and the exact factors in x and y."""
    small = resize(image, tuple(max(1, round(length / factor)) for length in image.shape[:2]))
    return small, np.divide(image.shape[1::-1], small.shape[1::-1], dtype=np.float32)
