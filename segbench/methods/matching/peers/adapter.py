"""What the adapters share: the choice of settings, and the pictures that a library is given."""

from collections.abc import Callable

import cv2
import numpy as np

from segbench.errors import InputError
from segbench.methods.matching.peers.settings import PHOTOGRAPHS, RANGES, SILHOUETTES
from segbench.methods.matching.pictures import common_canvas, grey, resize, resize_flow, signed_distance
from segbench.ranges import check_real, check_whole

#: Silhouettes were tuned at this long side, and ``clip`` is in its pixels.
TUNED_SIDE = 80
#: Shorter sides are stretched to this, which every library accepts.
LEAST_SIDE = 32
LONGEST_SIDE = 8192
#: Larger pictures are matched at this many pixels, which bounds the time and the memory.
MOST_PIXELS = {"dis": 2_500_000, "tvl1": 1_000_000, "demons": 1_000_000, "syn": 1_000_000}


def run_peer(
    name: str,
    solve: Callable[..., np.ndarray],
    reference: np.ndarray,
    target: np.ndarray,
    **given: float | None,
) -> np.ndarray:
    """The flow from ``solve(reference, target, **settings)``, which gets two grey pictures of one size.

    Settings that are None take their tuned value for the kind of picture.
    """
    check_sides(name, reference, target)
    canvas = common_canvas(reference, target)
    settings = (SILHOUETTES if canvas.silhouette else PHOTOGRAPHS)[name].copy()
    settings |= {key: _checked(key, value) for key, value in given.items() if value is not None}
    clip, centre, side = (settings.pop(key, 0) for key in ("clip", "centre", "side"))
    first, second = grey(canvas.reference), grey(canvas.target)
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return canvas.restore(np.zeros((*first.shape, 2), np.float32))

    shift = np.zeros(2, np.float32)
    if canvas.silhouette and centre:
        shift = np.rint(_centroid(second) - _centroid(first)).astype(np.float32)
    if canvas.silhouette and clip:
        reach = clip * max(first.shape) / TUNED_SIDE
        first, second = (0.5 + signed_distance(image, reach) / (2 * reach) for image in (first, second))
    if shift.any():
        back = np.column_stack([np.eye(2), -shift])
        second = cv2.warpAffine(second, back, second.shape[::-1], borderValue=float(second.min()))
    zoom = min(max(1.0, side / max(first.shape)), np.sqrt(MOST_PIXELS[name] / first.size))
    shape = tuple(max(LEAST_SIDE, round(zoom * length)) for length in first.shape)
    flow = solve(resize(first, shape), resize(second, shape), **settings)
    return canvas.restore(resize_flow(flow, first.shape) + shift)


def check_sides(name: str, reference: np.ndarray, target: np.ndarray) -> None:
    """Refuse pictures that are too large."""
    if max(*reference.shape[:2], *target.shape[:2]) > LONGEST_SIDE:
        raise InputError(f"{name}: pictures may have at most {LONGEST_SIDE} pixels on a side.")


def pyramid_levels(shape: tuple[int, ...], coarsest: float) -> int:
    """How many levels, each half the last, bring the long side nearest to ``coarsest``."""
    return max(1, 1 + min(round(np.log2(max(shape) / coarsest)), int(np.log2(min(shape) / 4))))


def _checked(key: str, value: float) -> float:
    low, high = RANGES[key]
    value = int(value) if isinstance(value, bool) else value
    if isinstance(low, int):
        check_whole(key, value, low, high)
        return int(value)
    check_real(key, value, low, high)
    return float(value)


def _centroid(silhouette: np.ndarray) -> np.ndarray:
    moments = cv2.moments(silhouette)
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]
