"""Duchenne's model: L1 springs and a crossing penalty, minimised one axis at a time.

With the other axis held, the energy is convex in the difference of neighbours' labels, so one cut finds its
minimum (Ishikawa, TPAMI 2003).
"""

import numpy as np

#: The price of a displacement of 1, which only settles ties.
_TIE = 1e-7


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
    import maxflow

    side = costs.shape[2]
    if side == 1:
        return np.zeros(costs.shape[:2], np.int64)
    rises = np.diff(costs + _TIE * np.abs(np.arange(side) - side // 2), axis=2)
    graph = maxflow.GraphFloat(rises.size, 4 * rises.size)
    ids = graph.add_grid_nodes(rises.shape)
    never = np.abs(rises).sum() + 1
    for tails, heads, forward, backward in (
        (ids[:, :, :-1], ids[:, :, 1:], never, 0.0),
        (ids[:, :-1], ids[:, 1:], smoothness, smoothness),
        (ids[:-1], ids[1:], smoothness, smoothness),
        (ids[:, 1:, :-1], ids[:, :-1, 1:], crossing, 0.0),
    ):
        if tails.size and forward:
            graph.add_edges(
                tails.ravel(), heads.ravel(), np.full(tails.size, forward), np.full(tails.size, backward)
            )
    graph.add_grid_tedges(ids, np.maximum(rises, 0), np.maximum(-rises, 0))
    graph.maxflow()
    return graph.get_grid_segments(ids).sum(axis=2)
