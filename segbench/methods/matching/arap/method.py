"""``arap``: checks its input, and sends a pair to the matcher for its kind."""

import numpy as np

from segbench.methods.matching.arap.edges import match_edges
from segbench.methods.matching.arap.scenes import match_scene
from segbench.methods.matching.arap.silhouettes import match_silhouettes
from segbench.methods.matching.peers.adapter import check_sides
from segbench.methods.matching.pictures import grey, looks_like_silhouette
from segbench.methods.registry import method
from segbench.ranges import check_real
from segbench.tasks.base import Extras

TURN_STEP = 45.0  #: the most degrees between two starts
LEAST_SUPPORT = 0.02  #: pictures of different objects stay well below this
NO_MATCH = "no match found: the pictures show no surface in common, so the flow only lines up their edges"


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
    detail : in photographs, go on pixel by pixel where the mesh cannot hold the edges of moving layers.
    """
    flow, extras = match_plainly("arap", reference, target, max_turn, stiffness, detail, LEAST_SUPPORT)
    if flow is None:
        return match_edges(reference, target, stiffness), {"model": "edges", **extras, "warning": NO_MATCH}
    return flow, extras


def match_plainly(
    name: str,
    reference: np.ndarray,
    target: np.ndarray,
    max_turn: float,
    stiffness: float,
    detail: bool,
    least: float,
) -> tuple[np.ndarray | None, Extras]:
    """The flow between silhouettes, or photographs with the ``least`` support; between others, None."""
    check_real("max_turn", max_turn, 0, 180)
    check_real("stiffness", stiffness, 0.01, 100)
    check_sides(name, reference, target)
    count = int(np.ceil(max_turn / TURN_STEP))
    turns = np.radians(sorted(np.linspace(-max_turn, max_turn, 2 * count + 1), key=abs))
    still: tuple[np.ndarray, Extras] = np.zeros((*reference.shape[:2], 2), np.float32), {"model": "none"}

    if looks_like_silhouette(reference) and looks_like_silhouette(target):
        first, second = grey(reference) > 0.5, grey(target) > 0.5
        return match_silhouettes(first, second, turns, stiffness) if first.any() and second.any() else still
    if np.ptp(reference) == 0 or np.ptp(target) == 0:
        return still
    return match_scene(reference, target, turns, stiffness, detail, least)
