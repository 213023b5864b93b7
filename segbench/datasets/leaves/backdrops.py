"""Drawn backgrounds for the ``train`` split, which may use no photograph of the other two."""

import cv2
import numpy as np

_HEIGHT, _WIDTH = 480, 640
_SHAPES = 2500
_LEAST_RADIUS, _MOST_RADIUS = 4, 220


def backdrop(rng: np.random.Generator) -> np.ndarray:
    """A uint8 RGB picture of ellipses and polygons that cover each other, under shading and grain.

    The density of their radii falls as a power, which gives edges at all scales, as photographs have.
    """
    palette = rng.uniform(20, 235, (6, 1)) + rng.normal(0, rng.uniform(15, 55), (6, 3))
    picture = np.full((_HEIGHT, _WIDTH, 3), palette[0], np.float32)
    radii = rng.uniform(_MOST_RADIUS**-1.2, _LEAST_RADIUS**-1.2, _SHAPES) ** (-1 / 1.2)
    corners = rng.choice((3, 4, 24), _SHAPES, p=rng.dirichlet(np.ones(3)))
    for radius, count in zip(radii, corners, strict=True):
        angles = np.arange(count) * 2 * np.pi / count
        outline = (np.cos(angles) + 1j * rng.uniform(0.1, 1) * np.sin(angles)) * np.exp(7j * rng.random())
        points = radius * np.column_stack([outline.real, outline.imag]) + rng.random(2) * (_WIDTH, _HEIGHT)
        colour = palette[rng.integers(len(palette))] + rng.normal(0, 14)
        cv2.fillConvexPoly(picture, points.astype(np.int32), colour.tolist())
    for cell, strength in ((160, 22), (24, 9), (3, rng.uniform(0, 12))):
        shade = rng.normal(0, strength, (_HEIGHT // cell, _WIDTH // cell)).astype(np.float32)
        picture += cv2.resize(shade, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_CUBIC)[..., None]
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.6, 1.6)).clip(0, 255).astype(np.uint8)
