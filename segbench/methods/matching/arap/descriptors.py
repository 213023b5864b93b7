"""Matching two different objects: a mesh over the reference, drawn to patches of like description.

A description is a unit vector for each patch of a grid over the picture. Points are x + iy, in patches.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from segbench.methods.matching.arap.elasticity import Elasticity, Material
from segbench.methods.matching.arap.mesh import build_mesh
from segbench.methods.matching.pictures import pixel_grid, pulled

CANDIDATES = 64  #: the most similar patches, to which alone a patch may be drawn
CELL = 2.5  #: the side of the mesh's cells
STEPS = 8
RETURN = 2.0  #: a match counts half if the way back misses its start by this much
SALIENCE = 0.25  #: a match counts by this power of how much each of its two patches stands out
OUTLIER = 0.05  #: the odds of having no counterpart, beside 1 for the best patch at no distance
VAGUENESS = 0.3  #: the variance of even a certain match
DRAWS, AGREEMENT = 400, 3.0  #: the pairs of matches that propose a pose, and how near a match agrees with it


@dataclass(frozen=True)
class Trust:
    """How far a kind of description is believed.

    Attributes
    ----------
    temperature : a patch that is this much less similar is e times less likely.
    rivalry : the share of a target patch's best similarity that is taken off all of its similarities.
    reach : how far from its present place a patch looks, in the first step and in the last.
    material : what deforming costs in the last step.
    caution : how many times stiffer the mesh is in the first.
    anchor : the pull of each patch towards its start.
    mutual : the target's patches also draw their candidates in the reference, so that none is left bare.
    """

    temperature: float
    rivalry: float
    reach: tuple[float, float]
    material: Material
    caution: float
    anchor: float = 0.0
    mutual: bool = False


@dataclass(frozen=True)
class Candidates:
    """For each patch of one picture: its most similar patches in the other, their odds, and the best.

    ``weight`` averages 1, and is low where the best is unlike the patch, or does not lead back to it.
    """

    index: np.ndarray
    odds: np.ndarray
    best: np.ndarray
    weight: np.ndarray

    @classmethod
    def among(
        cls, similar: np.ndarray, places: np.ndarray, trust: Trust, own: np.ndarray, other: np.ndarray
    ) -> "Candidates":
        """From the similarities of the patches at ``places``, one to a row, and both pictures' salience."""
        returns, top = places[similar.argmax(axis=0)], similar.max(axis=1)
        similar = np.subtract(similar, trust.rivalry * similar.max(axis=0), order="C")
        count = min(CANDIDATES, similar.shape[1])
        index = np.argpartition(similar, -count, axis=1)[:, -count:].copy()
        values, best = np.take_along_axis(similar, index, axis=1), similar.argmax(axis=1)
        odds = np.exp((values - values.max(axis=1, keepdims=True)) / trust.temperature)
        weight = (
            top.clip(0) * (own * other[best]) ** SALIENCE / (1 + (abs(returns[best] - places) / RETURN) ** 2)
        )
        return cls(index, odds, best, weight / max(weight.mean(), 1e-9))


@dataclass(frozen=True)
class Fit:
    """The places of the mesh's nodes in the target, and how well each patch is matched there."""

    places: np.ndarray
    agreement: np.ndarray


