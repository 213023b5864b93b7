import cv2
import numpy as np
import pytest

from segbench.errors import InputError
from segbench.methods.matching.lattice import to_lattice
from segbench.methods.matching.lbfgs import minimise
from segbench.methods.matching.pictures import (
    common_canvas,
    looks_like_silhouette,
    pixel_grid,
    resize,
    signed_distance,
)


def disc(shape=(40, 50)):
    return (np.linalg.norm(pixel_grid(shape) - [20, 18], axis=-1) < 10).astype(np.float32)


def test_silhouettes_may_have_soft_edges_and_three_channels():
    assert looks_like_silhouette(disc()) and looks_like_silhouette(np.dstack([resize(disc(), (30, 37))] * 3))
    assert not looks_like_silhouette(cv2.GaussianBlur(disc(), (0, 0), 4))
    assert not looks_like_silhouette(disc()[..., None] * [1, 0, 0])


def test_signed_distance_is_positive_inside_and_finite_without_an_outline():
    step = np.float32([[0, 0, 0, 1, 1]] * 3)
    np.testing.assert_allclose(signed_distance(step, clip=2)[1], [-2, -1.5, -0.5, 0.5, 1.5])
    np.testing.assert_allclose(signed_distance(np.zeros((3, 4))), -5)


def test_another_crop_is_padded_and_another_scale_is_stretched():
    cropped = common_canvas(disc(), disc((60, 35)))
    np.testing.assert_array_equal(cropped.reference, cropped.target)
    np.testing.assert_array_equal(cropped.restore(np.ones((60, 50, 2))), np.ones((40, 50, 2)))
    doubled = common_canvas(disc(), np.kron(disc(), np.ones((2, 2), np.float32)))
    np.testing.assert_allclose(doubled.restore(np.ones((40, 50, 2))), pixel_grid((40, 50)) + 2.5)


def test_the_lattice_keeps_the_aspect_and_its_flow_is_in_pixels():
    picture = np.random.default_rng(0).random((120, 320, 3), np.float32)
    lattice = to_lattice(picture, picture, feature="rgb")
    assert lattice.reference.shape == (30, 80, 3)
    np.testing.assert_allclose(
        lattice.full_flow(np.tile([1, -2], (30, 80, 1))), np.tile([4, -8], (120, 320, 1))
    )


@pytest.mark.parametrize("feature", ["pixel", "rgb", "gradient", "hog"])
def test_costs_are_the_distances_of_features(feature):
    lattice = to_lattice(*np.random.default_rng(0).random((2, 9, 11, 3), np.float32), feature=feature)
    expected = np.abs(lattice.reference[4, 5] - lattice.target[4 - 1, 5 + 2]).sum()
    assert lattice.costs(3)[4, 5, 3 - 1, 3 + 2] == pytest.approx(expected, rel=1e-5)
    assert lattice.coarser(1.5, blur=1).reference.shape == (6, 7, lattice.reference.shape[2])


def test_a_huge_table_of_costs_is_refused():
    with pytest.raises(InputError, match="lower size or radius"):
        to_lattice(disc((500, 500)), disc((500, 500)), size=500).costs(60)


def test_lbfgs_follows_rosenbrocks_valley():
    def objective(point, gradient):
        x, y = point
        gradient[:] = 400 * x * (x * x - y) + 2 * (x - 1), 200 * (y - x * x)
        return 100 * (y - x * x) ** 2 + (1 - x) ** 2

    point, value = minimise(objective, np.array([-1.2, 1]), 1000)
    assert value < 1e-6 and point == pytest.approx([1, 1], abs=0.01)
