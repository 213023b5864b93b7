"""The convex relaxation of 2010, its rounding, and the refinement of 2012."""

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize
from scipy.special import log_softmax, xlogy

from segbench.methods.segmentation.dccoseg.problem import Problem

_RANK, _PENALTY, _RELAXATION_STEPS = 8, 10.0, 60
_CLASSIFIER_STEPS, _LABEL_STEPS = 3, 5


def relaxed_cost(
    flat: np.ndarray, cost: np.ndarray, shares: np.ndarray, bound: float
) -> tuple[float, np.ndarray]:
    """tr(C V V') and its gradient, V being ``flat`` with unit rows.

    The mean over a picture of each row of V V' is kept within +-bound by a squared penalty.
    """
    free = flat.reshape(len(cost), -1)
    norms = np.linalg.norm(free, axis=1, keepdims=True)
    rows = free / norms
    means, weights = shares @ rows, shares.sum(axis=0)[:, None]
    balance = rows @ means.T
    excess = balance - balance.clip(-bound, bound)
    pushed, pull = cost @ rows, _PENALTY * weights * excess
    gradient = 2 * (pushed + pull @ means + shares.T @ (pull.T @ rows))
    gradient -= rows * np.sum(gradient * rows, axis=1, keepdims=True)
    return float(np.vdot(pushed, rows) + np.vdot(pull, excess)), (gradient / norms).ravel()


def relax(problem: Problem, smallest_class: float) -> np.ndarray:
    """The unit rows V of a low-rank minimiser of tr(C V V'), started from C's lowest eigenvectors."""
    cost, roots = problem.cost_matrix(), np.sqrt(problem.areas + 0.1)[:, None]
    _, lowest = eigh(cost / (roots * roots.T), subset_by_index=(0, min(_RANK, len(cost)) - 1))
    start = lowest / roots + 1e-6
    start /= np.linalg.norm(start, axis=1, keepdims=True)
    arguments, options = (
        (cost, problem.shares, 1 - 2 * smallest_class),
        {"maxiter": _RELAXATION_STEPS, "gtol": 0},
    )
    rows = minimize(relaxed_cost, start.ravel(), arguments, "L-BFGS-B", jac=True, options=options).x
    rows = rows.reshape(start.shape)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def round_classes(rows: np.ndarray, areas: np.ndarray, count: int) -> np.ndarray:
    """Split the rows on their first principal component, then the most scattered class, and so on."""
    classes = np.zeros(len(rows), int)
    for new in range(1, count):
        splits = []
        for old in range(new):
            members = np.flatnonzero(classes == old)
            weights = areas[members] + 0.1
            centred = rows[members] - weights @ rows[members] / max(weights.sum(), 0.1)
            scatter, axes = np.linalg.eigh(centred.T * weights @ centred)
            splits.append((scatter[-1], members[centred @ axes[:, -1] > 1e-9]))
        classes[max(splits, key=lambda split: split[0])[1]] = new
    return classes


def refine(
    problem: Problem, labels: np.ndarray, rounds: int, balance: float
) -> tuple[np.ndarray, list[float]]:
    """Alternate a ridge softmax classifier with projected-gradient steps on soft labels (superpixels, K).

    The energy, per cell, is the classifier's loss and ridge, plus the labels' roughness, less ``balance``
    times the entropy of each picture's class sizes. Returns the labels, and the energy after each round.
    """
    cells = len(problem.features)
    features = np.vstack([problem.features.T, np.ones(cells, np.float32)])
    ridge = np.append(np.full(len(problem.spectrum), problem.ridge), 0).astype(np.float32)
    # With orthogonal features, Boehning's bound on the softmax Hessian is diagonal, and each step is safe.
    curvature = (np.append(problem.spectrum, cells) / 2 + ridge).astype(np.float32)
    weights = np.zeros((labels.shape[1], len(features)), np.float32)
    log_odds = log_softmax(weights @ features, axis=0)
    energies = []
    for _ in range(rounds):
        targets = np.ascontiguousarray((problem.pool.T @ labels).T, np.float32)
        for _ in range(_CLASSIFIER_STEPS):
            weights -= ((np.exp(log_odds) - targets) @ features.T + ridge * weights) / curvature
            log_odds = log_softmax(weights @ features, axis=0)
        labels, energy = _descend_labels(problem, labels, -(problem.pool @ log_odds.T), balance)
        energies.append(energy + float(np.sum(ridge * weights**2)) / (2 * cells))
    return labels, energies


def label_energy(
    problem: Problem, labels: np.ndarray, losses: np.ndarray, balance: float
) -> tuple[float, np.ndarray]:
    """The terms that depend on the labels, and their gradient. ``losses`` are summed over cells."""
    cells = len(problem.features)
    rough, sizes = problem.laplacian @ labels, problem.shares @ labels + 1e-6
    value = np.vdot(losses + rough, labels) / cells + balance * xlogy(sizes, sizes).sum() / 2
    return float(value), (losses + 2 * rough) / cells + balance * problem.shares.T @ (np.log(sizes) + 1) / 2


def onto_simplex(points: np.ndarray) -> np.ndarray:
    """The nearest rows that are non-negative and sum to 1."""
    descending = -np.sort(-points, axis=1)
    levels = (descending.cumsum(axis=1) - 1) / np.arange(1, points.shape[1] + 1)
    return (points - levels.max(axis=1, keepdims=True)).clip(0)


def _descend_labels(
    problem: Problem, labels: np.ndarray, losses: np.ndarray, balance: float
) -> tuple[np.ndarray, float]:
    step = 0.5 * len(problem.features) / (problem.areas[:, None] + 1)
    energy, gradient = label_energy(problem, labels, losses, balance)
    for _ in range(_LABEL_STEPS):
        trial = onto_simplex(labels - step * gradient)
        trial_energy, trial_gradient = label_energy(problem, trial, losses, balance)
        if trial_energy < energy:
            labels, energy, gradient = trial, trial_energy, trial_gradient
        else:
            step = step / 2
    return labels, energy
