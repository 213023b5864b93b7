"""Plain DDM baseline: full alpha-expansion sweeps with PyMaxflow, then location moves.

It fixes the conventions of the energy for the tests, and is the yardstick of `ddm`'s speed.

Flows are (H, W, 2) arrays, x then y, reference to target. Conventions the paper leaves
open: every pixel is a node; the data term is |reference - target| with the target
sampled bilinearly and background outside the image; an angle next to a zero-length
spring counts as a right angle.
"""

import maxflow
import numpy as np
from numba import njit

KT, KB, RADIUS = 0.02, 0.02, 20


@njit(cache=True)
def _data(value, target, p):
    x, y = int(np.floor(p.real)), int(np.floor(p.imag))
    sample = 0.0
    for i in range(max(y, 0), min(y + 2, target.shape[0])):
        for j in range(max(x, 0), min(x + 2, target.shape[1])):
            sample += (1 - abs(p.imag - i)) * (1 - abs(p.real - j)) * target[i, j]
    return abs(value - sample)


@njit(cache=True)
def _spring(u, v):
    d = u - v
    return 0.5 * (np.sqrt(d.real**2 + d.imag**2) - 1) ** 2


@njit(cache=True)
def _bend(u, v, w):
    turn = (w - v) * np.conj(v - u)  # its argument is pi minus the angle of Eq. 12
    if turn.imag == 0 and turn.real > 0:
        return 0.0
    return 0.5 * (np.pi / 2 if turn == 0 else np.arctan2(turn.imag, turn.real)) ** 2


@njit(cache=True)
def _energy(reference, target, p, kt, kb):
    total = 0.0
    for i in range(p.shape[0]):
        for j in range(p.shape[1]):
            total += _data(reference[i, j], target, p[i, j])
            for di, dj in ((0, 1), (1, 0)):
                if i + di < p.shape[0] and j + dj < p.shape[1]:
                    total += kt * _spring(p[i, j], p[i + di, j + dj])
                    if i >= di and j >= dj:
                        total += kb * _bend(p[i - di, j - dj], p[i, j], p[i + di, j + dj])
    return total


def _grid(shape):
    y, x = np.indices(shape)
    return x + 1j * y  # node positions are complex numbers


def _flow(p):
    d = p - _grid(p.shape)
    return np.stack([d.real, d.imag], -1)


def energy(reference, target, flow, kt=KT, kb=KB):
    """Eq. 13 for an integer or real flow, which must be given at every node."""
    p = _grid(reference.shape) + flow[..., 0] + 1j * flow[..., 1]
    return _energy(reference.astype(float), target.astype(float), p, kt, kb)


@njit(cache=True)
def _move_graph(reference, target, old, new, kt, kb):
    """Submodular stand-in for the energy of the binary choice between old and new.

    A triple is charged to its two edges, exactly unless its middle node differs from both
    ends. An edge that is not submodular has its two mixed entries raised until it is.
    """
    height, width = old.shape
    unary = np.zeros((height, width))
    weight = np.zeros((2, height, width))
    for i in range(height):
        for j in range(width):
            a0, a1 = old[i, j], new[i, j]
            unary[i, j] += _data(reference[i, j], target, a1) - _data(reference[i, j], target, a0)
            for k, (di, dj) in enumerate(((0, 1), (1, 0))):
                m, n = i + di, j + dj
                if m >= height or n >= width:
                    continue
                b0, b1 = old[m, n], new[m, n]
                e00, e01 = kt * _spring(a0, b0), kt * _spring(a0, b1)
                e10, e11 = kt * _spring(a1, b0), kt * _spring(a1, b1)
                if m + di < height and n + dj < width:  # triple (a, b, c), c follows b
                    c0, c1 = old[m + di, n + dj], new[m + di, n + dj]
                    e00 += kb * _bend(a0, b0, c0)
                    e01 += kb * _bend(a0, b1, c1)
                    e10 += kb * _bend(a1, b0, c0)
                    e11 += kb * _bend(a1, b1, c1)
                if i >= di and j >= dj:  # triple (z, a, b), z follows a
                    z0, z1 = old[i - di, j - dj], new[i - di, j - dj]
                    e01 += kb * (_bend(z0, a0, b1) - _bend(z0, a0, b0))
                    e10 += kb * (_bend(z1, a1, b0) - _bend(z1, a1, b1))
                weight[k, i, j] = max(e01 + e10 - e00 - e11, 0.0) / 2
                unary[i, j] += (e10 - e01 + e11 - e00) / 2
                unary[m, n] += (e01 - e10 + e11 - e00) / 2
    return unary, weight


