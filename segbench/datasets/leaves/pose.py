"""The true map between a template and a scene: a smooth bend, then an affine map."""

from dataclasses import dataclass, field

import numpy as np

WIDTH, HEIGHT = 400, 320
CENTRE = np.array([WIDTH - 1, HEIGHT - 1]) / 2
_WAVES, _WAVELENGTHS = 4, (150, 300)
#: A bound on the norm of a bend's Jacobian. Below 1 the bend cannot fold, and iteration inverts it.
_STEEPEST = 0.8


@dataclass(frozen=True, eq=False)
class Bend:
    """A displacement field in the template's frame: a constant plus plane waves. By default, none."""

    frequencies: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    phases: np.ndarray = field(default_factory=lambda: np.zeros(0))
    amplitudes: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    constant: np.ndarray = field(default_factory=lambda: np.zeros(2))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return np.sin(points @ self.frequencies.T + self.phases) @ self.amplitudes + self.constant

    @classmethod
    def random(cls, size: float, points: np.ndarray, rng: np.random.Generator) -> "Bend":
        """A bend that moves the points by ``size`` px r.m.s., and by nothing on average."""
        while size:
            headings, phases = rng.uniform(0, 2 * np.pi, (2, _WAVES))
            wavenumbers = 2 * np.pi / rng.uniform(*_WAVELENGTHS, _WAVES)
            frequencies = np.column_stack([np.cos(headings), np.sin(headings)]) * wavenumbers[:, None]
            amplitudes = rng.standard_normal((_WAVES, 2))
            moves = cls(frequencies, phases, amplitudes)(points)
            gain = size / np.sqrt(moves.var(axis=0).sum())
            if gain * np.linalg.norm(amplitudes, axis=1) @ wavenumbers < _STEEPEST:
                return cls(frequencies, phases, gain * amplitudes, -gain * moves.mean(axis=0))
        return cls()


@dataclass(frozen=True, eq=False)
class Pose:
    """Scene point ``linear @ q + shift`` shows template point ``q + bend(q)``.

    Points are arrays ``(..., 2)`` of (x, y), with whole numbers at the centres of pixels.
    """

    linear: np.ndarray
    shift: np.ndarray
    bend: Bend = field(default_factory=Bend)

    @property
    def affine(self) -> np.ndarray:
        """The 2 x 3 matrix from template to scene, without the bend."""
        return np.column_stack([self.linear, self.shift])

    def to_template(self, points: np.ndarray) -> np.ndarray:
        """Where points of the scene lie in the template."""
        straight = (np.asarray(points) - self.shift) @ np.linalg.inv(self.linear).T
        return straight + self.bend(straight) if self.bend.phases.size else straight

    def to_scene(self, points: np.ndarray) -> np.ndarray:
        """Where points of the template lie in the scene, to 1e-6 px of the template."""
        straight = points = np.asarray(points, float)
        while np.any(np.abs(excess := straight + self.bend(straight) - points) > 1e-7):
            straight = straight - excess
        return straight @ self.linear.T + self.shift


def rotation(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def random_linear(tilt: float, scale: float, rng: np.random.Generator) -> np.ndarray:
    """A matrix of determinant ``scale ** 2`` whose singular values are in the ratio ``tilt``."""
    before, after = rng.uniform(0, 2 * np.pi, 2)
    return scale * rotation(after) @ np.diag([tilt**0.5, tilt**-0.5]) @ rotation(before)
