"""Pooled gradient directions of a character, and of slightly transformed copies of it."""

from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.ndimage import map_coordinates

from segbench.methods.recognition.features import feature_maps
from segbench.methods.recognition.inputs import batches

_TURN = 0.17
#: Each copy is read at (a x + b y + c, d x + e y + f), about the centre and with c and f in sixteenths of the
#: side: the image itself, four shifts, two widths, two heights, two slants and two turns.
COPIES = (
    (1, 0, 0, 0, 1, 0),
    *((1, 0, x, 0, 1, y) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1))),
    *((width, 0, 0, 0, 1, 0) for width in (0.85, 1.18)),
    *((1, 0, 0, 0, height, 0) for height in (0.87, 1.15)),
    *((1, slant, 0, 0, 1, 0) for slant in (0.2, -0.2)),
    *((np.cos(turn), np.sin(turn), 0, -np.sin(turn), np.cos(turn), 0) for turn in (_TURN, -_TURN)),
)
# The spread of an upright character's ink, as a share of the image's height and of its width.
_SPREAD = 4.3 / 16, 3.9 / 16
_CELLS = 9
_SIGMA_IN_CELLS = 0.6
_POWER = 0.4
_BATCH_PIXELS = 2**17


def upright(images: np.ndarray) -> np.ndarray:
    """The characters centred, unslanted and brought to one size, by the moments of their ink.

    The width goes only halfway to the common one, so that a narrow character stays narrow.
    """
    count, height, width = images.shape
    y, x = np.indices((height, width)) - np.array([height - 1, width - 1])[:, None, None] / 2
    ink = np.maximum(images, 0) + np.float64(1e-30)  # a blank image has the moments of a full one
    ink /= ink.sum(axis=(1, 2), keepdims=True)
    moments = np.einsum("nyx,myx->mn", ink, np.stack([x, y, x * x, x * y, y * y]))[..., None, None]
    mean_x, mean_y, xx, xy, yy = moments
    least = 1 / 12  # the variance of one pixel
    tall = np.maximum(yy - mean_y**2, least)
    slant = (xy - mean_x * mean_y) / tall
    wide = np.maximum(xx - mean_x**2 - slant**2 * tall, least)
    down = y * np.sqrt(tall) / (_SPREAD[0] * height)
    across = x * (wide * tall) ** 0.25 / (_SPREAD[1] * np.sqrt(height * width)) + slant * down
    rows, columns = mean_y + down + (height - 1) / 2, mean_x + across + (width - 1) / 2
    places = np.broadcast_arrays(np.arange(count)[:, None, None], rows, columns)
    return map_coordinates(images, places, order=1, mode="grid-constant")


def direction_features(images: np.ndarray, copies: int = 1) -> np.ndarray:
    """Unit vectors ``(n, copies, features)`` for the first so many of `COPIES` of each image.

    Each gradient is split between the two nearest of eight directions. The eight planes are pooled by
    Gaussians on a 9 x 9 grid, and a power below 1 keeps strong strokes from drowning the weak.
    """
    count, height, width = images.shape
    features = np.empty((count, copies, 8 * _CELLS**2), np.float32)
    down, across = _pooling(height + 2), _pooling(width + 2)
    for batch in batches(count, copies * height * width, _BATCH_PIXELS):
        stack = _copying(height, width, copies) @ images[batch].reshape(-1, height * width).T
        dx, dy = feature_maps(stack.reshape(height, width, -1), "gradient", 1)
        planes = []
        # The plane of a direction is the lesser of the distances to the directions on either side.
        rising, falling = dx + dy, dx - dy
        diagonal_x, diagonal_y = np.float32(2**0.5) * dx, np.float32(2**0.5) * dy
        for first, second in (
            (rising, falling),
            (rising, -falling),
            (diagonal_x, diagonal_y),
            (diagonal_x, -diagonal_y),
        ):
            for plane in np.minimum(first, second), -np.maximum(first, second):
                pooled = down @ np.maximum(plane, 0, out=plane).reshape(height + 2, -1)
                planes.append(across @ pooled.reshape(_CELLS, width + 2, -1))
        features[batch] = np.reshape(planes, (features.shape[2], copies, -1)).T
    features **= _POWER
    features /= np.linalg.norm(features, axis=2, keepdims=True) + np.finfo(np.float32).tiny
    return features


@lru_cache(maxsize=4)
def _pooling(length: int) -> np.ndarray:
    """The Gaussian weights ``(cells, length)``."""
    in_cells = (np.arange(length) + 0.5) * _CELLS / length - 0.5
    weights = np.exp(-0.5 * ((in_cells - np.arange(_CELLS)[:, None]) / _SIGMA_IN_CELLS) ** 2)
    return np.where(weights > 1e-6, weights, 0).astype(np.float32)  # denormal products are very slow


@lru_cache(maxsize=4)
def _copying(height: int, width: int, copies: int) -> sparse.csr_array:
    """Bilinear sampling, from an image's pixels to ``(pixel, copy)``."""
    a, b, c, d, e, f = np.transpose(COPIES[:copies])
    middle_y, middle_x = middle = np.array([height - 1, width - 1]) / 2
    y, x = np.indices((height, width)).reshape(2, -1, 1) - middle[:, None, None]
    us, vs = a * x + b * y + c * width / 16 + middle_x, d * x + e * y + f * height / 16 + middle_y
    matrix = sparse.csr_array((us.size, height * width), dtype=np.float32)
    for below, right in np.ndindex(2, 2):
        u, v = np.floor(us).astype(int) + right, np.floor(vs).astype(int) + below
        weights = (1 - np.abs(us - u)) * (1 - np.abs(vs - v))
        inside = np.flatnonzero((u >= 0) & (u < width) & (v >= 0) & (v < height) & (weights > 0))
        places = inside, (v * width + u).flat[inside]
        matrix += sparse.csr_array((weights.flat[inside].astype(np.float32), places), shape=matrix.shape)
    return matrix
