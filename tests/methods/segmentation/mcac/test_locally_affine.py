import numpy as np
import pytest

from segbench.methods.segmentation.mcac.locally_affine import (
    affine_weights,
    lower_hull,
    match_locally_affine,
    relaxed_positions,
)
from segbench.methods.segmentation.scaling import map_points


@pytest.fixture
def points():
    return np.random.default_rng(0).uniform(0, 100, (20, 2))


def test_the_weights_survive_an_affine_map(points, pose):
    weights, moved = affine_weights(points), map_points(pose, points)
    np.testing.assert_allclose(weights @ moved, moved, atol=1e-8)
    assert not weights.diagonal().any()


def test_collinear_points_go_unpenalised():
    np.testing.assert_array_equal(affine_weights(np.outer(np.arange(5.0), [1, 2])), np.eye(5))


def test_the_lower_hull_leaves_the_optimum_unchanged(points):
    rng = np.random.default_rng(1)
    scene, costs, weights = rng.uniform(0, 200, (150, 2)), rng.random((20, 150)), affine_weights(points)
    hulls = [lower_hull(scene, row) for row in costs]
    assert max(map(len, hulls)) < 60
    everything = relaxed_positions(weights, scene, costs, [np.arange(150)] * 20, 0.02)
    np.testing.assert_allclose(relaxed_positions(weights, scene, costs, hulls, 0.02), everything, atol=1e-5)


def test_geometry_overrules_cheaper_false_matches(points, pose):
    rng = np.random.default_rng(2)
    scene = np.vstack([map_points(pose, points), rng.uniform(-50, 250, (200, 2))])
    costs = rng.uniform(0.7, 1, (20, 220))
    costs[np.arange(20), np.arange(20)] = 0.3
    costs[np.arange(5), 20 + np.arange(5)] = 0.2
    np.testing.assert_array_equal(match_locally_affine(points, scene, costs), np.arange(20))
