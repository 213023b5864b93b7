"""Linear least squares over points of the plane, written as complex numbers x + iy."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.linalg.lapack import dpbtrf, dpbtrs, dtbtrs


@dataclass(frozen=True)
class Stencil:
    """Linear forms of a few points each: row m is the sum of ``factors[m, k] * points[nodes[m, k]]``."""

    nodes: np.ndarray
    factors: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return np.einsum("mk,mk->m", self.factors, points[self.nodes])

    def __getitem__(self, rows: np.ndarray | slice) -> "Stencil":
        return Stencil(self.nodes[rows], self.factors[rows])

    def pooled(self, weights: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        """The weighted sum of each group's forms, as a complex matrix (groups, ``count`` points)."""
        matrix = np.zeros((groups.max() + 1, count), complex)
        np.add.at(matrix, (groups[:, None], self.nodes), weights[:, None] * self.factors)
        return matrix


class System:
    """The normal equations of a sum of squares, for points of which no row joins two over ``reach`` apart."""

    def __init__(self, points: np.ndarray, reach: int, damping: float) -> None:
        """Start with ``damping`` times the squared distance from ``points``, which keeps it definite."""
        self.band = np.zeros((2 * len(points), 2 * reach + 2))
        self.band[:, 0] = damping
        self.right = damping * points

    def add(
        self,
        stencil: Stencil,
        weight: np.ndarray,
        force: np.ndarray | None = None,
        skew: np.ndarray | None = None,
    ) -> None:
        """Add ``weight |v|^2 + Re(conj(skew) v^2) - 2 Re(conj(force) v)`` for each row's value v."""
        nothing = np.zeros(len(weight), complex)
        _accumulate(
            self.band,
            self.right,
            np.ascontiguousarray(stencil.nodes, np.int64),
            np.ascontiguousarray(stencil.factors, complex),
            np.ascontiguousarray(weight, float),
            nothing if force is None else np.ascontiguousarray(force, complex),
            nothing if skew is None else np.ascontiguousarray(skew, complex),
        )

    def pull(
        self, stencil: Stencil, goal: np.ndarray, direction: np.ndarray, along: np.ndarray, across: np.ndarray
    ) -> None:
        """Add each row's squared distance from a goal, weighted along and across a unit direction."""
        weight, skew = (along + across) / 2, (along - across) / 2 * direction**2
        self.add(stencil, weight, weight * goal + skew * goal.conj(), skew)

    def solve(self) -> np.ndarray:
        """The points of least energy. The system is used up."""
        return Compliance(self).moves(self.right)


class Compliance:
    """The inverse of a system's matrix, which is the covariance of its points. The system is used up."""

    def __init__(self, system: System) -> None:
        self.factor, failed = dpbtrf(system.band.T, lower=1, overwrite_ab=1)
        if failed:
            raise FloatingPointError("the mesh's normal equations are not positive definite")

    def moves(self, forces: np.ndarray) -> np.ndarray:
        """How far these forces move the points."""
        return dpbtrs(self.factor, forces.view(float), lower=1)[0].view(complex)

    def covariance(self, forms: np.ndarray) -> np.ndarray:
        """That of the values ``Re(conj(forms) @ points)``."""
        whitened = dtbtrs(self.factor, forms.view(float).T, uplo="L")[0]
        return whitened.T @ whitened


@njit(cache=True, fastmath=True)
def _accumulate(
    band: np.ndarray,
    right: np.ndarray,
    nodes: np.ndarray,
    factors: np.ndarray,
    weight: np.ndarray,
    force: np.ndarray,
    skew: np.ndarray,
) -> None:
    """Entry (i, j) of the matrix, for i >= j, is ``band[j, i - j]``; x and y alternate."""
    for m in range(nodes.shape[0]):
        for k in range(nodes.shape[1]):
            column = nodes[m, k]
            factor = factors[m, k].conjugate()
            right[column] += factor * force[m]
            plain, skewed = factor * weight[m], factor * skew[m]
            for n in range(nodes.shape[1]):
                offset = 2 * (nodes[m, n] - column)
                if offset >= 0:
                    a, b = plain * factors[m, n], skewed * factors[m, n].conjugate()
                    band[2 * column, offset] += a.real + b.real
                    band[2 * column, offset + 1] += b.imag - a.imag
                    band[2 * column + 1, offset] += a.real - b.real
                    if offset > 0:
                        band[2 * column + 1, offset - 1] += b.imag + a.imag
