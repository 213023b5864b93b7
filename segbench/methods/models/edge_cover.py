"""The Hungarian distortion model: every pixel of both images is matched at least once, at least cost.

That is the lightest edge cover of the bipartite graph with an edge of weight c(p, q - p) wherever q is
within the warp range of p. With a(p) and b(q) the lightest edge at each pixel, its weight is
sum a + sum b, less the heaviest matching under the gains a(p) + b(q) - c. Few edges gain anything, so the
matching is found by shortest augmenting paths on a sparse graph.

Keysers, Deselaers and Ney, "Pixel-to-pixel matching for image recognition using Hungarian graph matching",
DAGM 2004.
"""

import numpy as np
from numba import njit

from segbench.methods.models.local_costs import LocalCosts


def edge_cover_distances(costs: LocalCosts) -> np.ndarray:
    """The weight of each pair's lightest edge cover."""
    rows, columns, pairs = costs.shape
    pixels = rows * columns
    # ends[p, s] is the pixel p + s, or -1 outside the image.
    numbers = np.pad(np.arange(pixels).reshape(rows, columns), costs.warp, constant_values=-1)
    ends = (
        np.lib.stride_tricks.sliding_window_view(numbers, (2 * costs.warp + 1,) * 2)
        .reshape(pixels, -1)
        .copy()
    )
    weights = costs.volume().reshape(pairs, pixels, -1)
    starts, targets, losses = np.zeros(pixels + 1, np.intp), np.empty(ends.size, np.intp), np.empty(ends.size)
    distances = np.empty(pairs)
    for pair in range(pairs):
        lightest = np.full((2, pixels), np.inf)
        _gainful_edges(weights[pair], ends, lightest, starts, targets, losses)
        marks, reals = np.full((5, pixels), -1, np.intp), np.zeros((3, pixels))
        distances[pair] = lightest.sum() + _lightest_matching(starts, targets, losses, *marks, *reals)
    return distances


@njit(cache=True)
def _gainful_edges(
    weights: np.ndarray,
    ends: np.ndarray,
    lightest: np.ndarray,
    starts: np.ndarray,
    targets: np.ndarray,
    losses: np.ndarray,
) -> None:
    """Fill in a and b, then list by rows the edges whose c - a - b is negative."""
    pixels, shifts = ends.shape
    for p in range(pixels):
        for shift in range(shifts):
            q = ends[p, shift]
            if q >= 0:
                lightest[0, p] = min(lightest[0, p], weights[p, shift])
                lightest[1, q] = min(lightest[1, q], weights[p, shift])
    count = 0
    for p in range(pixels):
        for shift in range(shifts):
            q = ends[p, shift]
            if q >= 0:
                targets[count], losses[count] = q, weights[p, shift] - lightest[0, p] - lightest[1, q]
                count += losses[count] < 0
        starts[p + 1] = count


@njit(cache=True)
def _lightest_matching(
    starts: np.ndarray,
    targets: np.ndarray,
    losses: np.ndarray,
    owner: np.ndarray,
    partner: np.ndarray,
    parent: np.ndarray,
    seen_by: np.ndarray,
    reached: np.ndarray,
    row_price: np.ndarray,
    column_price: np.ndarray,
    distance: np.ndarray,
) -> float:
    """The least total loss of a matching in which any row may stay unmatched, at no loss.

    Rows join one at a time, each by Dijkstra's search over the losses less the prices. ``reached`` lists the
    columns that the search has met, the settled ones first. At the end the prices sum to the optimum.
    """
    for source in range(len(owner)):
        row, settled, met, so_far = source, 0, 0, 0.0
        quitter, quit_at, column = source, 0.0, -1
        while True:
            if so_far - row_price[row] < quit_at:
                quitter, quit_at = row, so_far - row_price[row]
            for edge in range(starts[row], starts[row + 1]):
                q = targets[edge]
                length = so_far + losses[edge] - row_price[row] - column_price[q]
                if seen_by[q] < 2 * source:
                    seen_by[q], reached[met], distance[q] = 2 * source, q, np.inf
                    met += 1
                if seen_by[q] == 2 * source and length < distance[q]:
                    distance[q], parent[q] = length, row
            nearest, so_far = -1, quit_at
            for place in range(settled, met):
                if distance[reached[place]] < so_far:
                    nearest, so_far = place, distance[reached[place]]
            if nearest < 0:
                column, row = -1, quitter
                break
            column = reached[nearest]
            if owner[column] < 0:
                row = parent[column]
                break
            reached[nearest], reached[settled] = reached[settled], column
            seen_by[column] += 1
            settled += 1
            row = owner[column]
        row_price[source] = so_far
        for place in range(settled):
            q = reached[place]
            row_price[owner[q]] += so_far - distance[q]
            column_price[q] -= so_far - distance[q]
        while True:
            if column >= 0:
                owner[column] = row
            partner[row], column = column, partner[row]
            if row == source:
                break
            row = parent[column]
    total = 0.0
    for index in range(len(owner)):
        total += row_price[index] + column_price[index]
    return total
