"""Duchenne's model: L1 springs and a crossing penalty, minimised one axis at a time.

With the other axis held, the energy is convex in the difference of neighbours' labels, so one cut finds its
minimum (Ishikawa, TPAMI 2003).
"""

import numpy as np

from segbench.methods.models.push_relabel import sink_side

#: Prices are rounded to this for the cut. A displacement of 1 costs as much, which settles ties.
RESOLUTION = 1e-7


def grid_energy(costs: np.ndarray, labels: np.ndarray, smoothness: float, crossing: float) -> float:
    """The energy of labels (H, W, 2), x first, given ``costs[y, x, Y + radius, X + radius]``."""
    index = labels + costs.shape[-1] // 2
    total = costs[*np.indices(labels.shape[:2]), index[..., 1], index[..., 0]].sum(dtype=float)
    for component, axis in enumerate((1, 0)):
        steps = np.diff(labels, axis=axis)
        total += smoothness * np.abs(steps).sum() + crossing * np.maximum(-1 - steps[..., component], 0).sum()
    return float(total)


def alternate(costs: np.ndarray, smoothness: float, crossing: float, rounds: int) -> tuple[np.ndarray, float]:
    """Labels (H, W, 2) from exact moves along x and y in turn, and their `grid_energy`."""
    height, width, side = costs.shape[:3]
    y, x = np.indices((height, width))
    index = np.full((height, width, 2), side // 2)
    for move in range(2 * rounds):
        if move % 2 == 0:
            best = solve_axis(costs[y, x, index[..., 1]], smoothness, crossing)
        else:
            best = solve_axis(costs[y, x, :, index[..., 0]].swapaxes(0, 1), smoothness, crossing).T
        if move and np.array_equal(best, index[..., move % 2]):
            break
        index[..., move % 2] = best
    labels = index - side // 2
    return labels, grid_energy(costs, labels, smoothness, crossing)


def solve_axis(costs: np.ndarray, smoothness: float, crossing: float) -> np.ndarray:
    """The exact best index into ``costs`` (H, W, labels) of every node, for displacements along the rows.

    The graph has a node for each statement "this label exceeds k", which is true on the sink's side.
    """
    height, width, side = costs.shape
    levels = side - 1
    prices = np.rint(costs.astype(float) / RESOLUTION).astype(np.int64) + np.abs(np.arange(side) - side // 2)
    # The flow that can pass within a node's own chain is sent at once: it levels the costs to one valley.
    valley = np.maximum(
        np.minimum.accumulate(prices, 2), np.minimum.accumulate(prices[..., ::-1], 2)[..., ::-1]
    )
    excess = np.pad(np.diff(valley, axis=2), [(1, 1), (0, 0), (0, 0)])
    capacity = np.zeros((*excess.shape, 8), np.int64)
    arcs = capacity[1:-1]
    arcs[:, :, :-1, 0], arcs[:, :, 1:, 1] = 2**61, (prices - valley)[..., 1:-1]
    arcs[:, :-1, :, 2] = arcs[:, 1:, :, 3] = arcs[:-1, :, :, 4] = arcs[1:, :, :, 5] = round(
        smoothness / RESOLUTION
    )
    arcs[:, 1:, :-1, 6] = round(crossing / RESOLUTION)
    offsets = np.outer([1, levels, width * levels, 1 - levels], [1, -1]).ravel()
    exceeds = sink_side(capacity.reshape(-1, 8), excess.ravel(), offsets)
    return exceeds.reshape(height + 2, width, levels)[1:-1].sum(axis=2)
