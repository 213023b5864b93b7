"""L-BFGS for objectives that take tens of microseconds, where SciPy's own work would be most of the time."""

from collections.abc import Callable

import numpy as np
from numba import njit

#: ``objective(x, gradient)`` returns the value at ``x`` and fills ``gradient``, an array like ``x``.
Objective = Callable[[np.ndarray, np.ndarray], float]


def minimise(
    objective: Objective, start: np.ndarray, iterations: int, *, memory: int = 6, first_step: float = 0.1
) -> tuple[np.ndarray, float]:
    """The lowest point found from ``start``, as float32 of its shape, and the value there.

    The first trial moves no coordinate by more than ``first_step``. Steps are shortened until the value
    falls (Armijo's rule), so it never rises, and the objective need not be smooth everywhere.
    """
    x = np.array(start, np.float32, order="C")
    trial, gradient, new_gradient, direction = (np.zeros_like(x) for _ in range(4))
    history = np.zeros((2, memory, x.size), np.float32)
    scalars = np.zeros((3, memory))
    value, pairs = objective(x, gradient), 0
    for _ in range(iterations):
        if pairs:
            slope = _direction(gradient.ravel(), history, scalars, pairs, direction.ravel())
        else:
            np.multiply(gradient, -first_step / max(float(np.abs(gradient).max()), 1e-20), out=direction)
            slope = float(np.vdot(gradient, direction))
        for _ in range(10 if slope < 0 else 0):
            new_value = objective(np.add(x, direction, out=trial), new_gradient)
            if new_value < value + 1e-4 * slope:
                break
            direction *= np.float32(0.3)
            slope *= 0.3
        else:
            if not pairs:
                break
            pairs = 0
            continue
        pairs += _remember(direction.ravel(), gradient.ravel(), new_gradient.ravel(), history, scalars, pairs)
        x, trial, gradient, new_gradient, value = trial, x, new_gradient, gradient, new_value
    return x, float(value)


@njit(cache=True, fastmath=True)
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return float(total)


@njit(cache=True, fastmath=True)
def _add_scaled(total: np.ndarray, scale: float, term: np.ndarray) -> None:
    factor = np.float32(scale)
    for i in range(len(total)):
        total[i] += factor * term[i]


@njit(cache=True, fastmath=True)
def _remember(
    step: np.ndarray, old: np.ndarray, new: np.ndarray, history: np.ndarray, scalars: np.ndarray, pairs: int
) -> bool:
    """Keep a step and the gradient's change over it, if the curvature along it is positive."""
    curvature = squared = np.float32(0)
    for i in range(len(step)):
        curvature += step[i] * (new[i] - old[i])
        squared += (new[i] - old[i]) * (new[i] - old[i])
    if curvature <= 1e-20 or squared <= 1e-20:
        return False
    slot = pairs % history.shape[1]
    steps, changes = history[0, slot], history[1, slot]
    for i in range(len(step)):
        steps[i], changes[i] = step[i], new[i] - old[i]
    scalars[0, slot], scalars[1, slot] = curvature, squared
    return True


@njit(cache=True, fastmath=True)
def _direction(
    gradient: np.ndarray, history: np.ndarray, scalars: np.ndarray, pairs: int, out: np.ndarray
) -> float:
    """The two-loop recursion. Fills ``out`` with the step to try, and returns the slope along it."""
    memory = history.shape[1]
    oldest, newest = max(pairs - memory, 0), (pairs - 1) % memory
    for i in range(len(out)):
        out[i] = -gradient[i]
    for pair in range(pairs - 1, oldest - 1, -1):
        k = pair % memory
        scalars[2, k] = _dot(history[0, k], out) / scalars[0, k]
        _add_scaled(out, -scalars[2, k], history[1, k])
    scale = np.float32(scalars[0, newest] / scalars[1, newest])
    for i in range(len(out)):
        out[i] *= scale
    for pair in range(oldest, pairs):
        k = pair % memory
        _add_scaled(out, scalars[2, k] - _dot(history[1, k], out) / scalars[0, k], history[0, k])
    return _dot(gradient, out)
