"""Eq. 13 of any flow, as metrics of the runner. It tells a fault of the optimiser from one of the model."""

import inspect

import numpy as np
from scipy.ndimage import distance_transform_edt

from segbench.methods.matching.ddm import ddm, lattice_energy, relaxed
from segbench.methods.matching.lattice import to_lattice
from segbench.methods.matching.pictures import resize_flow
from segbench.methods.models.springs import Springs
from segbench.tasks.own_metrics import metric

_energy = metric("matching", higher_is_better=False, digits=1)


def flow_energy(reference: np.ndarray, target: np.ndarray, flow: np.ndarray, *, relax: bool) -> float:
    """Under `ddm`'s defaults, for the mean flow of each element. An unknown flow is its nearest known one.

    With ``relax`` it is the energy of the local minimum near the flow, if that is less.
    """
    default = {name: parameter.default for name, parameter in inspect.signature(ddm).parameters.items()}
    lattice = to_lattice(reference, target, default["size"], default["feature"])
    springs, radius = Springs(default["kt"], default["kb"]), default["radius"]
    nearest = distance_transform_edt(np.isnan(flow[..., 0]), return_distances=False, return_indices=True)
    answers = [resize_flow(flow[tuple(nearest)], lattice.reference.shape).astype(float).clip(-radius, radius)]
    if relax:
        answers.append(relaxed(lattice, springs, answers[0], radius))
    return min(lattice_energy(lattice, springs, answer, radius) for answer in answers)


@_energy
def eq13(truth: np.ndarray, prediction: np.ndarray, reference: np.ndarray, target: np.ndarray) -> float:
    """DDM's energy for the predicted flow."""
    return flow_energy(reference, target, prediction, relax=False)


@_energy
def eq13_relaxed(
    truth: np.ndarray, prediction: np.ndarray, reference: np.ndarray, target: np.ndarray
) -> float:
    """DDM's energy at the local minimum near the predicted flow."""
    return flow_energy(reference, target, prediction, relax=True)


@_energy
def true_eq13(truth: np.ndarray, prediction: np.ndarray, reference: np.ndarray, target: np.ndarray) -> float:
    """DDM's energy for the true flow."""
    return flow_energy(reference, target, truth, relax=False)


@_energy
def true_eq13_relaxed(
    truth: np.ndarray, prediction: np.ndarray, reference: np.ndarray, target: np.ndarray
) -> float:
    """DDM's energy at the local minimum near the true flow."""
    return flow_energy(reference, target, truth, relax=True)


ENERGIES = eq13, eq13_relaxed, true_eq13, true_eq13_relaxed
