import cv2
import numpy as np
import pytest
from scipy.ndimage import binary_erosion, gaussian_filter, label

from segbench.imaging.drawing import to_rgb, warped


def affine_flow(affine, shape):
    grid = np.indices(shape)[::-1].transpose(1, 2, 0)
    return (grid @ affine[:, :2].T + affine[:, 2] - grid).astype(np.float32)


@pytest.fixture
def picture():
    smooth = gaussian_filter(np.random.default_rng(0).random((60, 80, 3)), (3, 3, 0))
    return (0.2 + 0.8 * (smooth - smooth.min()) / np.ptp(smooth)).astype(np.float32)


@pytest.mark.parametrize(("angle", "scale"), [(0, 0.5), (45, 1), (0, 1.05), (170, 2.3), (30, 4.5)])
def test_a_turned_and_stretched_picture_is_solid_and_right(picture, angle, scale):
    affine = cv2.getRotationMatrix2D((40, 30), angle, scale)
    found = warped(picture, affine_flow(affine, (60, 80)), (60, 80))
    inside = cv2.warpAffine(np.ones((60, 80), np.float32), affine, (80, 60)) == 1
    errors = np.abs(found.astype(int) - cv2.warpAffine(to_rgb(picture), affine, (80, 60)))[inside]
    assert found[inside].all() and errors.mean() < 0.5


def test_a_stretched_silhouette_is_solid_and_its_thin_parts_unbroken():
    shape = np.zeros((90, 90), np.float32)
    shape[40:50, 40:50] = shape[45, 35:40] = shape[35:40, 45] = 1
    affine = cv2.getRotationMatrix2D((45, 45), 25, 3.5)
    found = warped(shape, affine_flow(affine, shape.shape), shape.shape)[..., 0] > 0
    expected = cv2.warpAffine(shape, affine, (90, 90))
    assert found[binary_erosion(expected > 0.5, iterations=3)].all() and not found[expected == 0].any()
    assert label(found, np.ones((3, 3)))[1] == 1


def test_a_tear_stays_open_and_unknown_flow_carries_nothing(picture):
    flow = np.zeros((60, 80, 2), np.float32)
    flow[:, 40:, 0], flow[:10] = 9, np.nan
    expected = np.zeros((60, 80, 3), np.uint8)
    expected[10:, :40], expected[10:, 49:] = to_rgb(picture)[10:, :40], to_rgb(picture)[10:, 40:-9]
    np.testing.assert_array_equal(warped(picture, flow, (60, 80)), expected)


def test_a_far_larger_target_is_covered(picture):
    flow = affine_flow(np.array([[12.0, 0, 0], [0, 12, 0]]), (60, 80))
    assert warped(picture, flow, (709, 949)).all()


@pytest.mark.parametrize("value", [0, 0.5, 1])
@pytest.mark.parametrize("shift", [0, 1e9])
def test_one_pixel(value, shift):
    found = warped(np.full((1, 1), value, np.float32), np.full((1, 1, 2), shift, np.float32), (1, 1))
    assert found.tolist() == [[[0 if shift else round(255 * value)] * 3]]
