"""The loops of `mrf.LabelMRF`: the graph of a binary move, and the acceptance of its cut.

A label is held as one integer, its code, which is linear in its components. So a spring's code is the
difference of its nodes' codes plus that of the spring at rest, and its energies are looked up.
"""

import math

import numpy as np
from numba import njit

#: The least fall in energy that counts as one, rather than as rounding.
TOLERANCE = 1e-9


@njit(cache=True, inline="always")
def _data(values: np.ndarray, table: np.ndarray, y: int, x: int, row: int) -> float:
    total = 0.0
    for channel in range(table.shape[1]):
        total += abs(np.float64(values[y, x, channel]) - table[row, channel])
    return total


@njit(cache=True, inline="always")
def _bend(rank: np.ndarray, bends: np.ndarray, unit: np.ndarray, first: int, second: int) -> float:
    """The bending energy of two springs: from the table if either is short, which nearly always holds."""
    u, v = np.uint64(first), np.uint64(second)
    if rank[v] < bends.shape[1]:
        return bends[u, rank[v]]
    if rank[u] < bends.shape[1]:
        return bends[v, rank[u]]
    cosine = 0.0
    for k in range(unit.shape[1]):
        cosine += unit[u, k] * unit[v, k]
    return 0.5 * math.acos(max(-1.0, min(1.0, cosine))) ** 2


@njit(cache=True, _nrt=False)
def move_graph(
    codes: np.ndarray,
    moved: np.ndarray,
    proposal: np.ndarray,
    top: int,
    left: int,
    data: tuple,
    springs: tuple,
    unary: np.ndarray,
    weight: np.ndarray,
) -> None:
    """A submodular stand-in for the energy of the choice between ``codes`` and ``proposal`` in a window.

    It fills ``unary``, the price of each node's moving, and ``weight``, that of its choosing otherwise than
    its right and lower neighbour. A triple is charged to its two edges, which is exact unless its middle
    node chooses otherwise than both ends. An edge that is not submodular has its two mixed entries raised
    until it is. ``moved`` becomes the labels with the whole proposal taken, but for labels out of range.
    """
    values, table, origins, offsets = data
    rest, stretch, rank, bends, unit, kt, kb = springs
    height, width = codes.shape
    bottom, right = top + proposal.shape[0], left + proposal.shape[1]
    for y in range(max(top - 2, 0), min(bottom + 2, height)):
        for x in range(max(left - 2, 0), min(right + 2, width)):
            old = new = codes[y, x]
            gain = 0.0
            if top <= y < bottom and left <= x < right and offsets[proposal[y - top, x - left], 1]:
                new = proposal[y - top, x - left]
                gain = _data(values, table, y, x, origins[y, x] + offsets[new, 0])
                gain -= _data(values, table, y, x, origins[y, x] + offsets[old, 0])
            moved[y, x], unary[y, x] = new, gain
    for axis in range(2):
        dy, dx, r = axis, 1 - axis, rest[axis]
        for y in range(max(top - dy, 0), min(bottom, height - dy)):
            for x in range(max(left - dx, 0), min(right, width - dx)):
                a0, a1, b0, b1 = codes[y, x], moved[y, x], codes[y + dy, x + dx], moved[y + dy, x + dx]
                weight[axis, y, x] = 0.0
                s00, s01, s10, s11 = b0 - a0 + r, b1 - a0 + r, b0 - a1 + r, b1 - a1 + r
                e00 = e01 = e10 = e11 = 0.0
                if y + 2 * dy < height and x + 2 * dx < width:  # the triple (a, b, c), where c follows b
                    t0, t1 = codes[y + 2 * dy, x + 2 * dx] - b0 + r, moved[y + 2 * dy, x + 2 * dx] - b1 + r
                    e00, e01 = _bend(rank, bends, unit, s00, t0), _bend(rank, bends, unit, s01, t1)
                    e10, e11 = _bend(rank, bends, unit, s10, t0), _bend(rank, bends, unit, s11, t1)
                if y >= dy and x >= dx:  # the triple (z, a, b), where z follows a
                    t0, t1 = a0 - codes[y - dy, x - dx] + r, a1 - moved[y - dy, x - dx] + r
                    e01 += _bend(rank, bends, unit, s01, t0) - _bend(rank, bends, unit, s00, t0)
                    e10 += _bend(rank, bends, unit, s10, t1) - _bend(rank, bends, unit, s11, t1)
                e00, e01 = kb * e00 + kt * stretch[s00], kb * e01 + kt * stretch[s01]
                e10, e11 = kb * e10 + kt * stretch[s10], kb * e11 + kt * stretch[s11]
                unary[y, x] += (e10 - e01 + e11 - e00) / 2
                unary[y + dy, x + dx] += (e01 - e10 + e11 - e00) / 2
                weight[axis, y, x] = max(e01 + e10 - e00 - e11, 0.0) / 2


