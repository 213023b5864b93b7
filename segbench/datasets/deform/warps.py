"""Smooth random warps of the plane: flows of a velocity field, so that they are invertible."""

from dataclasses import dataclass

import numpy as np

WAVES = 12
STEPS = 4


@dataclass(frozen=True)
class Warp:
    """A velocity field that is a sum of plane waves. It shears, stretches and changes areas."""

    frequencies: np.ndarray
    phases: np.ndarray
    velocities: np.ndarray

    @classmethod
    def draw(cls, rng: np.random.Generator, shortest: float, longest: float) -> "Warp":
        """A field of about unit speed, with wavelengths in a range. Longer waves are stronger."""
        lengths = np.geomspace(shortest, longest, WAVES)
        frequencies = 2 * np.pi / lengths * np.exp(2j * np.pi * rng.random(WAVES))
        velocities = lengths * np.exp(2j * np.pi * rng.random(WAVES))
        velocities *= np.sqrt(2) / np.linalg.norm(velocities)
        return cls(frequencies, 2 * np.pi * rng.random(WAVES), velocities)

    def velocity(self, points: np.ndarray) -> np.ndarray:
        angles = (points[..., None] * self.frequencies.conj()).real + self.phases
        return np.sin(angles.astype(np.float32)) @ self.velocities

    def __call__(self, points: np.ndarray, time: float) -> np.ndarray:
        """Where the points have flowed after a time, by the midpoint rule."""
        step = time / STEPS
        for _ in range(STEPS):
            points = points + step * self.velocity(points + step / 2 * self.velocity(points))
        return points
