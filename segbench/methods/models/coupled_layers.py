"""Shekhovtsov's model: a layer of x and a layer of y displacements, joined by the data term at each site.

Within a layer, neighbours differ by at most 1, at a price. It is minimised by sequential tree-reweighted
message passing (TRW-S; Kolmogorov, TPAMI 2006), and decoded gradually: the middle row is solved and fixed,
messages are passed again, then the middle rows of the two halves are fixed, and so on.
"""

import numpy as np
from numba import njit

_F = np.float32
_FORBIDDEN = 1e9
#: The price of breaking continuity with a fixed row, as messages carry it; decoding forbids it outright.
_WALL = 1e3
#: What a node hears: from the west, north, east and south, from the other layer, and from fixed rows.
_WEST, _NORTH, _EAST, _SOUTH, _OTHER, _FIXED = range(6)
#: The price of a displacement of 1, which only settles ties.
_TIE = 1e-5


def layers_energy(costs: np.ndarray, labels: np.ndarray, smoothness: float) -> float:
    """The energy of labels (H, W, 2), x first, given ``costs[y, x, Y + radius, X + radius]``."""
    steps = np.concatenate([np.abs(np.diff(labels, axis=axis)).ravel() for axis in (0, 1)])
    if (steps > 1).any():
        return np.inf
    index = labels + costs.shape[-1] // 2
    data = costs[*np.indices(labels.shape[:2]), index[..., 1], index[..., 0]]
    return float(data.sum(dtype=float) + smoothness * steps.sum())


def solve_layers(costs: np.ndarray, smoothness: float, iterations: int) -> tuple[np.ndarray, float]:
    """Labels (H, W, 2) that keep the continuity constraints, and their `layers_energy`."""
    costs = np.ascontiguousarray(costs, _F)
    height, width, side = costs.shape[:3]
    values = np.arange(side)
    heard = np.zeros((height, width, 2, 6, side), _F)
    heard[:, :, :, _FIXED] = _TIE * np.abs(values - side // 2)
    chosen = np.zeros((height, width, 2), np.int64)
    free, spans = np.ones(height, bool), [(0, height)]
    while spans:
        for sweep in range(2 * iterations * (3 if free.all() else 1)):
            _sweep(costs, heard, free, _F(smoothness), sweep % 2 == 0)
        halves = []
        for top, bottom in spans:
            row = (top + bottom) // 2
            prices = heard[row][:, :, [_NORTH, _SOUTH, _FIXED]].sum(axis=2, dtype=float)
            for fixed in (top - 1, bottom):  # so that the rows between can still be filled
                if 0 <= fixed < height:
                    prices[np.abs(values - chosen[fixed, :, :, None]) > abs(row - fixed)] = np.inf
            chosen[row] = solve_row(costs[row], prices, float(smoothness))
            free[row] = False
            steps = np.abs(values - chosen[row, :, :, None])
            for neighbour, source in ((row - 1, _SOUTH), (row + 1, _NORTH)):
                if top <= neighbour < bottom:
                    heard[neighbour, :, :, source] = 0
                    heard[neighbour, :, :, _FIXED] += np.where(steps > 1, _WALL, smoothness * steps)
            halves += [(top, row), (row + 1, bottom)]
        spans = [(top, bottom) for top, bottom in halves if top < bottom]
    labels = chosen - side // 2
    return labels, layers_energy(costs, labels, smoothness)


@njit(cache=True)
def solve_row(costs: np.ndarray, prices: np.ndarray, smoothness: float) -> np.ndarray:
    """The exact best indices (W, 2) of one row, both layers at once, by dynamic programming.

    Site i pays ``costs[i, y, x] + prices[i, 0, x] + prices[i, 1, y]``.
    """
    length, side = costs.shape[:2]
    total, eased = np.empty((length, side + 2, side + 2)), np.zeros((side + 2, side))
    total.fill(np.inf)
    for i in range(length):
        for y in range(side + 2 if i else 0):
            line = total[i - 1, y]
            for x in range(side):
                eased[y, x] = min(line[x + 1], min(line[x], line[x + 2]) + smoothness)
        for y in range(side):
            for x in range(side):
                before = min(eased[y + 1, x], min(eased[y, x], eased[y + 2, x]) + smoothness)
                total[i, y + 1, x + 1] = before + costs[i, y, x] + prices[i, 0, x] + prices[i, 1, y]
    chosen = np.empty((length, 2), np.int64)
    best_x = best_y = side // 2
    for i in range(length - 1, -1, -1):
        reach, price = (side, 0.0) if i == length - 1 else (1, smoothness)
        lowest, next_x, next_y = np.inf, best_x, best_y
        for y in range(max(next_y - reach, 0), min(next_y + reach + 1, side)):
            for x in range(max(next_x - reach, 0), min(next_x + reach + 1, side)):
                energy = total[i, y + 1, x + 1] + price * (abs(x - next_x) + abs(y - next_y))
                if energy < lowest:
                    lowest, best_x, best_y = energy, x, y
        chosen[i, 0], chosen[i, 1] = best_x, best_y
    return chosen


@njit(cache=True, fastmath=True)
def _sweep(
    costs: np.ndarray, heard: np.ndarray, free: np.ndarray, smoothness: np.float32, forward: bool
) -> None:
    """One pass of TRW-S over the free rows: each node sends to those after it, in raster order or against it.

    A node lies on three chains (its row, its column and the edge to the other layer), so it gives each a
    third of its belief.
    """
    height, width, side = costs.shape[:3]
    share, offer = np.empty(side, _F), np.empty(side + 2, _F)
    offer[0] = offer[side + 1] = _FORBIDDEN
    sign = 1 if forward else -1
    for i in range(height):
        y = i if forward else height - 1 - i
        for j in range(width if free[y] else 0):
            x = j if forward else width - 1 - j
            for turn in range(2):
                layer = turn if forward else 1 - turn
                node = heard[y, x, layer]
                lowest = _F(_FORBIDDEN)
                for k in range(side):
                    share[k] = (
                        node[0, k] + node[1, k] + node[2, k] + node[3, k] + node[4, k] + node[5, k]
                    ) * _F(1 / 3)
                    lowest = min(lowest, share[k])
                for k in range(side):
                    share[k] -= lowest
                for axis in range(2):
                    v, u = y + sign * axis, x + sign * (1 - axis)
                    if 0 <= v < height and 0 <= u < width and free[v]:
                        back, out = node[axis + 1 + sign], heard[v, u, layer, axis + 1 - sign]
                        for k in range(side):
                            offer[k + 1] = share[k] - back[k]
                        for k in range(side):
                            out[k] = min(offer[k + 1], min(offer[k], offer[k + 2]) + smoothness)
                if turn == 0:
                    out, table = heard[y, x, 1 - layer, _OTHER], costs[y, x]
                    for k in range(side):
                        share[k] -= node[_OTHER, k]
                        out[k] = _FORBIDDEN
                    for m in range(side):
                        if layer == 0:
                            best = _F(_FORBIDDEN)
                            for k in range(side):
                                best = min(best, table[m, k] + share[k])
                            out[m] = best
                        else:
                            for k in range(side):
                                out[k] = min(out[k], table[m, k] + share[m])