@njit(cache=True, _nrt=False)
def open_choices(
    unary: np.ndarray,
    weight: np.ndarray,
    window: tuple[int, int, int, int],
    node: np.ndarray,
    ends: np.ndarray,
    capacity: np.ndarray,
) -> tuple[int, int]:
    """Drop the nodes that no minimum cut moves, and list the graph of the others. Returns its two sizes.

    A node stays if moving costs it more than all its edges could save. Its edges then become prices for
    its neighbours, which often settles those too. ``node`` numbers the others, and is -1 elsewhere. The
    rows of ``capacity`` are the nodes' two terminal capacities, then the weights of the edges in ``ends``.
    """
    top, left, bottom, right = window
    height, width = unary.shape
    for y in range(top, bottom):
        for x in range(left, right):
            node[y, x] = 0
        unary[y, left] += weight[0, y, left - 1] if left > 0 else 0.0
        unary[y, right - 1] += weight[0, y, right - 1] if right < width else 0.0
    for x in range(left, right):
        unary[top, x] += weight[1, top - 1, x] if top > 0 else 0.0
        unary[bottom - 1, x] += weight[1, bottom - 1, x] if bottom < height else 0.0
    for corner in range(4):
        for i in range(bottom - top):
            y = bottom - 1 - i if corner & 1 else top + i
            for j in range(right - left):
                x = right - 1 - j if 0 < corner < 3 else left + j
                if node[y, x] < 0:
                    continue
                west = weight[0, y, x - 1] if x > left and node[y, x - 1] == 0 else 0.0
                east = weight[0, y, x] if x + 1 < right and node[y, x + 1] == 0 else 0.0
                north = weight[1, y - 1, x] if y > top and node[y - 1, x] == 0 else 0.0
                south = weight[1, y, x] if y + 1 < bottom and node[y + 1, x] == 0 else 0.0
                if unary[y, x] >= west + east + north + south - 1e-12:
                    node[y, x] = -1
                    unary[y, max(x - 1, left)] += west
                    unary[y, min(x + 1, right - 1)] += east
                    unary[max(y - 1, top), x] += north
                    unary[min(y + 1, bottom - 1), x] += south
    nodes = edges = 0
    for y in range(top, bottom):
        for x in range(left, right):
            if node[y, x] < 0:
                continue
            node[y, x] = nodes
            price = unary[y, x] if abs(unary[y, x]) > 1e-12 else 0.0
            capacity[0, nodes], capacity[1, nodes] = max(price, 0.0), max(-price, 0.0)
            for axis in range(2):
                v, u = y - axis, x - 1 + axis
                if v >= top and u >= left and node[v, u] >= 0 and weight[axis, v, u] > 0:
                    ends[0, edges], ends[1, edges], capacity[2, edges] = node[v, u], nodes, weight[axis, v, u]
                    edges += 1
            nodes += 1
    return nodes, edges


@njit(cache=True, _nrt=False)
def _energy_at(codes: np.ndarray, y: int, x: int, data: tuple, springs: tuple) -> float:
    """The true energy of every clique that holds one node."""
    values, table, origins, offsets = data
    rest, stretch, rank, bends, unit, kt, kb = springs
    total = _data(values, table, y, x, origins[y, x] + offsets[codes[y, x], 0])
    for axis in range(2):
        dy, dx = axis, 1 - axis
        at, length = (y, codes.shape[0]) if axis else (x, codes.shape[1])
        previous = -1
        for k in range(max(-2, -at), min(2, length - 1 - at)):
            spring = codes[y + (k + 1) * dy, x + (k + 1) * dx] - codes[y + k * dy, x + k * dx] + rest[axis]
            if -1 <= k <= 0:
                total += kt * stretch[spring]
            if previous >= 0:
                total += kb * _bend(rank, bends, unit, previous, spring)
            previous = spring
    return total


@njit(cache=True, _nrt=False)
def accept_cut(
    codes: np.ndarray,
    moved: np.ndarray,
    node: np.ndarray,
    cut: np.ndarray,
    window: tuple[int, int, int, int],
    data: tuple,
    springs: tuple,
    queue: np.ndarray,
    changed_at: np.ndarray,
    now: int,
) -> float:
    """Move each connected part of the cut if that lowers the true energy. Returns the fall in all.

    Nodes that move are stamped with ``now`` in ``changed_at``.
    """
    top, left, bottom, right = window
    fall = 0.0
    for row in range(top, bottom):
        for column in range(left, right):
            if node[row, column] < 0 or not cut[node[row, column]]:
                continue
            queue[0, 0], queue[1, 0], node[row, column] = row, column, -1
            done, size, gain = 0, 1, 0.0
            while done < size:
                y, x = queue[0, done], queue[1, done]
                done += 1
                if codes[y, x] != moved[y, x]:
                    gain += _energy_at(codes, y, x, data, springs)
                    codes[y, x], moved[y, x] = moved[y, x], codes[y, x]
                    gain -= _energy_at(codes, y, x, data, springs)
                for side in range(4):
                    v, u = y + (side == 0) - (side == 1), x + (side == 2) - (side == 3)
                    if top <= v < bottom and left <= u < right and node[v, u] >= 0 and cut[node[v, u]]:
                        queue[0, size], queue[1, size], node[v, u] = v, u, -1
                        size += 1
            for k in range(size):
                y, x = queue[0, k], queue[1, k]
                if gain <= TOLERANCE:
                    codes[y, x] = moved[y, x]
                elif codes[y, x] != moved[y, x]:
                    changed_at[y, x] = now
            if gain > TOLERANCE:
                fall += gain
    return fall
