"""The likeliest motion of a whole silhouette, given that its outline fits, under a prior that the pair sets.

An outline shows only the motion across itself, so the prior decides the sliding along it and all the inside.
Here the motion is a sum of Gaussian processes: that of the elastic mesh, smooth fields of several scales, and
a linear map. Their variances are those of greatest evidence (MacKay, Neural Computation 1992).
Lengths are in cells.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from segbench.methods.matching.arap.bodies import Shape
from segbench.methods.matching.arap.correspondence import nearest
from segbench.methods.matching.arap.elasticity import Material
from segbench.methods.matching.arap.outline import Outline
from segbench.methods.matching.arap.system import Compliance

LENGTHS = 14.0, 7.0, 3.5, 1.8  #: of the smooth fields' Gaussian kernels
HALFWAY = 0.3  #: the fields are smooth over the places this far along the motion
RUN = 3  #: neighbouring points share their errors, so this many make one measurement
SHARPNESS = 30.0  #: how much noisier the outline is at tips and in notches, which pixels cut off
STEPS, UPDATES = 6, 2
CAUTION = 2.5  #: how many times the noise and the tolerance are larger in the first step
BELIEF = 0.5  #: as how many measurements the usual variances count
YIELDING = 0.6  #: the share of the joints' energy that counts against the evidence


@dataclass(frozen=True)
class Prior:
    """The usual standard deviations of a kind of motion, from which a pair's own are estimated.

    Attributes
    ----------
    fields, linear : of the smooth fields, one for each of `LENGTHS`, and of the linear map.
    elastic, material : of the mesh, and what it is made of.
    tolerance : the distance between outlines beyond which a point is taken for hidden or new.
    """

    fields: tuple[float, ...]
    linear: float
    elastic: float
    material: Material
    tolerance: float


def infer(
    shape: Shape, goal: Outline, nodes: np.ndarray, posed: np.ndarray, prior: Prior, noise: float
) -> tuple[float, np.ndarray]:
    """Minus twice the logarithm of the evidence, and the posterior mean of the nodes.

    The fit starts at ``nodes``, of which the elastic mesh explains ``posed``. ``noise`` is the standard
    deviation of the distance between the outlines, over a stretch of one cell.
    """
    places = (1 - HALFWAY) * shape.rest * np.exp(1j * shape.turn(nodes)) + HALFWAY * nodes
    places -= places.mean()
    on_rim, at_nodes = (_kernels(shape.rim(places), points) for points in (shape.rim(places), places))
    runs = np.arange(len(shape.outline.points)) // RUN
    variances = usual = np.square([*prior.fields, prior.linear, prior.elastic])
    for caution in np.geomspace(CAUTION, 1, STEPS):
        normals, gaps, weights = _measurements(shape.moved(nodes), goal, caution * prior.tolerance)
        forms = shape.rim.pooled(normals, runs, len(nodes))
        system = shape.elasticity.linearise(posed, prior.material)
        mesh = Compliance(system)
        relaxed = mesh.moves(system.right)
        gaps += (forms.conj() @ (nodes - relaxed)).real
        covariances = np.array([*_pooled(on_rim, normals.astype(np.complex64), RUN), mesh.covariance(forms)])
        errors = np.diag((caution * noise) ** 2 / weights)
        for _ in range(UPDATES):
            inverse = np.linalg.inv(np.tensordot(variances, covariances, 1) + errors)
            forces = inverse @ gaps
            seen, expected = covariances @ forces @ forces, np.tensordot(covariances, inverse)
            variances = (variances**2 * seen + BELIEF * usual) / (variances * expected + BELIEF)
        covariance = np.tensordot(variances, covariances, 1) + errors
        forces = np.linalg.solve(covariance, gaps)
        posed = relaxed + variances[-1] * mesh.moves(forces @ forms)
        pushes = (forces[runs] * normals).astype(np.complex64)[:, None].view(np.float32)
        fields = np.tensordot(variances[:-1], at_nodes @ pushes, 1) @ [1, 1j]
        nodes = shape.elasticity.unfolded(nodes, posed + fields)
    surprise = forces @ gaps + np.linalg.slogdet(covariance)[1]
    surprise += BELIEF * np.sum(usual / variances + np.log(variances / usual))
    surprise += YIELDING * shape.elasticity.yielded(posed, prior.material) / variances[-1]
    return float(surprise), nodes


def _kernels(sources: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The covariances (fields, points, sources) of the smooth fields and then of the linear map."""
    first, second = (each.astype(np.complex64)[:, None].view(np.float32) for each in (points, sources))
    products = first @ second.T
    squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * products
    kernels = np.empty((len(LENGTHS) + 1, *squares.shape), np.float32)
    for kernel, length in zip(kernels, LENGTHS, strict=False):
        np.exp(np.maximum(squares * (-0.5 / length**2), -30), out=kernel)
    kernels[-1] = products
    return kernels


def _measurements(moved: Outline, goal: Outline, tolerance: float) -> tuple[np.ndarray, ...]:
    """Each point's normal times its share of its run, and each run's mean gap along them and its weight."""
    pulls = nearest(moved, goal, tolerance)
    weight = pulls.along / (2 + 4 * SHARPNESS * (moved.fullness[pulls.index, 0] - 0.5) ** 2)
    runs = pulls.index // RUN
    total = np.bincount(runs, weight)
    directions = weight / total[runs] * pulls.direction
    gaps = ((pulls.goal - moved.points[pulls.index]) * directions.conj()).real
    normals = np.zeros_like(moved.points)
    np.add.at(normals, pulls.index, directions)
    return normals, np.bincount(runs, gaps), total


@njit(cache=True, fastmath=True)
def _pooled(kernels: np.ndarray, normals: np.ndarray, run: int) -> np.ndarray:
    """The covariances of the runs' motions along their normals, from those of the points' motions."""
    count = -(-len(normals) // run)
    pooled = np.zeros((len(kernels), count, count))
    x, y = np.empty((2, len(normals)), np.float32)
    for k in range(len(kernels)):
        for a in range(count):
            x[:], y[:] = 0, 0
            for i in range(a * run, min(a * run + run, len(normals))):
                for j in range(len(normals)):
                    x[j] += normals[i].real * kernels[k, i, j]
                    y[j] += normals[i].imag * kernels[k, i, j]
            for b in range(count):
                for j in range(b * run, min(b * run + run, len(normals))):
                    pooled[k, a, b] += x[j] * normals[j].real + y[j] * normals[j].imag
    return pooled
