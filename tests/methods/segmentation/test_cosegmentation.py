from itertools import combinations, product

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.metrics.pairwise import chi2_kernel

from segbench.datasets.registry import open_dataset
from segbench.methods.segmentation.cosegmentation import Example, Superpixels
from segbench.methods.segmentation.dccoseg.problem import Cells, Problem, chi_squared_kernel, pooled_laplacian
from segbench.methods.segmentation.dccoseg.solvers import (
    label_energy,
    onto_simplex,
    refine,
    relax,
    relaxed_cost,
    round_classes,
)
from segbench.methods.segmentation.socoseg import Diffusion, Medium, random_walker


@pytest.fixture(scope="module")
def pair():
    sample = open_dataset("leaves:split=dev,tier=easy").cases[0].load()
    return Example.of(*sample.support, 40, 20, 10), Superpixels.of(sample.query, 40, 20, 10)


@pytest.fixture(scope="module")
def problem(pair):
    return Problem.of(Cells.of(pair[0].superpixels), Cells.of(pair[1]), 40, 15, 0.1)


def test_object_classes_are_the_best_of_all_unions(pair):
    example = pair[0]
    classes = np.random.default_rng(0).integers(5, size=example.superpixels.count)

    def overlap(union):
        chosen = np.isin(classes, union)
        return example.inside[chosen].sum() / (
            example.superpixels.areas[chosen].sum() + example.inside[~chosen].sum()
        )

    best = max(overlap(union) for size in range(1, 6) for union in combinations(range(5), size))
    assert overlap(example.object_classes(classes, 5)) == pytest.approx(best)


def test_kernel_agrees_with_scikit_learn(pair):
    counts = Cells.of(pair[1]).counts
    assert (counts.sum(axis=1) == 12).all()
    expected = chi2_kernel(counts.astype(float), counts[:30].astype(float), gamma=0.1)
    assert chi_squared_kernel(counts, counts[:30]) == pytest.approx(expected, abs=1e-5)


def test_laplacian_agrees_with_its_definition():
    rng = np.random.default_rng(0)
    colours, owners = 0.1 * rng.random((5, 6, 3), np.float32), rng.integers(4, size=(5, 6))
    weights = np.zeros((30, 30))
    for (i, a), (j, b) in product(enumerate(np.ndindex(5, 6)), repeat=2):
        if i != j and np.abs(np.subtract(a, b)).max() <= 2:
            weights[i, j] = np.exp(-0.0025 * np.square(255 * (colours[a] - colours[b])).sum())
    roots, pool = np.sqrt(weights.sum(axis=1)), np.eye(4)[owners.ravel()]
    expected = pool.T @ (np.eye(30) - weights / np.outer(roots, roots)) @ pool
    assert pooled_laplacian(colours, owners, 4) == pytest.approx(expected, abs=1e-5)


def test_cost_is_the_loss_of_ridge_regression_plus_roughness(problem):
    labels = np.random.default_rng(0).choice([-1.0, 1.0], len(problem.areas))
    features, targets = problem.features.astype(float), problem.pool.T @ labels
    inverse = np.linalg.inv(features.T @ features + problem.ridge * np.eye(features.shape[1]))
    weights = inverse @ features.T @ targets
    loss = np.square(targets - targets.mean() - features @ weights).sum() + problem.ridge * weights @ weights
    expected = (loss + labels @ problem.laplacian @ labels) / len(features)
    assert labels @ problem.cost_matrix() @ labels == pytest.approx(expected, rel=1e-4)
    assert np.trace(inverse @ features.T @ features) == pytest.approx(15, rel=1e-3)


def test_gradients_agree_with_differences(problem):
    rng = np.random.default_rng(0)
    start, losses = rng.uniform(0.1, 1, (2, len(problem.areas), 3))
    cost = problem.cost_matrix()
    for function in (
        lambda flat: relaxed_cost(flat, cost, problem.shares, 0.5),
        lambda flat: label_energy(problem, flat.reshape(start.shape), losses, 1.0),
    ):
        expected = approx_fprime(start.ravel(), lambda flat, function=function: function(flat)[0])
        assert function(start.ravel())[1].ravel() == pytest.approx(expected, abs=1e-5)


def test_relaxation_keeps_its_bounds_and_refinement_lowers_the_energy(problem):
    rows = relax(problem, 0.2)
    assert np.abs(rows @ rows.T @ problem.shares.T).max() < 0.65
    classes = round_classes(rows, problem.areas, 3)
    labels, energies = refine(problem, np.eye(3)[classes], 8, 1.0)
    assert set(classes) == {0, 1, 2} and labels.min() >= 0 and labels.sum(axis=1) == pytest.approx(1)
    assert np.diff(energies).max() < 1e-6 and energies[-1] < energies[0] - 1e-3


def test_projection_onto_the_simplex():
    points = np.array([[0.2, 0.3, 0.5], [2, 0, -1], [0.9, 0.5, -3]])
    assert onto_simplex(points) == pytest.approx(np.array([[0.2, 0.3, 0.5], [1, 0, 0], [0.7, 0.3, 0]]))


def test_rank_one_updates_agree_with_solving_the_heat_equation(pair):
    medium = Medium.of(pair[1], 1, 1, 0.05)
    identity = np.eye(len(medium.green))

    def temperatures(sources):
        system = medium.laplacian + 0.05 * identity
        system[sources] = identity[sources]
        return np.linalg.solve(system, identity[sources].sum(axis=0))

    diffusion = Diffusion(medium.green)
    diffusion.add(2)
    diffusion.add(9)
    gains = [
        temperatures(list({2, 9, node})).sum() - temperatures([2, 9]).sum() for node in range(len(identity))
    ]
    assert diffusion.temperatures == pytest.approx(temperatures([2, 9]))
    assert diffusion.gains() == pytest.approx(gains, abs=1e-9)


def test_random_walker_cuts_at_the_weak_link():
    links = np.diag([1, 1, 1, 0.01, 1], 1)
    links += links.T
    assert random_walker(np.diag(links.sum(axis=1)) - links, np.array([5, 0])).tolist() == [1, 1, 1, 1, 0, 0]
