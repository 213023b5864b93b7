"""The features by which the deformation models compare pixels."""

from typing import Literal

import numpy as np

from segbench.methods.models.lanes import aligned_zeros

Features = Literal["gradient", "pixel", "both", "saturated"]
CHANNELS = {"gradient": 2, "pixel": 1, "both": 3, "saturated": 2}

# Beside Sobel responses, which span -4..4, a value in 0..1 would hardly count.
_PIXEL_WEIGHT = 2
_SATURATION = 2


def feature_maps(images: np.ndarray, features: Features, margin: int) -> np.ndarray:
    """Images ``(..., height, width, n)`` as maps ``(..., channels, height + 2 margin, width + 2 margin, n)``.

    Images continue as 0 in every direction. ``gradient`` is the pair of unnormalised 3 x 3 Sobel responses,
    ``pixel`` the value, and ``both`` the Sobel pair and twice the value. ``saturated`` is the Sobel pair
    g over sqrt(|g|^2 + 2), under which a faint stroke is nearly as strong as a bold one.
    """
    *stack, height, width, count = images.shape
    shape = (*stack, CHANNELS[features], height + 2 * margin, width + 2 * margin, count)
    maps = aligned_zeros(shape)
    if features in ("pixel", "both"):
        weight = _PIXEL_WEIGHT if features == "both" else 1
        maps[..., -1, margin : margin + height, margin : margin + width, :] = weight * images
    if features != "pixel":
        ring = min(margin, 1)  # gradients reach one pixel past the image
        inner = maps[..., margin - ring : margin + height + ring, margin - ring : margin + width + ring, :]
        wide = np.zeros((*stack, height + 2 * ring + 2, width + 2 * ring + 2, count), np.float32)
        wide[..., ring + 1 : -ring - 1, ring + 1 : -ring - 1, :] = images
        for channel, axes in enumerate([(-3, -2), (-2, -3)]):
            across = np.moveaxis(wide, axes, (0, 1))
            steps = across[:, 2:] - across[:, :-2]
            steps = steps[1:] + steps[:-1]
            np.add(steps[1:], steps[:-1], out=np.moveaxis(inner[..., channel, :, :, :], axes, (0, 1)))
        if features == "saturated":
            inner /= np.sqrt(np.square(inner).sum(axis=-4, keepdims=True) + _SATURATION)
    return maps
