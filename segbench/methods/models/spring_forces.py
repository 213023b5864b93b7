"""Eq. 13 for real displacements, with its gradient: the vectorised form of `springs.Springs.energy`."""

import math

import numpy as np
from numba import njit

from segbench.methods.models.springs import Springs

_F = np.float32
_FAST = {"cache": True, "fastmath": True, "error_model": "numpy"}


class ContinuousEnergy:
    """The objective over float32 displacements (2, H, W), x first, for `lbfgs.minimise`.

    ``reference`` is (H, W, channels). ``padded_target`` has one more element on each side, which continues
    without end; it is sampled bilinearly. The data term is the sum of absolute differences, or of their
    squares if ``squared``.
    """

    def __init__(
        self, reference: np.ndarray, padded_target: np.ndarray, springs: Springs, squared: bool = False
    ) -> None:
        height, width = reference.shape[:2]
        self._pictures = tuple(np.array(features, _F, order="C") for features in (reference, padded_target))
        self._squared = squared
        self._moduli = _F(springs.kt), _F(springs.kb), _F(springs.collapsed_angle)
        # The lattice is handled as one long row, in which the springs from a row's end do not exist.
        exists = np.ones((2, height, width), _F)
        exists[0, :, -1] = 0
        self._axes = (1, _F(1), _F(0), exists[0].ravel()), (width, _F(0), _F(1), exists[1].ravel())
        self._work = np.zeros((3, (height + 1) * width), _F)

    def __call__(self, displacement: np.ndarray, gradient: np.ndarray) -> float:
        total = _data_energy(displacement, gradient, *self._pictures, self._squared)
        flat, flat_gradient = displacement.reshape(2, -1), gradient.reshape(2, -1)
        for axis in self._axes:
            total += _line_energy(flat, flat_gradient, *axis, *self._moduli, self._work)
        return total


@njit(**_FAST)
def _data_energy(
    moved: np.ndarray, gradient: np.ndarray, reference: np.ndarray, target: np.ndarray, squared: bool
) -> float:
    """E_d. It overwrites ``gradient``."""
    height, width, channels = reference.shape
    table, one, stride = target.ravel(), np.uint64(channels), np.uint64((width + 2) * channels)
    total = 0.0
    for y in range(height):
        for x in range(width):
            px, py = _F(x + 1) + moved[0, y, x], _F(y + 1) + moved[1, y, x]
            cx, cy = min(max(px, _F(0)), _F(width + 1)), min(max(py, _F(0)), _F(height + 1))
            left, top = min(np.int32(cx), width), min(np.int32(cy), height)
            fx, fy = cx - _F(left), cy - _F(top)
            energy = gx = gy = _F(0)
            for c in range(channels):
                at = np.uint64(top) * stride + np.uint64(left) * one + np.uint64(c)
                above, below = table[at + one] - table[at], table[at + stride + one] - table[at + stride]
                upper, lower = table[at] + fx * above, table[at + stride] + fx * below
                error = upper + fy * (lower - upper) - reference[y, x, c]
                slope = error if squared else _F(error > 0) - _F(error < 0)
                energy += slope * error
                gx += slope * (above + fy * (below - above))
                gy += slope * (lower - upper)
            total += float(energy)
            gradient[0, y, x] = gx * _F((1 + squared) * (cx == px))
            gradient[1, y, x] = gy * _F((1 + squared) * (cy == py))
    return total


@njit(inline="always", **_FAST)
def _angle(y: np.float32, x: np.float32) -> np.float32:
    """atan2 to 3e-7, without branches: the series of atan, after reduction to within pi / 8."""
    low, high = min(abs(x), abs(y)), max(abs(x), abs(y))
    far = low > _F(0.41421356) * high
    t = (low - high if far else low) / ((low + high if far else high) + _F(1e-30))
    s = t * t
    angle = t + t * s * (
        _F(-1 / 3) + s * (_F(1 / 5) + s * (_F(-1 / 7) + s * (_F(1 / 9) + s * (_F(-1 / 11) + s * _F(1 / 13)))))
    )
    angle = angle + _F(math.pi / 4) if far else angle
    angle = _F(math.pi / 2) - angle if abs(y) > abs(x) else angle
    angle = _F(math.pi) - angle if x < 0 else angle
    return -angle if y < 0 else angle


@njit(**_FAST)
def _line_energy(
    moved: np.ndarray,
    gradient: np.ndarray,
    step: int,
    rest_x: np.float32,
    rest_y: np.float32,
    exists: np.ndarray,
    kt: np.float32,
    kb: np.float32,
    collapsed_angle: np.float32,
    work: np.ndarray,
) -> float:
    """E_t + E_b of the springs from node i to node i + ``step``. It adds to ``gradient``."""
    count = moved.shape[1] - step
    x, y, next_x, next_y = moved[0], moved[1], moved[0, step:], moved[1, step:]
    sx, sy, turn_before, turn_after = work[0], work[1], work[2], work[2, step:]
    for i in range(count):
        sx[i], sy[i] = next_x[i] - x[i] + rest_x, next_y[i] - y[i] + rest_y
    for i in range(len(turn_before)):
        turn_before[i] = 0
    next_x, next_y, next_exists = work[0, step:], work[1, step:], exists[step:]
    bending = stretching = _F(0)
    for i in range(count - step):
        cross, dot = sx[i] * next_y[i] - sy[i] * next_x[i], sx[i] * next_x[i] + sy[i] * next_y[i]
        both = exists[i] * next_exists[i]
        turn = both * _angle(cross, dot)
        turn_after[i] = turn
        counted = both * collapsed_angle if abs(cross) + abs(dot) == 0 else turn
        bending += counted * counted
    for i in range(count):
        squared = sx[i] * sx[i] + sy[i] * sy[i]
        length, inverse = np.sqrt(squared), _F(1) / (squared + _F(1e-6))
        stretch = exists[i] * (length - _F(1))
        stretching += stretch * stretch
        along, across = kt * stretch * length * inverse, kb * (turn_before[i] - turn_after[i]) * inverse
        sx[i], sy[i] = along * sx[i] - across * sy[i], along * sy[i] + across * sx[i]
    for component in range(2):
        force, start, end = work[component], gradient[component], gradient[component, step:]
        for i in range(count):
            start[i] -= force[i]
        for i in range(count):
            end[i] += force[i]
    return float(0.5 * (float(kt) * stretching + float(kb) * bending))
