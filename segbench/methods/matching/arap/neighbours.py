"""Three ways in which a pixel takes its flow from others: by fit, by vote and by nearness in colour."""

import numpy as np
from numba import njit
from scipy.ndimage import median_filter

from segbench.methods.matching.arap.variational import slopes
from segbench.methods.matching.pictures import resize_flow

LIKENESS = 0.025  #: the difference of colour at which a neighbour counts about 1 / e
REACH = 7  #: of the weighted median, in pixels
MARGIN, SLACK = 0.85, 0.001  #: another flow must bring a patch's cost below this share, less this for noise
WORST = 0.08  #: the most that a pixel costs
PRIOR = 0.005  #: the most that a flow costs for being unlike those around it
STEP = 5e-5  #: what a step between pixels costs, beside their squared difference


def best_of(first: np.ndarray, second: np.ndarray, flow: np.ndarray, offers: list[np.ndarray]) -> np.ndarray:
    """Each pixel takes an offer, or a neighbour's flow, if that fits its patch clearly better."""
    flow, *others = (resize_flow(offer, first.shape) for offer in (flow, *offers))
    small = resize_flow(flow, tuple(-(-length * 32 // max(first.shape[:2])) for length in first.shape[:2]))
    usual = resize_flow(median_filter(small, (13, 13, 1)), first.shape)
    return _choose(_described(first), _described(second), first, flow, np.stack([*others, usual]))


@njit(cache=True, fastmath=True)
def weighted_median(
    image: np.ndarray, flow: np.ndarray, visible: np.ndarray, where: np.ndarray
) -> np.ndarray:
    """The median of the flows of visible neighbours of like colour (Sun, Roth and Black, CVPR 2010)."""
    height, width = where.shape
    result = flow.copy()
    values, weights = np.empty((2, (REACH + 1) ** 2), np.float32), np.empty((REACH + 1) ** 2, np.float32)
    for i in range(height):
        for j in range(width):
            if not where[i, j]:
                continue
            count = 0
            for p in range(i - REACH + 1, i + REACH, 2):
                for q in range(j - REACH + 1, j + REACH, 2):
                    if 0 <= p < height and 0 <= q < width:
                        values[0, count], values[1, count] = flow[p, q, 0], flow[p, q, 1]
                        weights[count] = visible[p, q] * _likeness(image, i, j, p, q)
                        count += 1
            half = weights[:count].sum() / 2
            for c in range(2):
                low, high = values[c, :count].min(), values[c, :count].max()
                while high - low > 0.01 + 1e-6 * abs(high):
                    middle, below = (low + high) / np.float32(2), np.float32(0)
                    for n in range(count):
                        below += weights[n] * (values[c, n] <= middle)
                    low, high = (low, middle) if below >= half else (middle, high)
                result[i, j, c] = (low + high) / 2
    return result


@njit(cache=True, fastmath=True)
def filled(image: np.ndarray, flow: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """Each lost pixel takes the flow of the kept one that it reaches over the least change of colour."""
    height, width = lost.shape
    flow, distance = flow.copy(), np.where(lost, 1e9, 0.0)
    for way in (1, -1, 1, -1):
        for i in range(height) if way > 0 else range(height - 1, -1, -1):
            for j in range(width) if way > 0 else range(width - 1, -1, -1):
                if not lost[i, j]:
                    continue
                for p, q in ((i - way, j), (i, j - way)):
                    if 0 <= p < height and 0 <= q < width:
                        length = distance[p, q] + STEP
                        for k in range(image.shape[2]):
                            length += (image[i, j, k] - image[p, q, k]) ** 2 / image.shape[2]
                        if length < distance[i, j]:
                            distance[i, j], flow[i, j] = length, flow[p, q]
    return flow


def _described(image: np.ndarray) -> np.ndarray:
    """What patches are compared by: the slopes of the brightness, and faintly the brightness itself."""
    brightness = image.mean(axis=2, keepdims=True)
    return np.dstack([*slopes(brightness), 0.2 * brightness])


@njit(cache=True, fastmath=True)
def _choose(
    first: np.ndarray, second: np.ndarray, image: np.ndarray, start: np.ndarray, offers: np.ndarray
) -> np.ndarray:
    """The sweeps run down and then up, so a good flow spreads as far as it fits, as in PatchMatch."""
    height, width = start.shape[:2]
    flow, weights, usual = start.copy(), np.empty((5, 5), np.float32), offers[-1]
    for way in (1, -1):
        for i in range(height) if way > 0 else range(height - 1, -1, -1):
            for j in range(width) if way > 0 else range(width - 1, -1, -1):
                least, weighed = 0.0, False
                for n in range(4 + (len(offers) if way > 0 else 0)):
                    if n < 4:
                        step = way * (2 if n < 2 else 7)
                        p, q = (i - step, j) if n % 2 else (i, j - step)
                        p, q = min(max(p, 0), height - 1), min(max(q, 0), width - 1)
                        u, v = flow[p, q, 0], flow[p, q, 1]
                    else:
                        u, v = offers[n - 4, i, j, 0], offers[n - 4, i, j, 1]
                    own_u, own_v = flow[i, j, 0], flow[i, j, 1]
                    if abs(u - own_u) + abs(v - own_v) < 0.7:
                        continue
                    if not weighed:
                        _weigh_patch(image, i, j, weights)
                        own = _patch_cost(first, second, weights, i, j, own_u, own_v)
                        least, weighed = (
                            MARGIN * own - SLACK + PRIOR * _oddness(usual, i, j, own_u, own_v),
                            True,
                        )
                    if least <= 0:  # it fits as well as noise allows, or leaves the target
                        break
                    cost = _patch_cost(first, second, weights, i, j, u, v)
                    total = cost + PRIOR * _oddness(usual, i, j, u, v)
                    if cost >= 0 and total < least:
                        least, flow[i, j, 0], flow[i, j, 1] = total, u, v
    return flow


@njit(cache=True, fastmath=True)
def _weigh_patch(image: np.ndarray, i: int, j: int, weights: np.ndarray) -> None:
    """Set the weights of every second pixel round (i, j) by their likeness to it."""
    for m in range(5):
        for n in range(5):
            p, q = i + 2 * m - 4, j + 2 * n - 4
            inside = 0 <= p < image.shape[0] and 0 <= q < image.shape[1]
            weights[m, n] = _likeness(image, i, j, p, q) if inside else 0


@njit(cache=True, fastmath=True)
def _patch_cost(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray, i: int, j: int, u: float, v: float
) -> float:
    """The weighted cost of moving the patch round (i, j), or -1 if its centre leaves the target."""
    height, width = second.shape[:2]
    if not (0 <= i + v <= height - 1 and 0 <= j + u <= width - 1):
        return -1.0
    down, across = int(np.floor(v)), int(np.floor(u))
    y, x = np.float32(v - down), np.float32(u - across)
    cost = total = 0.0
    for m in range(5):
        for n in range(5):
            p, q = i + 2 * m - 4 + down, j + 2 * n - 4 + across
            if weights[m, n] > 0.02 and 0 <= p < height - 1 and 0 <= q < width - 1:
                difference = np.float32(0)
                for k in range(3):
                    top = second[p, q, k] + x * (second[p, q + 1, k] - second[p, q, k])
                    bottom = second[p + 1, q, k] + x * (second[p + 1, q + 1, k] - second[p + 1, q, k])
                    difference += abs(top + y * (bottom - top) - first[p - down, q - across, k])
                cost += weights[m, n] * min(difference, WORST)
                total += weights[m, n]
    return cost / total if total else -1.0


@njit(cache=True, fastmath=True, inline="always")
def _oddness(usual: np.ndarray, i: int, j: int, u: float, v: float) -> float:
    """From 0 for the usual flow of these parts, towards 1 for any that is far from it."""
    distance = abs(u - usual[i, j, 0]) + abs(v - usual[i, j, 1])
    return distance / (distance + 0.02 * max(usual.shape[:2]))


@njit(cache=True, fastmath=True, inline="always")
def _likeness(image: np.ndarray, i: int, j: int, p: int, q: int) -> float:
    difference = 0.0
    for k in range(image.shape[2]):
        difference += abs(image[i, j, k] - image[p, q, k])
    return 1 / (1 + difference / (4 * LIKENESS * image.shape[2])) ** 4
