from itertools import product

import numpy as np
import pytest

from segbench.methods.models.data_term import DataTerm
from segbench.methods.models.mrf import LabelMRF, total_energy
from segbench.methods.models.schedules import all_labels, full_sweeps, local_rounds
from segbench.methods.models.springs import Springs, bending_energy, spring_energy


def exhaustive_minimum(costs, springs):
    """Eq. 13 of every labelling at once, in an array with an axis for each node."""
    height, width, dimensions = *costs.shape[:2], costs.ndim - 2
    labels = all_labels(dimensions, costs.shape[2] // 2)[:, ::-1]
    moves = np.pad(labels, [(0, 0), (0, 3 - dimensions)])
    choices = np.indices((len(labels),) * (height * width), sparse=True)
    places, total = {}, 0
    for (y, x), choice in zip(np.ndindex(height, width), choices, strict=True):
        places[y, x] = moves[choice] + [x, y, 0]
        total = total + costs[y, x].ravel()[choice]
    for (y, x), (dy, dx) in product(places, [(0, 1), (1, 0)]):
        a, b, c = (places.get((y + k * dy, x + k * dx)) for k in range(3))
        if b is not None:
            total = total + springs.kt * spring_energy(b - a)
        if c is not None:
            total = total + springs.kb * bending_energy(b - a, c - b)
    return total.min()


@pytest.mark.parametrize(
    ("dimensions", "shape"), [(1, (3, 3)), (1, (2, 4)), (2, (2, 3)), (2, (4, 1)), (3, (1, 3)), (3, (2, 2))]
)
def test_the_solver_against_exhaustive_search(dimensions, shape):
    """Expansion is a local search: on random costs it mostly finds the minimum, and 95 % of the way to it."""
    gaps, springs = [], Springs(0.1, 0.1)
    for seed in range(20):
        costs = np.random.default_rng(seed).random(shape + (3,) * dimensions, np.float32)
        mrf = LabelMRF(DataTerm.from_costs(costs), springs)
        full_sweeps(mrf)
        local_rounds(mrf, tolerance=0)
        lowest = exhaustive_minimum(costs.astype(float), springs)
        start = costs[(..., *[1] * dimensions)].sum()
        gaps.append((mrf.energy - lowest) / (start - lowest))
    assert min(gaps) > -1e-9
    assert np.mean(np.less(gaps, 1e-9)) >= 0.6 and np.mean(gaps) < 0.05


@pytest.mark.parametrize("dimensions", [1, 2, 3])
@pytest.mark.parametrize("window", [(0, 0, 3, 3), (1, 1, 3, 4), (2, 0, 4, 3)])
def test_a_submodular_move_is_solved_exactly(dimensions, window):
    """From equal labels and without bending, no edge is truncated."""
    top, left, bottom, right = window
    rng = np.random.default_rng(dimensions)
    costs = rng.random((4, 4) + (5,) * dimensions)
    costs[(..., *[2] * dimensions)] += 0.3  # so that something moves
    data, springs = DataTerm.from_costs(costs), Springs(0.05, 0)
    label, energies = rng.choice([-1, 1, 2], dimensions), []
    for taken in product([0, 1], repeat=(bottom - top) * (right - left)):
        labels = np.zeros((4, 4, dimensions), int)
        labels[top:bottom, left:right] = np.reshape(taken, (bottom - top, -1, 1)) * label
        energies.append(total_energy(data, springs, labels))
    mrf = LabelMRF(data, springs)
    mrf.expand(label, window)
    assert mrf.energy == pytest.approx(min(energies)) and min(energies) < energies[0]


@pytest.mark.parametrize("dimensions", [1, 2, 3])
@pytest.mark.parametrize("springs", [Springs(0.02, 0.3), Springs(0.3, 0.05, collapsed_angle=0)])
def test_no_move_raises_the_true_energy(dimensions, springs):
    rng = np.random.default_rng(0)
    data = DataTerm.from_costs(rng.random((7, 9) + (9,) * dimensions))
    mrf = LabelMRF(data, springs, rng.integers(-4, 5, (7, 9, dimensions)))
    energies = [mrf.energy]
    for move in [mrf.expand, mrf.jump] * 40:
        top, left = map(int, rng.integers(4, size=2))
        move(rng.integers(-4, 5, dimensions), (top, left, top + 4, left + 6))
        energies.append(total_energy(data, springs, mrf.labels))
        assert mrf.energy == pytest.approx(energies[-1]) and np.abs(mrf.labels).max() <= 4
    assert np.diff(energies).max() < 1e-9 and energies[-1] < 0.7 * energies[0]


@pytest.mark.parametrize(
    "costs", [np.ones((2, 2)), np.ones((2, 2, 4)), np.ones((2, 2, 3, 5)), -np.ones((2, 2, 3))]
)
def test_malformed_costs_are_refused(costs):
    with pytest.raises(ValueError, match="costs"):
        DataTerm.from_costs(costs)
