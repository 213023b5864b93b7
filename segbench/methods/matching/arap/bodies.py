"""Models of how a silhouette deforms: by rigid parts and joints, or by a smooth flow."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.linalg import eigh

from segbench.methods.matching.arap.correspondence import Pulls
from segbench.methods.matching.arap.elasticity import CONFORMAL, Elasticity, Material, uniform
from segbench.methods.matching.arap.mesh import Mesh
from segbench.methods.matching.arap.outline import Outline, unit

#: The smooth model's covariance: Gaussians as (length in cells, standard deviation), and its linear part.
SCALES = ((10.0, 1.0), (6.0, 0.14), (2.8, 0.03))
LINEAR = 0.06
MODES = 30
LANDMARKS = 64


class Shape:
    """A silhouette's mesh with its outline attached. ``rest`` holds the nodes, about the centroid."""

    def __init__(self, mesh: Mesh, outline: Outline, centroid: complex) -> None:
        self.rest = mesh.rest - (centroid + 0.5 + 0.5j) / mesh.side
        self.mesh, self.elasticity = mesh, Elasticity(mesh)
        self.outline, self.rim = outline, mesh.at(outline.points)
        self._p, self._q = uniform(self.rim.nodes, CONFORMAL), uniform(self.rim.nodes, CONFORMAL.conj())
        self.modes = smooth_modes(self.rest)

    def turn(self, nodes: np.ndarray) -> float:
        """The angle of the rotation that best explains these places of the nodes."""
        return float(np.angle(np.vdot(self.rest - self.rest.mean(), nodes)))

    def moved(self, nodes: np.ndarray) -> Outline:
        """The outline when the nodes are at these places."""
        normals = self._p(nodes) * self.outline.normals - self._q(nodes) * self.outline.normals.conj()
        return replace(self.outline, points=self.rim(nodes), normals=unit(normals))


def smooth_modes(points: np.ndarray) -> np.ndarray:
    """The main components of a smooth Gaussian process at the points, each times its standard deviation."""
    landmarks = points[:: -(-len(points) // LANDMARKS)]

    def covariance(at: np.ndarray) -> np.ndarray:
        distances = abs(at[:, None] - landmarks) ** 2
        linear = (at[:, None] * landmarks.conj()).real
        waves = sum(size**2 * np.exp(-distances / (2 * length**2)) for length, size in SCALES)
        return waves + LINEAR**2 * linear + 10  # the constant frees translation

    variances, vectors = eigh(covariance(landmarks))
    return covariance(points) @ (vectors[:, -MODES:] / np.sqrt(variances[-MODES:].clip(1e-9)))


class Body(Protocol):
    """A prior on the nodes' places."""

    def step(self, nodes: np.ndarray, pulls: Pulls, stiffness: float) -> np.ndarray:
        """The nodes once they have given way to the pulls."""


@dataclass(frozen=True)
class Jointed:
    """As rigid as possible, within the object: parts that are only near each other move freely."""

    shape: Shape
    material: Material

    def step(self, nodes: np.ndarray, pulls: Pulls, stiffness: float) -> np.ndarray:
        system = self.shape.elasticity.linearise(nodes, self.material, stiffness)
        system.pull(self.shape.rim[pulls.index], pulls.goal, pulls.direction, pulls.along, pulls.across)
        return system.solve()

    def energy(self, nodes: np.ndarray) -> float:
        return self.shape.elasticity.energy(nodes, self.material)


class Smooth:
    """The nodes ``start``, plus a sum of the shape's smooth modes whose squared amounts cost ``weight``."""

    def __init__(self, shape: Shape, start: np.ndarray, weight: float) -> None:
        self.shape, self.start, self.modes, self.weight = shape, start, shape.modes, weight
        self.rim_modes = np.einsum("mk,mkn->mn", shape.rim.factors, self.modes[shape.rim.nodes])

    def step(self, nodes: np.ndarray, pulls: Pulls, stiffness: float) -> np.ndarray:
        modes = self.rim_modes[pulls.index]
        gaps = pulls.goal - self.shape.rim(self.start)[pulls.index]
        extra, rows = pulls.along - pulls.across, (modes * pulls.direction[:, None]).view(float)
        plain = modes.T * pulls.across
        matrix, block = (
            (rows.T * extra) @ rows,
            plain @ modes + stiffness * self.weight * np.eye(modes.shape[1]),
        )
        matrix[::2, ::2] += block
        matrix[1::2, 1::2] += block
        right = rows.T @ (extra * (gaps * pulls.direction.conj()).real) + (plain @ gaps).view(float)
        return self.start + self.modes @ np.linalg.solve(matrix, right).view(complex)

    def energy(self, nodes: np.ndarray) -> float:
        amounts = np.linalg.lstsq(self.modes, nodes - self.start)[0]
        return self.weight * float(np.sum(abs(amounts) ** 2))