def _fuse(reference, target, old, new, kt, kb):
    unary, weight = _move_graph(reference, target, old, new, kt, kb)
    graph = maxflow.GraphFloat(old.size, 2 * old.size)
    ids = graph.add_grid_nodes(old.shape)
    for a, b, w in ((ids[:, :-1], ids[:, 1:], weight[0, :, :-1]), (ids[:-1], ids[1:], weight[1, :-1])):
        graph.add_edges(a.ravel(), b.ravel(), w.ravel(), w.ravel())
    graph.add_grid_tedges(ids, np.maximum(unary, 0), np.maximum(-unary, 0))
    graph.maxflow()
    return np.where(graph.get_grid_segments(ids), new, old)


def expansion(reference, target, kt=KT, kb=KB, radius=RADIUS, sweeps=5, seed=0):
    """Stage 1. Each sweep tries every label once, in random order, from the identity."""
    reference, target, grid = reference.astype(float), target.astype(float), _grid(reference.shape)
    labels = (_grid((2 * radius + 1,) * 2) - radius * (1 + 1j)).ravel()
    rng, p = np.random.default_rng(seed), grid
    best = _energy(reference, target, p, kt, kb)
    for _ in range(sweeps):
        before = best
        for label in rng.permutation(labels):
            q = _fuse(reference, target, p, grid + label, kt, kb)
            e = _energy(reference, target, q, kt, kb) if (q != p).any() else best
            if e < best - 1e-9:  # the cut is a proposal; the true energy decides
                p, best = q, e
        if best == before:
            break
    return _flow(p)


@njit(cache=True)
def _location_pass(reference, target, p, kt, kb, threshold):
    height, width = p.shape
    for i in range(height):
        for j in range(width):
            force = 0j
            for m, n in ((i, j - 1), (i, j + 1), (i - 1, j), (i + 1, j)):
                if 0 <= m < height and 0 <= n < width and p[m, n] != p[i, j]:
                    d = p[m, n] - p[i, j]
                    force += kt * (d - d / abs(d))
            if abs(force) <= threshold:
                continue
            start, best, lowest = p[i, j], p[i, j], np.inf
            for step in (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0, 1.5, 2.0):
                p[i, j] = start + step * force / abs(force)
                e = _data(reference[i, j], target, p[i, j])
                for line, at in ((p[i, ::1], j), (p[::1, j], i)):
                    for k in range(max(at - 1, 0), min(at + 1, len(line) - 1)):
                        e += kt * _spring(line[k], line[k + 1])
                    for k in range(max(at - 1, 1), min(at + 2, len(line) - 1)):
                        e += kb * _bend(line[k - 1], line[k], line[k + 1])
                if e < lowest:
                    best, lowest = p[i, j], e
            p[i, j] = best


def location_moves(reference, target, flow, kt=KT, kb=KB, passes=20):
    """Stage 2 (Alg. 1): a sub-pixel line search for each node along its spring force."""
    p = _grid(reference.shape) + flow[..., 0] + 1j * flow[..., 1]
    for _ in range(passes):
        _location_pass(reference.astype(float), target.astype(float), p, kt, kb, 0.05 * kt)
    return _flow(p)


def ddm_plain(reference, target, *, radius=RADIUS, sweeps=5):
    """Both stages on two grey pictures of one size: the flow, and the energy after each stage."""
    labels = expansion(reference, target, radius=radius, sweeps=sweeps)
    flow = location_moves(reference, target, labels)
    return flow, {
        "energy_expansion": energy(reference, target, labels),
        "energy": energy(reference, target, flow),
    }