class Likeness:
    """Each patch's candidates in the target, and the mesh that they draw."""

    def __init__(
        self,
        first: np.ndarray,
        second: np.ndarray,
        trust: Trust,
        salience: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        self.trust = trust
        self.shapes = first.shape[:2], second.shape[:2]
        self.sources, self.goals = (
            pixel_grid(shape).view(np.complex64).ravel() + 0.5 + 0.5j for shape in self.shapes
        )
        similar = first.reshape(len(self.sources), -1) @ second.reshape(len(self.goals), -1).T
        own, other = map(np.ravel, salience or map(np.ones, self.shapes))
        self.sides = [Candidates.among(similar, self.sources, trust, own, other)]
        if trust.mutual:
            self.sides.append(Candidates.among(similar.T, self.goals, trust, other, own))
        self.best, self.weight = self.goals[self.sides[0].best], self.sides[0].weight
        self.mesh = build_mesh(np.ones(self.shapes[0], bool), CELL)
        self.elasticity = Elasticity(self.mesh)
        self.patches = self.mesh.at(self.sources - 0.5 - 0.5j)
        self.rest = self.mesh.rest * CELL

    def poses(self, count: int, max_turn: float) -> list[np.ndarray]:
        """The nodes' places under the distinct similarity maps that most of the best matches agree with."""
        rng = np.random.default_rng(0)
        share = self.weight + 1e-9
        a, b = rng.choice(len(share), (2, DRAWS), p=share / share.sum())
        factors = (self.best[a] - self.best[b]) / (self.sources[a] - self.sources[b] + 1e-6)
        plausible = (abs(np.angle(factors)) <= max_turn) & (abs(factors) > 0.25) & (abs(factors) < 4)
        factors = np.where(plausible, factors, 1)[:, None]
        shifts = self.best[a, None] - factors * self.sources[a, None]
        agree = np.exp(
            -(abs(factors * self.sources + shifts - self.best) ** 2) / (2 * AGREEMENT**2 * abs(factors))
        )
        poses, left = [], self.weight
        for _ in range(count):
            winner = np.argmax(agree @ left)
            poses.append(factors[winner] * self.rest + shifts[winner])
            left = left * (1 - agree[winner])
        return poses

    def fit(self, start: np.ndarray, stiffness: float = 1.0) -> Fit:
        """Expectation-maximisation from the nodes' places ``start``."""
        trust = self.trust
        zoom = float(start.std() / self.rest.std())  # the mesh is at rest at the start's scale
        side = zoom * CELL
        nodes, home = start / side, self.patches(start / side)
        for step, reach in enumerate(np.geomspace(*trust.reach, STEPS).tolist()):
            ends = self.patches(nodes)
            moments = sum(
                _moments(ends * side, self.goals, each.index, each.odds, each.weight, zoom * reach**2, back)
                for back, each in enumerate(self.sides)
            )
            found, mean, squares, skew = np.transpose(moments)
            found = found.real + 1e-30
            mean = mean / found
            spread, skew = squares.real / found - abs(mean) ** 2 + 2 * VAGUENESS, skew / found - mean**2
            # The inverse of the candidates' covariance: a patch on an edge may slide along it.
            scale = found / (spread**2 - abs(skew) ** 2)
            plain, skew, goal = scale * spread, -scale * skew, ends + mean / side
            system = self.elasticity.linearise(
                nodes, trust.material, stiffness * trust.caution ** (1 - step / (STEPS - 1))
            )
            system.add(
                self.patches,
                plain + trust.anchor,
                plain * goal + skew * goal.conj() + trust.anchor * home,
                skew,
            )
            nodes = system.solve()
        return Fit(nodes * side, found.reshape(self.shapes[0]))

    def merit(self, fit: Fit) -> float:
        """The patches' agreement, discounted by shear. Folding, which fakes a mirror image, earns nothing."""
        p, q = abs(self.elasticity.p(fit.places)), abs(self.elasticity.q(fit.places))
        return float((fit.agreement * (1 - q / (p + 1e-9)).clip(0)[self.mesh.owner]).sum())

    def flow(self, places: np.ndarray, shape: tuple[int, ...], target_shape: tuple[int, ...]) -> np.ndarray:
        """The flow in pixels that takes the nodes to ``places``, between pictures of these shapes."""
        own, other = (
            np.divide(picture[1::-1], grid[::-1], dtype=np.float32)
            for picture, grid in zip((shape, target_shape), self.shapes, strict=True)
        )
        lattice = np.zeros(
            (int(self.mesh.rest.imag.max()) + 1, int(self.mesh.rest.real.max()) + 1, 2), np.float32
        )
        lattice[self.mesh.rest.imag.astype(int), self.mesh.rest.real.astype(int)] = (
            np.column_stack([places.real, places.imag]) * other
            - np.column_stack([self.rest.real, self.rest.imag]) * own
        )
        return pulled(lattice, (pixel_grid(shape) + 0.5) / (own * np.float32(CELL)))


@njit(cache=True, fastmath=True)
def _moments(
    ends: np.ndarray,
    goals: np.ndarray,
    index: np.ndarray,
    odds: np.ndarray,
    weight: np.ndarray,
    variance: float,
    back: int,
) -> np.ndarray:
    """For each end, the sums of 1, d, |d|^2 and d^2 over its offsets d to goals, weighted by belief.

    A row of ``index`` holds an end's candidates among the goals or, if ``back``, a goal's among the ends.
    """
    moments, near = np.zeros((len(ends), 4), np.complex128), np.zeros(index.shape[1])
    for row in range(len(index)):
        for k, other in enumerate(index[row]):
            d = goals[row] - ends[other] if back else goals[other] - ends[row]
            near[k] = odds[row, k] * np.exp(-min((d.real**2 + d.imag**2) / (2 * variance), 30))
        top = near.max()
        belief = weight[row] * top / (top + OUTLIER) / (near.sum() + 1e-30)
        for k, other in enumerate(index[row]):
            if near[k] > 1e-4 * top:
                end, goal = (other, row) if back else (row, other)
                d, share = goals[goal] - ends[end], belief * near[k]
                moments[end, 0] += share
                moments[end, 1] += share * d
                moments[end, 2] += share * (d.real**2 + d.imag**2)
                moments[end, 3] += share * d * d
    return moments
