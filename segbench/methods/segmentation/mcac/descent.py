"""Projected gradient descent over the six parameters of a pose (section 4.3 and Algorithm 1)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from segbench.methods.segmentation.mcac.energies import Energy

#: Step lengths, in pixels r.m.s. that the contour moves.
_FIRST_STEP, _LONGEST_STEP, _SHORTEST_STEP = 1.0, 2.0, 0.02
#: Newton steps allowed for the way back to the constraint.
_RESTORATIONS = 3


@dataclass(frozen=True)
class Descent:
    """The poses (K, 2, 3) from the start to the end of a descent, and the energy at each.

    ``projected`` counts the steps that ran along the constraint.
    """

    poses: np.ndarray
    values: np.ndarray
    projected: int
    stop: Literal["converged", "step limit"]


def projected(gradient: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """The part of a gradient that is orthogonal to the constraint's: minus the velocity of Eq. 13 and 14.

    Moving against it keeps E and does not raise J (Eq. 15). The paper projects A and b separately, which
    gives up two degrees of freedom where one is enough.
    """
    squared = np.vdot(normal, normal)
    return gradient - np.vdot(gradient, normal) / squared * normal if squared > 0 else gradient


def descend(
    energy: Energy,
    pose: np.ndarray,
    outline: list[np.ndarray],
    *,
    constraint: Energy | None = None,
    tau: float = 0.0,
    steps: int = 200,
) -> Descent:
    """Minimise ``energy`` from a feasible ``pose``, subject to ``constraint`` <= ``tau`` (Eq. 10).

    A step follows the plain gradient where that stays feasible, and the projected one otherwise.
    Gradients are taken in coordinates whitened by the ``outline``, so that a unit step moves it by one
    pixel r.m.s., whether it changes A or b. At most ``steps`` are tried.
    """
    vertices = np.concatenate(outline)
    vertices = np.column_stack([vertices, np.ones(len(vertices))])
    whiten = np.linalg.inv(np.linalg.cholesky(vertices.T @ vertices / len(vertices))).T

    def moved(direction: np.ndarray) -> np.ndarray:
        return pose - length * direction @ whiten.T / max(float(np.linalg.norm(direction)), 1e-300)

    value, gradient = energy(pose)
    poses, values, length, along = [pose], [value], _FIRST_STEP, 0
    for _ in range(steps):
        trial: np.ndarray | None = (free := moved(gradient @ whiten))
        if constraint is not None and constraint(free)[0] > tau:
            tangent = projected(gradient @ whiten, constraint(pose)[1] @ whiten)
            trial = _restored(moved(tangent), constraint, tau, whiten, length)
        if trial is not None and (reached := energy(trial))[0] < value and np.linalg.det(trial[:, :2]) > 0:
            pose, (value, gradient) = trial, reached
            poses.append(pose)
            values.append(value)
            along += trial is not free
            length = min(1.3 * length, _LONGEST_STEP)
        else:
            length /= 2
        if length < _SHORTEST_STEP:
            return Descent(np.array(poses), np.array(values), along, "converged")
    return Descent(np.array(poses), np.array(values), along, "step limit")


def _restored(
    pose: np.ndarray, constraint: Energy, tau: float, whiten: np.ndarray, reach: float
) -> np.ndarray | None:
    """A feasible pose within ``reach``, if Newton's method finds one: projection holds E to first order."""
    for _ in range(_RESTORATIONS + 1):
        value, gradient = constraint(pose)
        if value <= tau:
            return pose
        normal = gradient @ whiten
        slope, excess = np.linalg.norm(normal), 1.1 * (value - tau)
        if excess > reach * slope:
            break
        pose = pose - excess / slope**2 * normal @ whiten.T
    return None
