"""Shekhovtsov's and Duchenne's models against brute force, wherever they are exact."""

from itertools import product

import numpy as np
import pytest

from segbench.methods.models.coupled_layers import layers_energy, solve_layers
from segbench.methods.models.curve_expansion import alternate, grid_energy, solve_axis


def one_layer_minimum(costs, pair_price):
    """The least energy of one layer, costs (H, W, labels), with ``pair_price(step, axis)`` on neighbours."""
    height, width, side = costs.shape
    every = np.indices((side,) * (height * width)).reshape(height, width, -1)
    total = np.take_along_axis(costs, every, axis=2).sum(axis=(0, 1))
    return (
        total + sum(pair_price(np.diff(every, axis=axis), axis).sum(axis=(0, 1)) for axis in (0, 1))
    ).min()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", [(2, 3), (1, 6), (3, 2), (5, 1)])
@pytest.mark.parametrize(("smoothness", "crossing"), [(0.05, 0), (0.02, 0.3), (0, 0.1)])
def test_a_curve_expansion_is_exact(seed, shape, smoothness, crossing):
    costs = np.random.default_rng(seed).random((*shape, 5))
    expected = one_layer_minimum(
        costs, lambda step, axis: smoothness * abs(step) + axis * crossing * np.maximum(-1 - step, 0)
    )
    labels = np.dstack([solve_axis(costs, smoothness, crossing) - 2, np.zeros(shape, int)])
    volume = np.broadcast_to(costs[:, :, None], (*shape, 5, 5))
    assert grid_energy(volume, labels, smoothness, crossing) == pytest.approx(expected, abs=1e-5)


def test_alternation_descends_and_the_penalty_stops_crossing():
    costs = np.random.default_rng(0).random((8, 9, 7, 7))
    energies = [alternate(costs, 0.02, 0.1, rounds)[1] for rounds in (1, 2, 5)]
    assert grid_energy(costs, np.zeros((8, 9, 2), int), 0.02, 0.1) > energies[0] >= energies[1] >= energies[2]
    for crossing, crosses in ((0, True), (100, False)):
        labels, _ = alternate(costs, 0.02, crossing, 2)
        assert (np.diff(labels[..., 0], axis=1).min() < -1) == crosses
        assert (np.diff(labels[..., 1], axis=0).min() < -1) == crosses


@pytest.mark.parametrize("seed", range(3))
def test_coupled_layers_are_exact_on_one_row(seed):
    costs = np.random.default_rng(seed).random((1, 4, 3, 3), np.float32)
    every = (np.reshape(labels, (1, 4, 2)) for labels in product([-1, 0, 1], repeat=8))
    assert solve_layers(costs, 0.1, 2)[1] == pytest.approx(min(layers_energy(costs, x, 0.1) for x in every))


@pytest.mark.parametrize("seed", range(8))
def test_coupled_layers_are_exact_where_the_data_term_separates(seed):
    """Each layer is then a convex problem of its own, for which TRW-S's relaxation is tight."""
    x, y = np.random.default_rng(seed).random((2, 3, 2, 5))
    expected = sum(
        one_layer_minimum(layer, lambda step, _: np.where(abs(step) > 1, np.inf, 0.1 * abs(step)))
        for layer in (x, y)
    )
    assert solve_layers(x[:, :, None] + y[..., None], 0.1, 30)[1] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("shape", [(13, 6), (2, 9), (8, 1)])
def test_continuity_is_hard(shape):
    labels, energy = solve_layers(1e4 * np.random.default_rng(0).random((*shape, 9, 9)), 0.0, 1)
    assert np.isfinite(energy) and all((abs(np.diff(labels, axis=axis)) <= 1).all() for axis in (0, 1))
