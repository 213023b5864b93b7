"""Linear least squares over points of the plane, written as complex numbers x + iy."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.linalg.blas import dsbmv
from scipy.linalg.lapack import dpbsv


@dataclass(frozen=True)
class Stencil:
    """Linear forms of a few points each: row m is the sum of ``factors[m, k] * points[nodes[m, k]]``."""

    nodes: np.ndarray
    factors: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return np.einsum("mk,mk->m", self.factors, points[self.nodes])

    def __getitem__(self, rows: np.ndarray | slice) -> "Stencil":
        return Stencil(self.nodes[rows], self.factors[rows])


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
        return _solve(self.band, self.right.view(float)).view(complex)

    def solve_with(self, other: "System", modes: np.ndarray, weight: float) -> tuple[np.ndarray, np.ndarray]:
        """The y and ``modes @ a`` of least ``self(y) + other(y + modes @ a) + weight |a|^2``.

        The points y are eliminated first (a Schur complement), which keeps the band.
        """
        basis = np.concatenate([modes.T, 1j * modes.T]).copy().view(float)
        coupling = np.array([dsbmv(other.band.shape[1] - 1, 1, other.band.T, row, lower=1) for row in basis])
        right = (self.right + other.right).view(float)
        solved = _solve(self.band + other.band, np.vstack([right, coupling]).T)
        plain, response = solved[:, 0], solved[:, 1:]
        amounts = np.linalg.solve(
            coupling @ (basis.T - response) + weight * np.eye(len(basis)),
            basis @ other.right.view(float) - coupling @ plain,
        )
        return (plain - response @ amounts).view(complex), (amounts @ basis).view(complex)


def _solve(band: np.ndarray, right: np.ndarray) -> np.ndarray:
    _, solution, failed = dpbsv(band.T, right, lower=1, overwrite_ab=1)
    if failed:
        raise FloatingPointError("the mesh's normal equations are not positive definite")
    return solution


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
