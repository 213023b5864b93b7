import cv2
import numpy as np
import pytest

from segbench.methods.segmentation.mcac.training import train_shape


@pytest.fixture(scope="session")
def silhouette():
    """Three lobes round (50, 45), with a hole."""
    y, x = np.mgrid[-45:45, -50:50]
    inside = np.hypot(x, y) < 28 + 9 * np.cos(3 * np.arctan2(y, x))
    return inside & (np.hypot(x - 8, y) > 7)


@pytest.fixture(scope="session")
def shape(silhouette):
    return train_shape(silhouette).model


@pytest.fixture(scope="session")
def pose():
    return np.array([[0.9, -0.55, 55.3], [0.4, 1.1, 9.6]])


@pytest.fixture(scope="session")
def picture(shape, pose):
    """The shape at `pose`, in colour on a dark ground."""
    cover = cv2.GaussianBlur(shape.mask(pose, (150, 160)).astype(np.float32), (0, 0), 1)
    return 0.1 + cover[:, :, None] * np.array([0.3, 0.7, 0.1], np.float32)


@pytest.fixture(scope="session")
def differences():
    """Central differences of a function in each entry of its argument."""

    def gradient(function, at, step=1e-7):
        units = np.eye(at.size).reshape(-1, *at.shape)
        slopes = np.array([function(at + step * unit) - function(at - step * unit) for unit in units])
        return np.moveaxis(slopes, 0, -1).reshape(*slopes.shape[1:], *at.shape) / (2 * step)

    return gradient
