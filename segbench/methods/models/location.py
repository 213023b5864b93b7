"""The DDM paper's second stage: location moves by force balance (Algorithm 1)."""

import math

import numpy as np
from numba import njit

from segbench.methods.models.data_term import DataTerm
from segbench.methods.models.springs import Springs

#: The distances along the force that are tried, in elements.
_STEPS = (0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0, 1.5, 2.0)


def location_moves(
    data: DataTerm, springs: Springs, labels: np.ndarray, passes: int = 20, threshold: float = 0.05
) -> np.ndarray:
    """Real displacements (H, W, 2) of no higher energy than ``labels``.

    In each pass, every node whose springs' resultant (Eq. 14) exceeds T_f = ``threshold`` * k_t moves to
    the best of a few places along it (Eq. 15), within the radius.
    """
    if len(data.strides) != 2:
        raise ValueError("location moves need labels of two dimensions")
    displacement = labels[..., 0] + 1j * labels[..., 1]
    model = data.values, data.table, data.origins, int(data.strides[1]), int(data.radius)
    moduli = float(springs.kt), float(springs.kb), float(springs.collapsed_angle)
    stale = np.ones(displacement.shape, bool)
    for _ in range(passes if springs.kt and data.radius else 0):
        _location_pass(displacement, stale, model, moduli, float(threshold))
    return np.stack([displacement.real, displacement.imag], axis=-1)


@njit(cache=True, inline="always")
def _length(spring: complex) -> float:
    return math.sqrt(spring.real**2 + spring.imag**2)


@njit(cache=True, _nrt=False)
def _energy_at(moved: np.ndarray, y: int, x: int, model: tuple, moduli: tuple, bound: float) -> float:
    """The energy of Eq. 15, or a part of it that already exceeds ``bound``."""
    values, table, origins, stride, radius = model
    kt, kb, collapsed_angle = moduli
    here = moved[y, x]
    if max(abs(here.real), abs(here.imag)) > radius:
        return math.inf
    left, top = min(math.floor(here.real), radius - 1), min(math.floor(here.imag), radius - 1)
    fx, fy, row = here.real - left, here.imag - top, origins[y, x] + top * stride + left
    total = 0.0
    for c in range(table.shape[1]):
        upper = (1 - fx) * table[row, c] + fx * table[row + 1, c]
        lower = (1 - fx) * table[row + stride, c] + fx * table[row + stride + 1, c]
        total += abs(values[y, x, c] - (1 - fy) * upper - fy * lower)
    for bending in range(2):  # the cheaper terms first
        for axis in range(2):
            dy, dx = axis, 1 - axis
            at, length = (y, moved.shape[0]) if axis else (x, moved.shape[1])
            first, previous = max(-1 - bending, -at), 0j
            for k in range(first, min(1 + bending, length - 1 - at)):
                if total >= bound:
                    return total
                spring = (
                    moved[y + (k + 1) * dy, x + (k + 1) * dx]
                    - moved[y + k * dy, x + k * dx]
                    + complex(dx, dy)
                )
                if not bending:
                    total += 0.5 * kt * (_length(spring) - 1) ** 2
                elif k > first:
                    turn = spring * previous.conjugate()
                    if turn.real > 0:  # atan is the faster
                        total += 0.5 * kb * math.atan(turn.imag / turn.real) ** 2
                    else:
                        total += (
                            0.5 * kb * (math.atan2(turn.imag, turn.real) if turn else collapsed_angle) ** 2
                        )
                previous = spring
    return total


@njit(cache=True, _nrt=False)
def _location_pass(
    moved: np.ndarray, stale: np.ndarray, model: tuple, moduli: tuple, threshold: float
) -> None:
    """One pass over the ``stale`` nodes: those with a clique that has changed since their last turn."""
    height, width = moved.shape
    for y in range(height):
        for x in range(width):
            if not stale[y, x]:
                continue
            stale[y, x] = False
            start = best = moved[y, x]
            force = 0j
            for side in range(4):
                dy, dx = (side == 0) - (side == 1), (side == 2) - (side == 3)
                if 0 <= y + dy < height and 0 <= x + dx < width:
                    spring = moved[y + dy, x + dx] - start + complex(dx, dy)
                    if spring:
                        force += spring * (1 - 1 / _length(spring))
            if _length(force) <= threshold:
                continue
            direction = force * (1 / _length(force))
            lowest = _energy_at(moved, y, x, model, moduli, math.inf)
            for step in _STEPS:
                moved[y, x] = start + step * direction
                energy = _energy_at(moved, y, x, model, moduli, lowest)
                if energy < lowest:
                    best, lowest = moved[y, x], energy
            moved[y, x] = best
            if best != start:
                for k in range(-2, 3):
                    stale[min(max(y + k, 0), height - 1), x] = stale[y, min(max(x + k, 0), width - 1)] = True
