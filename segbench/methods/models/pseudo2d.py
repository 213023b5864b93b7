"""The pseudo-2D hidden Markov model (HMM) and its distortion model (HMDM), solved exactly.

Column x goes as a whole to column u(x): the first to the first, the last to the last, and u advances by 0,
1 or 2. Within each column the rows follow the same rule, independently of the other columns. In terms of
shifts, such a path starts and ends at 0 and changes by at most 1 a step. Under HMDM each pixel may then
stray to the column on either side, at no cost. An advance of 0 or 2 may be charged a penalty, the model's
transition cost: once for a row, and once for each row of a column.

Keysers, Deselaers, Gollan and Ney, "Deformation models for image recognition", TPAMI 2007.
"""

from collections.abc import Iterator

import numpy as np
from numba import njit

from segbench.methods.models.local_costs import LocalCosts


def pseudo2d_distances(costs: LocalCosts, stray: int, penalty: float = 0.0) -> np.ndarray:
    """The least total cost of each pair. ``stray``, 0 for HMM and 1 for HMDM, adds to the margin needed."""
    return _column_paths(costs, stray, penalty)[-1, costs.warp]


def pseudo2d_shifts(costs: LocalCosts, stray: int, penalty: float = 0.0) -> np.ndarray:
    """The shifts ``(rows, columns, pairs, 2)``, x first, that cost `pseudo2d_distances`."""
    rows, columns, pairs = costs.shape
    column_shifts = _trace_back(_column_paths(costs, stray, penalty), rows * penalty)
    strays = np.array(sorted(range(-stray, stray + 1), key=abs))
    options = np.empty((len(strays), rows, 2 * costs.warp + 1, columns, pairs), np.float32)
    for shift_x in range(column_shifts.min() - stray, column_shifts.max() + stray + 1):
        slab = costs.slab(shift_x)
        for option, step in zip(options, strays, strict=True):
            chosen = column_shifts + step == shift_x
            option[:, :, chosen] = slab[:, :, chosen]
    row_shifts = _trace_back(_cheapest_paths(options.min(axis=0), penalty), penalty)
    taken = np.take_along_axis(options, row_shifts[None, :, None] + costs.warp, axis=2)[:, :, 0]
    return np.stack([column_shifts + strays[taken.argmin(axis=0)], row_shifts], axis=-1)


def _column_paths(costs: LocalCosts, stray: int, penalty: float) -> np.ndarray:
    """The outer programme, ``[x, shift_x + warp, pair]``. The inner one prices each pair of columns."""
    prices = [_cheapest_paths(slab, penalty)[-1, costs.warp].copy() for slab in _strayed_slabs(costs, stray)]
    return _cheapest_paths(np.stack(prices, axis=1), costs.shape[0] * penalty)


def _strayed_slabs(costs: LocalCosts, stray: int) -> Iterator[np.ndarray]:
    """For each shift of a column, the least cost within ``stray`` of it. The caller may overwrite each."""
    recent: list[np.ndarray] = []
    for shift_x in range(-costs.warp - stray, costs.warp + stray + 1):
        slab = costs.slab(shift_x)
        for earlier in recent:
            np.minimum(earlier, slab, out=earlier)
        recent.append(slab)
        if len(recent) > 2 * stray:
            yield recent.pop(0)


def _cheapest_paths(table: np.ndarray, penalty: float) -> np.ndarray:
    """Turn costs ``[step, shift + warp, ...]``, in place, into those of the cheapest paths from shift 0."""
    steps, band = table.shape[:2]
    table[0, np.arange(band) != band // 2] = np.inf
    _accumulate(table.reshape(steps, band, -1), np.float32(penalty))
    return table


@njit(cache=True)
def _accumulate(table: np.ndarray, penalty: np.float32) -> None:
    steps, band, length = table.shape
    for step in range(1, steps):
        for shift in range(band):
            row, straight = table[step, shift], table[step - 1, shift]
            below, above = table[step - 1, max(shift - 1, 0)], table[step - 1, min(shift + 1, band - 1)]
            for i in range(length):
                row[i] += min(straight[i], min(below[i], above[i]) + penalty)


def _trace_back(paths: np.ndarray, penalty: float) -> np.ndarray:
    """The shifts ``[step, ...]`` along the cheapest path that ends at shift 0. Ties go to an advance of 1."""
    steps, warp = len(paths), paths.shape[1] // 2
    table = paths.reshape(steps, 2 * warp + 1, -1)
    problems = np.arange(table.shape[2])
    shifts = np.zeros((steps, len(problems)), np.intp)
    moves, charges = np.array([[0], [-1], [1]]), np.array([[0], [penalty], [penalty]], np.float32)
    for step in range(steps - 1, 0, -1):
        before = np.clip(shifts[step] + moves * np.where(shifts[step] < 0, -1, 1), -warp, warp)
        totals = table[step - 1, before + warp, problems] + charges
        shifts[step - 1] = before[totals.argmin(axis=0), problems]
    return shifts.reshape(steps, *paths.shape[2:])
