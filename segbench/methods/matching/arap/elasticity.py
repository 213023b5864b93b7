"""What it costs to deform a mesh: strain, which is zero under rigid motion, and bending.

Near a cell's centre the map is z -> p z + q conj(z). It is rigid if q = 0 and |p| = 1, and folded
if |q| > |p|.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from segbench.methods.matching.arap.mesh import Mesh
from segbench.methods.matching.arap.outline import unit
from segbench.methods.matching.arap.system import Stencil, System

#: p of a cell from its corners. The conjugate factors give q.
CONFORMAL = np.array([-1 + 1j, 1 + 1j, -1 - 1j, 1 - 1j]) / 4
SLIVER = 0.1  #: added to every cell's cover, so that one which the region barely enters still holds together
THINNEST = 0.4  #: a cell that is squeezed below this stiffens, which keeps it from folding
BARRIER = 10.0
MOST_FOLDED = 0.004
DAMPING = 1e-4


@dataclass(frozen=True)
class Material:
    """The weights of the energy.

    Attributes
    ----------
    shear, scale : of |q|^2 and of (|p| - mean |p|)^2.
    bend : of the squared second differences of the nodes.
    strain_limit, bend_limit : beyond these the material yields (a Cauchy loss), and so forms joints.
    """

    shear: float
    scale: float
    bend: float
    strain_limit: float = 100.0
    bend_limit: float = 100.0


def cauchy_loss(squares: np.ndarray, limit: float) -> np.ndarray:
    """About ``squares`` below ``limit ** 2``, and only logarithmic above."""
    return limit**2 * np.log1p(squares / limit**2)


def cauchy_weight(squares: np.ndarray, limit: float) -> np.ndarray:
    """The derivative of `cauchy_loss`: the weight in iteratively reweighted least squares."""
    return 1 / (1 + squares / limit**2)


def uniform(nodes: np.ndarray, factors: np.ndarray) -> Stencil:
    """The same linear form of each row of nodes."""
    return Stencil(nodes, np.tile(factors.astype(complex), (len(nodes), 1)))


class Elasticity:
    """The energy of a mesh's nodes, and its Gauss-Newton approximation."""

    def __init__(self, mesh: Mesh) -> None:
        self.reach = mesh.reach
        self.p, self.q = uniform(mesh.cells, CONFORMAL), uniform(mesh.cells, CONFORMAL.conj())
        self.area = mesh.cover + SLIVER
        twisting, bending = 2 * self.area, (mesh.joints + SLIVER) / 2
        self.curvatures = [
            (uniform(mesh.cells, np.array([1, -1, -1, 1])), twisting),
            (uniform(mesh.bends, np.array([1, -2, 1])), bending),
        ]

    def energy(self, points: np.ndarray, material: Material) -> float:
        return self._total(points, material, cauchy_loss)

    def yielded(self, points: np.ndarray, material: Material) -> float:
        """The part of the energy that went into forming joints, which `linearise` leaves out."""
        return self._total(
            points, material, lambda s, limit: cauchy_loss(s, limit) - s * cauchy_weight(s, limit)
        )

    def _total(
        self, points: np.ndarray, material: Material, loss: Callable[[np.ndarray, float], np.ndarray]
    ) -> float:
        p, q = abs(self.p(points)), abs(self.q(points))
        shear, scale = q**2, (p - self._size(p)) ** 2
        total = (shear + scale).clip(1e-12)
        strain = (
            (material.shear * shear + material.scale * scale) / total * loss(total, material.strain_limit)
        )
        bending = sum(w @ loss(abs(form(points)) ** 2, material.bend_limit) for form, w in self.curvatures)
        return float(self.area @ strain + material.bend * bending)

    def linearise(self, points: np.ndarray, material: Material, stiffness: float = 1.0) -> System:
        """The energy near ``points`` as a sum of squares, in which the cells are free to turn."""
        system = System(points, self.reach, DAMPING)
        p, q = self.p(points), abs(self.q(points))
        turn, size = unit(p), self._size(abs(p))
        strain = q**2 + (abs(p) - size) ** 2
        weight = stiffness * self.area * cauchy_weight(strain, material.strain_limit)
        barrier = np.maximum(0, THINNEST * size - abs(p) + q) * BARRIER * self.area
        system.pull(self.p, size * turn, turn, material.scale * weight + barrier, np.zeros_like(weight))
        system.add(self.q, material.shear * weight + barrier)
        for form, share in self.curvatures:
            yielded = cauchy_weight(abs(form(points)) ** 2, material.bend_limit)
            system.add(form, stiffness * material.bend * share * yielded)
        return system

    def unfolded(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The step from ``before`` to ``after``, cut short if it would fold more than a trace."""
        for _ in range(4):
            if self.area @ (abs(self.q(after)) > abs(self.p(after))) <= MOST_FOLDED * self.area.sum():
                return after
            after = (before + after) / 2
        return before

    def _size(self, stretches: np.ndarray) -> float:
        """The scale at which cells are at rest: their mean, so that a uniform zoom is free, within reason."""
        return min(max(float(self.area @ stretches / self.area.sum()), 0.7), 1.4)
