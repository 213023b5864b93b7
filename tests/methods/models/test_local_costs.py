"""The local cost, and the models that are built on it, against their definitions and brute force."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from segbench.methods.models.edge_cover import edge_cover_distances
from segbench.methods.models.idm import idm_match
from segbench.methods.models.local_costs import LocalCosts
from segbench.methods.models.pseudo2d import pseudo2d_distances, pseudo2d_shifts


def random_costs(rows, columns, warp, context=0, *, pairs=3, squared=True, binary=False):
    margin = warp + context + 1
    maps = np.random.default_rng(rows).random(
        (2, 2, rows + 2 * margin, columns + 2 * margin, pairs), np.float32
    )
    return LocalCosts(*(maps.round() if binary else maps), margin, warp, context, squared)


def cost(costs, pair, y, x, shift_y, shift_x):
    side, top, left = (
        2 * costs.context + 1,
        y + costs.margin - costs.context,
        x + costs.margin - costs.context,
    )
    first = costs.first[:, top:, left:, pair][:, :side, :side]
    second = costs.second[:, top + shift_y :, left + shift_x :, pair][:, :side, :side]
    return float((np.abs(first - second) ** (2 if costs.squared else 1)).sum())


def paths(length, warp):
    """Every pinned sequence of shifts, with its number of advances other than 1."""
    for steps in product((-1, 0, 1), repeat=length - 1):
        shifts = np.cumsum((0, *steps))
        if shifts[-1] == 0 and np.abs(shifts).max() <= warp:
            yield shifts, np.count_nonzero(steps)


@pytest.mark.parametrize("squared", [True, False])
@pytest.mark.parametrize(("rows", "columns", "warp", "context"), [(1, 1, 0, 0), (3, 19, 1, 1), (4, 2, 2, 2)])
def test_the_volume_is_the_definition(rows, columns, warp, context, squared):
    costs = random_costs(rows, columns, warp, context, squared=squared)
    volume = costs.volume()
    plain = [cost(costs, n, y, x, v - warp, u - warp) for n, y, x, v, u in np.ndindex(volume.shape)]
    np.testing.assert_allclose(volume.ravel(), plain, rtol=1e-5)


def test_a_shift_past_the_margin_is_refused():
    with pytest.raises(ValueError, match="margin"):
        random_costs(3, 3, 1).slab(3)


@pytest.mark.parametrize("binary", [False, True])
def test_idm_takes_the_shortest_of_the_cheapest_shifts(binary):
    costs = random_costs(5, 11, 2, binary=binary)
    best, shifts = idm_match(costs)
    for y, x, pair in np.ndindex(best.shape):
        options = [(cost(costs, pair, y, x, v, u), u * u + v * v) for u, v in product(range(-2, 3), repeat=2)]
        u, v = shifts[y, x, pair]
        assert (cost(costs, pair, y, x, v, u), u * u + v * v) == min(options)
        assert best[y, x, pair] == pytest.approx(min(options)[0], abs=1e-6)


@pytest.mark.parametrize("stray", [0, 1])
@pytest.mark.parametrize("penalty", [0, 0.05])
@pytest.mark.parametrize(("rows", "columns", "warp"), [(1, 4, 1), (4, 1, 2), (5, 6, 1), (6, 5, 3), (3, 3, 0)])
def test_pseudo2d_is_the_least_over_all_paths(rows, columns, warp, penalty, stray):
    costs = random_costs(rows, columns, warp, pairs=2)
    distances, shifts = pseudo2d_distances(costs, stray, penalty), pseudo2d_shifts(costs, stray, penalty)

    def column_price(pair, x, u):
        strayed = range(u - stray, u + stray + 1)
        return min(
            turns * penalty
            + sum(min(cost(costs, pair, y, x, v, s) for s in strayed) for y, v in enumerate(vs))
            for vs, turns in paths(rows, warp)
        )

    for pair in range(2):
        prices = {(x, u): column_price(pair, x, u) for x in range(columns) for u in range(-warp, warp + 1)}
        least = min(
            turns * rows * penalty + sum(prices[step] for step in enumerate(us))
            for us, turns in paths(columns, warp)
        )
        assert distances[pair] == pytest.approx(least, rel=1e-5)

        along, down = shifts[:, :, pair].transpose(2, 0, 1)
        assert not down[[0, -1]].any()
        assert np.abs(np.diff(down, axis=0)).max(initial=0) <= 1
        fitting = [turns for us, turns in paths(columns, warp) if np.abs(along - us).max() <= stray]
        paid = sum(cost(costs, pair, y, x, down[y, x], along[y, x]) for y, x in np.ndindex(rows, columns))
        paid += penalty * (rows * min(fitting) + np.count_nonzero(np.diff(down, axis=0)))
        assert paid == pytest.approx(least, rel=1e-5)


def edge_weights(costs, pair):
    """The graph as a matrix, infinite where there is no edge."""
    pixels = list(np.ndindex(costs.shape[:2]))
    weights = np.full((len(pixels), len(pixels)), np.inf)
    for (p, (y, x)), (q, (v, u)) in product(enumerate(pixels), repeat=2):
        if max(abs(v - y), abs(u - x)) <= costs.warp:
            weights[p, q] = cost(costs, pair, y, x, v - y, u - x)
    return weights


def test_the_edge_cover_is_the_lightest_of_all():
    costs = random_costs(1, 4, 1, pairs=5)
    for pair, found in enumerate(edge_cover_distances(costs)):
        weights = edge_weights(costs, pair)
        edges = np.argwhere(np.isfinite(weights))
        subsets = (edges[list(taken)] for taken in product((False, True), repeat=len(edges)))
        covers = (ends for ends in subsets if len(set(ends[:, 0])) == len(set(ends[:, 1])) == 4)
        assert found == pytest.approx(min(weights[tuple(ends.T)].sum() for ends in covers), rel=1e-5)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(("rows", "columns", "warp", "context"), [(1, 1, 1, 0), (7, 9, 1, 1), (9, 8, 2, 1)])
def test_the_edge_cover_agrees_with_a_dense_assignment(rows, columns, warp, context, binary):
    costs = random_costs(rows, columns, warp, context, binary=binary)
    for pair, found in enumerate(edge_cover_distances(costs)):
        weights = edge_weights(costs, pair)
        a, b = weights.min(axis=1), weights.min(axis=0)
        losses = np.minimum(weights - a[:, None] - b, 0)
        assert found == pytest.approx(
            a.sum() + b.sum() + losses[linear_sum_assignment(losses)].sum(), rel=1e-5
        )
