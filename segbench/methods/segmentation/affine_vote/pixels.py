"""A forest that tells the object's pixels from others by colour and texture."""

import cv2
import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from segbench.methods.segmentation.affine_vote.texture import blurred, gradient

_TREES = 12
#: From Lab to 0..255.
_BYTE_GAIN, _BYTE_OFFSET = np.array([[2.55, 1.2, 1.2], [0, 128, 128]], np.float32)


def pixel_features(image: np.ndarray) -> np.ndarray:
    """(H, W, 16): colour at three scales, chromaticity, and the texture's strength and direction."""
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab)
    red, green, blue = cv2.split(image)
    total = red + green + blue + 0.1
    median = cv2.medianBlur(cv2.convertScaleAbs(lab * _BYTE_GAIN + _BYTE_OFFSET), 7)
    x, y = gradient(lab[..., 0])
    slopes = cv2.merge([x, y, (x + y) * 0.707, (x - y) * 0.707])
    across, down, falling, rising = cv2.split(blurred(np.sqrt(np.abs(slopes)), 2))
    texture = (across + down + falling + rising) / 4
    colour = [lab, (red - green) / total, (blue - green) / total, median.astype(np.float32), blurred(lab, 4)]
    strength = [texture, blurred(texture, 4), blurred(np.sqrt(cv2.magnitude(x, y)), 1)]
    direction = [(across - down) / (texture + 0.2), (falling - rising) / (texture + 0.2)]
    return cv2.merge(colour + strength + direction)


def draw(features: np.ndarray, *quotas: tuple[np.ndarray, int]) -> np.ndarray:
    """For each (region, count), the features of that many random pixels; none if the region is empty."""
    rng = np.random.default_rng(0)
    chosen = [rng.choice(np.flatnonzero(region), count * region.any()) for region, count in quotas]
    return features.reshape(-1, features.shape[2])[np.concatenate(chosen)]


class PixelForest:
    """Extremely randomised trees on rows of `pixel_features`."""

    def __init__(self, inside: np.ndarray, outside: np.ndarray) -> None:
        labels = np.arange(len(inside) + len(outside)) >= len(inside)
        self._trees = ExtraTreesClassifier(_TREES, max_features=5, min_samples_leaf=4, random_state=0)
        self._trees.fit(np.vstack([inside, outside]), labels)

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        """(H, W), positive on the object, and within about 3.5 of zero."""
        share = self._trees.predict_proba(features.reshape(-1, features.shape[2]))[:, 0]
        return np.log((share + 0.03) / (1.03 - share)).reshape(features.shape[:2]).astype(np.float32)
