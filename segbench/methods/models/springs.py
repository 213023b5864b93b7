"""The deformation decomposition model: a lattice of springs that resist stretching and bending.

Equation numbers are those of Liu, Zhang, Huang and Tan, "Deformable object matching via deformation
decomposition based 2D label MRF", CVPR 2014. A spring is the vector from a node to its next neighbour,
along the last axis of an array and x first. At rest it has length 1.
"""

import math
from dataclasses import dataclass

import numpy as np

from segbench.ranges import check_real

RIGHT_ANGLE = math.pi / 2
MAX_MODULUS = 1e9


def spring_energy(springs: np.ndarray) -> np.ndarray:
    """Eq. 9 with k_t = 1: half the squared change of each spring's length."""
    return 0.5 * (np.linalg.norm(springs, axis=-1) - 1) ** 2


def directions(springs: np.ndarray) -> np.ndarray:
    """The springs scaled to length 1. One of length 0 stays 0."""
    length = np.linalg.norm(springs, axis=-1, keepdims=True)
    return springs / np.where(length > 0, length, 1)


def bending_energy(first: np.ndarray, second: np.ndarray, collapsed_angle: float = RIGHT_ANGLE) -> np.ndarray:
    """Eq. 11 with k_b = 1: half the squared turn from one spring to the next.

    The turn is pi minus the angle of Eq. 12, in a form that needs no clipping. Beside a spring of length 0
    it is undefined, and counts as ``collapsed_angle``; 0 there would reward collapse.
    """
    u, v = directions(first), directions(second)
    turn = 2 * np.arctan2(np.linalg.norm(u - v, axis=-1), np.linalg.norm(u + v, axis=-1))
    return 0.5 * np.where(u.any(axis=-1) & v.any(axis=-1), turn, collapsed_angle) ** 2


def integer_springs(reach: int) -> np.ndarray:
    """Every integer spring up to ``reach``: entry ``[y + reach, x + reach]`` is (x, y)."""
    steps = np.arange(-reach, reach + 1)
    return np.stack(np.meshgrid(steps, steps), axis=-1)


def spring_table(reach: int) -> np.ndarray:
    """`spring_energy` of the spring (x, y), at ``[y + reach, x + reach]``."""
    return spring_energy(integer_springs(reach))


def bending_table(reach: int, collapsed_angle: float = RIGHT_ANGLE) -> np.ndarray:
    """`bending_energy` of two springs, at ``[y1 + reach, x1 + reach, y2 + reach, x2 + reach]``."""
    springs = integer_springs(reach)
    return bending_energy(springs[:, :, None, None], springs, collapsed_angle)


@dataclass(frozen=True)
class Springs:
    """The material: the moduli k_t and k_b, and the turn that is counted beside a spring of length 0."""

    kt: float
    kb: float
    collapsed_angle: float = RIGHT_ANGLE

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_real(name, value, 0, MAX_MODULUS)

    def energy(self, displacement: np.ndarray) -> float:
        """E_t + E_b of Eq. 13 for a lattice whose nodes have moved by ``displacement``, (H, W, n).

        The lattice lies in the plane of the first two components. With n = 1 nodes move along x alone.
        """
        height, width, n = displacement.shape
        positions = np.zeros((height, width, max(n, 2)))
        positions[..., :n] = displacement
        positions[..., 0] += np.arange(width)
        positions[..., 1] += np.arange(height)[:, None]
        total = 0.0
        for lines in positions, positions.swapaxes(0, 1):
            springs = np.diff(lines, axis=1)
            total += self.kt * spring_energy(springs).sum()
            total += self.kb * bending_energy(springs[:, :-1], springs[:, 1:], self.collapsed_angle).sum()
        return float(total)
