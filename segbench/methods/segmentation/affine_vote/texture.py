"""The fine texture that matching and alignment compare, at any scale of a picture."""

import cv2
import numpy as np

from segbench.methods.segmentation.scaling import View, resized

#: Levels of a `Pyramid` in an octave.
STEPS = 3
#: Brightness, red against green, and yellow against blue. Colour varies less, so it is amplified.
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.6, 0.6, -1.2]], np.float32)


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur, cut off at 2.5 sigma."""
    side = 2 * int(2.5 * sigma + 0.5) + 1
    return cv2.GaussianBlur(image, (side, side), sigma)


def gradient(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Derivatives along x and y."""
    return cv2.Sobel(image, -1, 1, 0, scale=1 / 8), cv2.Sobel(image, -1, 0, 1, scale=1 / 8)


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The product of two colour pictures, summed over their channels."""
    return cv2.transform(first * second, np.ones((1, 3), np.float32))


def texture(image: np.ndarray) -> np.ndarray:
    """Band-passed opponent colours divided by their local contrast, so that light matters little."""
    opponents = cv2.transform(image, _OPPONENTS)
    band = blurred(opponents, 0.8) - blurred(opponents, 2.5)
    contrast = blurred(np.sqrt(dot(band, band)), 2) + 0.003
    return band / cv2.merge([contrast] * 3)


class Pyramid:
    """A picture at the scales ``2 ** (-level / STEPS)``, each made when it is first asked for."""

    def __init__(self, image: np.ndarray) -> None:
        self.image = image
        self._views = {0: resized(image, 1)}
        self._textures: dict[int, np.ndarray] = {}

    def view(self, level: int) -> View:
        if level not in self._views:
            octave = max((level - 2) // STEPS, 0) * STEPS
            source = self.view(octave)
            view = resized(source.image, 2 ** ((octave - level) / STEPS))
            self._views[level] = View(view.image, source.to_full @ view.to_full, source.full_shape)
        return self._views[level]

    def texture(self, level: int) -> np.ndarray:
        if level not in self._textures:
            self._textures[level] = texture(self.view(level).image)
        return self._textures[level]


def level_of(scale: np.ndarray | float) -> np.ndarray:
    """The level of a `Pyramid` that is nearest to a scale."""
    return np.rint(-STEPS * np.log2(scale)).astype(int)


def agreement(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The correlation of two textures round each pixel, times its own magnitude."""
    product = local_dot(first, second)
    return product * np.abs(product) / ((local_dot(first, first) + 0.01) * (local_dot(second, second) + 0.01))


def local_dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`dot`, averaged over the window in which textures are compared."""
    return blurred(dot(first, second), 3)


def slopes(image: np.ndarray) -> list[np.ndarray]:
    """Central differences along x and y: `gradient` without its smoothing."""
    return [cv2.Sobel(image, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0)]
