"""Iterated conditional modes (ICM) on the energy of the DDM paper, Eq. 13, for many small lattices.

From zero displacement, each node in turn takes its best label given its neighbours', until none moves. That
is a slightly weaker minimum than graph cuts find between like images, at a small fraction of their cost.
"""

import math
from functools import lru_cache

import numpy as np
from numba import njit

from segbench.methods.models.springs import Springs, bending_table, spring_table

# The least gain, relative to the node's energy, that is not rounding.
_TOLERANCE = 1e-9


def icm(volumes: np.ndarray, springs: Springs) -> tuple[np.ndarray, np.ndarray]:
    """The energies ``(pairs,)`` and the labels ``(pairs, rows, columns, 2)``, x first, at which ICM stops.

    ``volumes`` holds the data term, 0 or more, at ``[pair, y, x, Y + radius, X + radius]``.
    """
    pairs, rows, columns, side, _ = volumes.shape
    radius = side // 2
    costs = np.ascontiguousarray(volumes, np.float32)
    # At zero displacement the springs are at rest, so the energy is the data term.
    energies = costs[..., radius, radius].sum(axis=(1, 2), dtype=float)
    labels = np.full((pairs, rows, columns, 2), radius)
    tables = _tables(radius, springs)
    for pair in range(pairs):
        stale = np.ones((rows, columns), bool)
        energies[pair] -= _descend(costs[pair], *tables, float(springs.kt), labels[pair], stale)
    return energies, labels - radius


@lru_cache(maxsize=4)
def _tables(radius: int, springs: Springs) -> tuple[np.ndarray, np.ndarray]:
    """The energies of every spring that two labels can make, and of every two, by their raster codes."""
    stretch = springs.kt * spring_table(2 * radius + 1).ravel()
    bend = springs.kb * bending_table(2 * radius + 1, springs.collapsed_angle)
    return stretch, bend.reshape(len(stretch), -1)


@njit(cache=True)
def _line_energy(
    line: tuple[int, ...], at: int, length: int, code: int, rest: int, stretch: np.ndarray, bend: np.ndarray
) -> float:
    """The springs and bends of a row or column that involve its node number ``at``, were its code ``code``.

    ``line`` holds the codes of the two nodes before it and the two after. A code is linear in its vector, so
    a spring's is that of a spring at ``rest`` plus the difference of its nodes'.
    """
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
def _code(labels: np.ndarray, y: int, x: int, stride: int) -> int:
    """The code of a node's label. Beyond the lattice, where it is not used, that of the nearest node."""
    y, x = min(max(y, 0), labels.shape[0] - 1), min(max(x, 0), labels.shape[1] - 1)
    return labels[y, x, 1] * stride + labels[y, x, 0]


@njit(cache=True, _nrt=False)
def _descend(
    costs: np.ndarray, stretch: np.ndarray, bend: np.ndarray, kt: float, labels: np.ndarray, stale: np.ndarray
) -> float:
    """Move ``stale`` nodes until none is left, and return the energy gained. Labels count from 0 here."""
    rows, columns, side, _ = costs.shape
    stride = 2 * side + 1
    along, down = len(stretch) // 2 + 1, len(stretch) // 2 + stride
    gained, moving = 0.0, True
    while moving:
        moving = False
        for node in range(rows * columns):
            y, x = divmod(node, columns)
            if not stale[y, x]:
                continue
            row = (
                _code(labels, y, x - 2, stride),
                _code(labels, y, x - 1, stride),
                _code(labels, y, x + 1, stride),
                _code(labels, y, x + 2, stride),
            )
            column = (
                _code(labels, y - 2, x, stride),
                _code(labels, y - 1, x, stride),
                _code(labels, y + 1, x, stride),
                _code(labels, y + 2, x, stride),
            )
            code = _code(labels, y, x, stride)
            present = costs[y, x, labels[y, x, 1], labels[y, x, 0]] + _line_energy(
                row, x, columns, code, along, stretch, bend
            )
            present += _line_energy(column, y, rows, code, down, stretch, bend)

            # No label can win that stretches a single spring by more than the node's whole present energy.
            longest = int(min(1 + math.sqrt(2 * present / kt), stride)) if kt > 0 else stride
            left, top, right, bottom = 0, 0, side - 1, side - 1
            for dy, dx in (0, -1), (0, 1), (-1, 0), (1, 0):
                if 0 <= y + dy < rows and 0 <= x + dx < columns:
                    u, v = labels[y + dy, x + dx, 0] + dx, labels[y + dy, x + dx, 1] + dy
                    left, right = max(left, u - longest), min(right, u + longest)
                    top, bottom = max(top, v - longest), min(bottom, v + longest)

            lowest = present
            for v in range(top, bottom + 1):
                for u in range(left, right + 1):
                    energy = np.float64(costs[y, x, v, u])
                    if energy < lowest:
                        energy += _line_energy(row, x, columns, v * stride + u, along, stretch, bend)
                    if energy < lowest:
                        energy += _line_energy(column, y, rows, v * stride + u, down, stretch, bend)
                    if energy < lowest * (1 - _TOLERANCE):
                        labels[y, x, 0], labels[y, x, 1], lowest = u, v, energy
            if lowest < present:
                gained, moving = gained + present - lowest, True
                for step in range(-2, 3):
                    stale[y, min(max(x + step, 0), columns - 1)] = True
                    stale[min(max(y + step, 0), rows - 1), x] = True
            stale[y, x] = False
    return gained
