"""``arap``: checks its input, and sends a pair to the matcher for its kind."""

import numpy as np

from segbench.errors import InputError
from segbench.methods.matching.arap.detail import add_detail
from segbench.methods.matching.arap.photographs import match_photographs
from segbench.methods.matching.arap.silhouettes import match_silhouettes
from segbench.methods.matching.peers.adapter import check_sides
from segbench.methods.matching.pictures import grey, is_silhouette, pixel_grid, resize
from segbench.methods.registry import method
from segbench.tasks.base import Extras

TURN_STEP = 45.0  #: the most degrees between two starts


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
    if not 0 <= max_turn <= 180:
        raise InputError(f"arap: max_turn must be from 0 to 180, not {max_turn}.")
    if not 0.01 <= stiffness <= 100:
        raise InputError(f"arap: stiffness must be from 0.01 to 100, not {stiffness}.")
    check_sides("arap", reference, target)
    count = int(np.ceil(max_turn / TURN_STEP))
    turns = np.radians(sorted(np.linspace(-max_turn, max_turn, 2 * count + 1), key=abs))
    still: tuple[np.ndarray, Extras] = np.zeros((*reference.shape[:2], 2), np.float32), {"model": "none"}

    if is_silhouette(reference) and is_silhouette(target):
        first, second = grey(reference) > 0.5, grey(target) > 0.5
        return match_silhouettes(first, second, turns, stiffness) if first.any() and second.any() else still
    if np.ptp(reference) == 0 or np.ptp(target) == 0:
        return still
    if reference.ndim != target.ndim:
        reference, target = grey(reference), grey(target)

    zoom = np.sqrt(target.size / reference.size)
    zoom = 1.0 if 0.8 < zoom < 1.25 else zoom  # a near size is rather another crop than another scale
    scaled = resize(target, tuple(max(1, round(length / zoom)) for length in target.shape[:2]))
    reference = np.asarray(reference, np.float32)
    flow = match_photographs(np.atleast_3d(reference), np.atleast_3d(scaled), turns, stiffness)
    flow, model = add_detail(reference, scaled, flow) if detail else (flow, "mesh")
    centres = pixel_grid(reference.shape) + 0.5
    stretch = np.divide(target.shape[1::-1], scaled.shape[1::-1], dtype=np.float32)
    return (centres + flow) * stretch - centres, {"model": model}
