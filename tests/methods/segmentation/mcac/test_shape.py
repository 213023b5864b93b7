import numpy as np
import pytest

from segbench.methods.segmentation.scaling import map_points


def test_the_raster_is_eq_6(shape):
    for x, y in [(0, 0), (50, 45), (80, 44), (30, 70)]:
        squared = ((shape.centres - (x, y)) ** 2).sum(axis=1)
        expected = shape.weights @ np.exp(-squared / shape.sigma**2) + shape.bias
        assert shape.raster[y, x] == pytest.approx(expected, abs=1e-4)
        assert shape.decision(np.array([[x, y]]))[0] == pytest.approx(expected)


def test_the_outline_is_the_zero_level_with_its_hole(shape, pose):
    assert len(shape.outline) == 2
    vertices = np.concatenate(shape.outline)
    slope = np.linalg.norm(shape.derivatives(vertices, np.eye(2, 3))[1], axis=1)
    assert np.abs(shape.decision(vertices) / slope).max() < 0.15


def test_eq_9_is_affine_invariant_and_eq_8_is_not(shape):
    points = np.concatenate(shape.outline)
    rng = np.random.default_rng(0)
    for _ in range(10):
        pose = np.eye(2, 3) * (2, 0.6, 0) + rng.normal(0, 0.2, (2, 3))
        moved = map_points(pose, points)
        np.testing.assert_allclose(shape.decision(moved, pose), shape.decision(points), atol=1e-9)
        assert np.abs(shape.with_moved_centres(pose).decision(moved)).max() > 1


def test_eq_8_is_invariant_to_a_rigid_motion(shape):
    points, pose = np.concatenate(shape.outline), np.array([[0.6, -0.8, 5], [0.8, 0.6, 7]])
    moved = shape.with_moved_centres(pose).decision(map_points(pose, points))
    np.testing.assert_allclose(moved, shape.decision(points), atol=1e-9)


def test_the_mask_is_the_sign_of_eq_9(shape, pose):
    y, x = np.mgrid[:150, :160]
    inside = shape.decision(np.column_stack([x.ravel(), y.ravel()]), pose).reshape(x.shape) > 0
    assert (shape.mask(pose, x.shape) != inside).sum() < 0.005 * inside.sum()


def test_derivatives_by_finite_differences(shape, pose, differences):
    points = map_points(pose, shape.outline[0][::10])
    linear, shift = pose[:, :2], pose[:, 2]
    by_inverse, by_shift = shape.derivatives(points, pose)

    def phi(inverse, b):
        return shape.decision(points, np.column_stack([np.linalg.inv(inverse), b]))

    inverse = np.linalg.inv(linear)
    np.testing.assert_allclose(by_inverse, differences(lambda m: phi(m, shift), inverse), atol=1e-4)
    np.testing.assert_allclose(by_shift, differences(lambda b: phi(inverse, b), shift), atol=1e-5)
