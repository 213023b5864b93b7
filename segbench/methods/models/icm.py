"""Iterated conditional modes (ICM) on the energy of the DDM paper, Eq. 13, for many small lattices.

From zero displacement, each node in turn takes its best label given its neighbours', until none moves. That
is a weaker minimum than graph cuts find, at a small fraction of their cost.
"""

from functools import lru_cache

import numpy as np
from numba import njit

from segbench.methods.models.springs import Springs, bending_table, integer_springs, spring_table

# The least gain, relative to the node's energy, that is not rounding.
_TOLERANCE = 1e-9


def icm(volumes: np.ndarray, springs: Springs) -> tuple[np.ndarray, np.ndarray]:
    """The energies ``(pairs,)`` and the labels ``(pairs, rows, columns, 2)``, x first, at which ICM stops.

    ``volumes`` holds the data term, at ``[pair, y, x, Y + radius, X + radius]``.
    """
    pairs, rows, columns, side, _ = volumes.shape
    vectors = integer_springs(side // 2).reshape(-1, 2)
    labels = np.full((pairs, rows, columns), len(vectors) // 2)
    costs = np.ascontiguousarray(volumes, np.float32).reshape(pairs, rows, columns, -1)
    stale, energies = np.ones(labels.shape, bool), np.zeros(pairs)
    _descend(costs, _tables(side // 2, springs), labels, stale, energies)
    return energies, vectors[labels]


@lru_cache(maxsize=4)
def _tables(radius: int, springs: Springs) -> tuple[np.ndarray, ...]:
    """Each label's code, the codes of the springs at rest along x and y, and the energies by code.

    A code is linear in its vector, so a spring's is that at rest plus the difference of its nodes'.
    """
    reach = 2 * radius + 1
    side = 2 * reach + 1
    basis = np.array([1, side])
    stretch = springs.kt * spring_table(reach).ravel()
    bend = springs.kb * bending_table(reach, springs.collapsed_angle).reshape(side**2, -1)
    return integer_springs(radius).reshape(-1, 2) @ basis, side**2 // 2 + basis, stretch, bend


@njit(cache=True)
def _line_energy(line: tuple[int, ...], at: int, length: int, code: int, rest: int, tables: tuple) -> float:
    """The springs and bends of a row or column that involve its node number ``at``, were its code ``code``.

    ``line`` holds the codes of the two nodes before it and the two after.
    """
    stretch, bend = tables[2:]
    before, after = np.uintp(rest + code - line[1]), np.uintp(rest + line[2] - code)
    total = 0.0
    if at > 0:
        total += stretch[before]
    if at > 1:
        total += bend[np.uintp(rest + line[1] - line[0]), before]
    if at < length - 1:
        total += stretch[after]
    if at < length - 2:
        total += bend[np.uintp(rest + line[3] - line[2]), after]
    if 0 < at < length - 1:
        total += bend[before, after]
    return total


@njit(cache=True)
def _descend(
    costs: np.ndarray, tables: tuple, labels: np.ndarray, stale: np.ndarray, energies: np.ndarray
) -> None:
    codes, rest = tables[:2]
    pairs, rows, columns, count = costs.shape
    for pair in range(pairs):
        own, moving = labels[pair], True
        # At zero displacement the springs are at rest; each move's gain is taken off below.
        for y in range(rows):
            for x in range(columns):
                energies[pair] += costs[pair, y, x, count // 2]
        while moving:
            moving = False
            for y in range(rows):
                for x in range(columns):
                    if not stale[pair, y, x]:
                        continue
                    xs = max(x - 2, 0), max(x - 1, 0), min(x + 1, columns - 1), min(x + 2, columns - 1)
                    ys = max(y - 2, 0), max(y - 1, 0), min(y + 1, rows - 1), min(y + 2, rows - 1)
                    row = (
                        codes[own[y, xs[0]]],
                        codes[own[y, xs[1]]],
                        codes[own[y, xs[2]]],
                        codes[own[y, xs[3]]],
                    )
                    column = (
                        codes[own[ys[0], x]],
                        codes[own[ys[1], x]],
                        codes[own[ys[2], x]],
                        codes[own[ys[3], x]],
                    )
                    start = best = own[y, x]
                    present = lowest = np.inf
                    for turn in range(-1, count):  # the present label first, since it bounds the rest
                        label = start if turn < 0 else turn
                        energy = np.float64(costs[pair, y, x, np.uintp(label)])
                        if energy >= lowest:
                            continue
                        energy += _line_energy(row, x, columns, codes[label], rest[0], tables)
                        if energy >= lowest:
                            continue
                        energy += _line_energy(column, y, rows, codes[label], rest[1], tables)
                        if turn < 0:
                            present = energy
                        if energy < lowest * (1 - _TOLERANCE):
                            best, lowest = label, energy
                    if best != start:
                        own[y, x], moving = best, True
                        energies[pair] -= present - lowest
                        for near in range(4):
                            stale[pair, y, xs[near]] = stale[pair, ys[near], x] = True
                    stale[pair, y, x] = False
