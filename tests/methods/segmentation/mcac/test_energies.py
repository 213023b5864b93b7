import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from segbench.methods.segmentation.edges import edge_indicator
from segbench.methods.segmentation.mcac.energies import ChanVeseEnergy, GeodesicEnergy, MatchingEnergy
from segbench.methods.segmentation.mcac.training import train_shape
from segbench.methods.segmentation.scaling import map_points

OFF = np.array([[0.03, -0.02, 1.5], [0.02, 0.01, -3.0]])
PARTLY_OUTSIDE = np.array([[0, 0, -45.0], [0, 0, -3]])


@pytest.mark.parametrize("normalise", [False, True])
def test_matching_energy_and_its_gradient(pose, differences, normalise):
    rng = np.random.default_rng(0)
    points, affinities = rng.uniform(0, 90, (12, 2)), rng.random((12, 5))
    targets = map_points(pose, points)[:, None] + rng.normal(0, 5, (12, 5, 2))
    g = np.exp(-np.square(map_points(pose, points)[:, None] - targets).sum(axis=2) / 36)
    g = g / g.sum(axis=1, keepdims=True) if normalise else g
    energy = MatchingEnergy(points, targets, affinities, 6, normalise=normalise)
    assert energy(pose)[0] == pytest.approx(-(affinities * g).sum())
    np.testing.assert_allclose(energy(pose)[1], differences(lambda p: energy(p)[0], pose), atol=1e-6)


@pytest.mark.parametrize("offset", [OFF, PARTLY_OUTSIDE])
@pytest.mark.parametrize("kind", ["geodesic", "mean", "chan-vese"])
def test_contour_gradients_by_finite_differences(shape, pose, picture, differences, kind, offset):
    energy = GeodesicEnergy(shape.outline, edge_indicator(picture), mean=kind == "mean")
    if kind == "chan-vese":
        energy = ChanVeseEnergy(shape.outline, picture)
    expected = differences(lambda p: energy(p)[0], pose + offset)
    np.testing.assert_allclose(energy(pose + offset)[1], expected, atol=1e-5 * np.abs(expected).max())


def test_geodesic_energy_without_edges_is_the_length(shape, pose):
    length = sum(cv2.arcLength(map_points(pose, loop).astype(np.float32), False) for loop in shape.outline)
    assert GeodesicEnergy(shape.outline, np.ones((9, 9)))(pose)[0] == pytest.approx(length)


@pytest.mark.parametrize("offset", [OFF, PARTLY_OUTSIDE])
def test_chan_vese_energy_is_the_scatter_within_both_regions(shape, pose, picture, offset):
    inside = shape.mask(pose + offset, picture.shape)
    expected = sum(np.square(picture[side] - picture[side].mean(axis=0)).sum() for side in (inside, ~inside))
    assert ChanVeseEnergy(shape.outline, picture)(pose + offset)[0] == pytest.approx(expected, rel=0.02)


def test_eq_16_and_17_on_the_implicit_contour_give_the_same_gradient(silhouette, pose):
    shape = train_shape(silhouette, sigma=8).model  # Smooth enough for its polygon to have its normals.
    g = 0.5 + 0.4 * np.outer(np.cos(np.arange(150) / 25), np.sin(np.arange(160) / 20))
    by_inverse, by_shift = np.zeros((2, 2)), np.zeros(2)
    for loop in shape.outline:
        z = map_points(pose, loop[:-1])
        ahead, behind = np.roll(z, -1, axis=0) - z, z - np.roll(z, 1, axis=0)
        lengths = [np.linalg.norm(side, axis=1, keepdims=True) for side in (ahead, behind)]
        ds, turn = (lengths[0] + lengths[1]) / 2, ahead / lengths[0] - behind / lengths[1]
        value, down, across = (map_coordinates(field, z.T[::-1], order=1) for field in (g, *np.gradient(g)))
        phi_by_inverse, phi_by_shift = shape.derivatives(z, pose)
        steepness = np.linalg.norm(phi_by_shift, axis=1)
        normal = -phi_by_shift / steepness[:, None]
        force = ((np.column_stack([across, down]) * ds - value[:, None] * turn) * normal).sum(axis=1)
        by_inverse -= np.einsum("n,nij->ij", force / steepness, phi_by_inverse)
        by_shift -= force / steepness @ phi_by_shift
    back = np.linalg.inv(pose[:, :2]).T
    gradient = GeodesicEnergy(shape.outline, g)(pose)[1]
    implicit = np.column_stack([-back @ by_inverse @ back, by_shift])
    assert (np.linalg.norm(implicit - gradient, axis=0) < 0.01 * np.linalg.norm(gradient, axis=0)).all()
