"""Fitting the shape model to a silhouette (section 3.1 and Appendix A), and choosing sigma (section 5.1)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from segbench.errors import InputError
from segbench.methods.segmentation.mcac.shape import ShapeModel, gaussians

#: The paper's 191 candidates.
SIGMAS = np.linspace(1, 20, 191)
#: The fixed alpha_i and beta with which sigma is chosen, and from which training starts.
START_WEIGHT, START_BIAS = 1.0, -2.0


@dataclass(frozen=True)
class Training:
    """A trained shape model, and its `FittingError` before training and after each step."""

    model: ShapeModel
    errors: np.ndarray


class FittingError:
    """Eq. 3 over the silhouette's area, with H = logistic(4 phi).

    Called with the weights followed by the bias, it returns the error and its gradient (Appendix A).
    """

    def __init__(self, mask: np.ndarray, centres: np.ndarray, sigma: float) -> None:
        self._target = mask.astype(np.float32)
        self._area = max(float(self._target.sum()), 1.0)
        # The kernel is separable, so the weights are laid out by their centres' distinct rows and columns.
        ys, self._rows = np.unique(centres[:, 1], return_inverse=True)
        xs, self._columns = np.unique(centres[:, 0], return_inverse=True)
        self._down = gaussians(np.arange(mask.shape[0]), ys, sigma)
        self._across = gaussians(np.arange(mask.shape[1]), xs, sigma)

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights = np.zeros((self._down.shape[1], self._across.shape[1]), np.float32)
        np.add.at(weights, (self._rows, self._columns), parameters[:-1].astype(np.float32))
        inside = _heaviside(self._down @ weights @ self._across.T + np.float32(parameters[-1]))
        residual = inside - self._target
        slope = 8 * residual * inside * (1 - inside)
        by_weight = (self._down.T @ slope @ self._across)[self._rows, self._columns]
        gradient = np.append(by_weight, slope.sum()).astype(float)
        return float(np.square(residual).sum()) / self._area, gradient / self._area


def dense_centres(mask: np.ndarray, spacing: int = 3) -> np.ndarray:
    """Interior points on a grid (section 5.7). A mask that slips through the grid gets a finer one."""
    rows, columns = np.nonzero(mask[::spacing, ::spacing])
    if len(rows) < mask.sum() / (2 * spacing**2) and spacing > 1:
        return dense_centres(mask, spacing - 1)
    return spacing * np.column_stack([columns, rows]).astype(float)


def sigma_scores(mask: np.ndarray, centres: np.ndarray, stride: int = 3) -> np.ndarray:
    """The fitting score, 1 - error, of each of `SIGMAS` with the untrained weights (Fig. 11a)."""
    target = mask[::stride, ::stride].astype(np.float32)
    ys, rows = np.unique(centres[:, 1], return_inverse=True)
    xs, columns = np.unique(centres[:, 0], return_inverse=True)
    weights = np.zeros((len(ys), len(xs)), np.float32)
    np.add.at(weights, (rows, columns), START_WEIGHT)
    errors = []
    for sigma in SIGMAS:
        down = gaussians(np.arange(0, mask.shape[0], stride), ys, sigma)
        across = gaussians(np.arange(0, mask.shape[1], stride), xs, sigma)
        errors.append(np.square(_heaviside(down @ weights @ across.T + START_BIAS) - target).sum())
    return 1 - np.array(errors) / max(target.sum(), 1)


def train_shape(
    mask: np.ndarray,
    centres: np.ndarray | None = None,
    *,
    sigma: float | None = None,
    steps: int = 40,
    optimiser: Literal["lbfgs", "gradient"] = "lbfgs",
) -> Training:
    """Fit a `ShapeModel` to a silhouette.

    ``centres`` (N, 2) default to `dense_centres`, and ``sigma`` to the best of `sigma_scores`. The
    "gradient" optimiser is the paper's plain descent; L-BFGS needs far fewer steps for the same fit.
    """
    mask = np.asarray(mask, bool)
    centres = dense_centres(mask) if centres is None else np.asarray(centres, float)
    if not mask.any() or len(centres) == 0:
        raise InputError("a shape model needs a mask that is not empty, and at least one centre.")
    sigma = sigma or float(SIGMAS[sigma_scores(mask, centres).argmax()])
    error = FittingError(mask, centres, sigma)
    start = np.append(np.full(len(centres), START_WEIGHT), START_BIAS)
    parameters, errors = {"lbfgs": _lbfgs, "gradient": _gradient_descent}[optimiser](error, start, steps)
    model = ShapeModel(centres, parameters[:-1], float(parameters[-1]), sigma, mask.shape)
    return Training(model, np.array(errors))


def _heaviside(phi: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(2 * phi)


def _lbfgs(error: FittingError, start: np.ndarray, steps: int) -> tuple[np.ndarray, list[float]]:
    errors = [error(start)[0]]

    def record(intermediate_result: OptimizeResult) -> None:
        errors.append(intermediate_result.fun)

    options = {"maxiter": steps, "gtol": 0, "ftol": 0}
    return minimize(error, start, jac=True, method="L-BFGS-B", callback=record, options=options).x, errors


def _gradient_descent(error: FittingError, start: np.ndarray, steps: int) -> tuple[np.ndarray, list[float]]:
    parameters, rate = start, 1.0
    value, gradient = error(parameters)
    errors = [value]
    for _ in range(steps):
        trial = parameters - rate * gradient
        trial_value, trial_gradient = error(trial)
        if trial_value < value:
            parameters, value, gradient, rate = trial, trial_value, trial_gradient, rate * 1.3
        else:
            rate /= 2
        errors.append(value)
    return parameters, errors
