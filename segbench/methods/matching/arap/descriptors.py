"""Matching two different objects: a mesh over the reference, drawn to patches of like description.

A description is a unit vector for each patch of a grid over the picture. Points are x + iy, in patches.
"""

from dataclasses import dataclass

import numpy as np

from segbench.methods.matching.arap.elasticity import Elasticity, Material
from segbench.methods.matching.arap.mesh import build_mesh
from segbench.methods.matching.pictures import pixel_grid, pulled

CANDIDATES = 64  #: the most similar patches, to which alone a patch may be drawn
CELL = 2.5  #: the side of the mesh's cells
STEPS = 8
RETURN = 2.0  #: a match counts half if the way back misses its start by this much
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
    """

    temperature: float
    rivalry: float
    reach: tuple[float, float]
    material: Material
    caution: float
    anchor: float = 0.0


class Likeness:
    """Each patch's candidates in the target, and the mesh that they draw."""

    def __init__(self, first: np.ndarray, second: np.ndarray, trust: Trust) -> None:
        self.trust = trust
        self.shapes = first.shape[:2], second.shape[:2]
        self.sources, goals = (
            pixel_grid(shape).view(np.complex64).ravel() + 0.5 + 0.5j for shape in self.shapes
        )
        similar = first.reshape(len(self.sources), -1) @ second.reshape(len(goals), -1).T
        returns = self.sources[similar.argmax(axis=0)]
        top = similar.max(axis=1)
        similar -= trust.rivalry * similar.max(axis=0)
        count = min(CANDIDATES, len(goals))
        nearest = np.argpartition(similar, -count, axis=1)[:, -count:]
        values = np.take_along_axis(similar, nearest, axis=1)
        best = similar.argmax(axis=1)
        self.candidates, self.best = goals[nearest], goals[best]
        self.odds = np.exp((values - values.max(axis=1, keepdims=True)) / trust.temperature)
        weight = top.clip(0) / (1 + (abs(returns[best] - self.sources) / RETURN) ** 2)
        self.weight = weight / max(weight.mean(), 1e-9)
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

    def fit(self, start: np.ndarray, stiffness: float = 1.0) -> tuple[float, np.ndarray]:
        """Expectation-maximisation from the nodes' places ``start``: the agreement, and their new places."""
        trust = self.trust
        zoom = float(start.std() / self.rest.std())  # the mesh is at rest at the start's scale
        side = zoom * CELL
        nodes, home = start / side, self.patches(start / side)
        for step, reach in enumerate(np.geomspace(*trust.reach, STEPS).tolist()):
            ends = self.patches(nodes)
            offsets = self.candidates - (ends * side).astype(np.complex64)[:, None]
            squares = offsets.real**2 + offsets.imag**2
            odds = self.odds * np.exp(-np.minimum(squares / np.float32(2 * zoom * reach**2), 30))
            total = odds.sum(axis=1) + 1e-30
            mean = (odds * offsets).sum(axis=1) / total
            spread = (odds * squares).sum(axis=1) / total - abs(mean) ** 2 + 2 * VAGUENESS
            skew = (odds * offsets**2).sum(axis=1) / total - mean**2
            found = odds.max(axis=1)
            found = self.weight * found / (found + OUTLIER)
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
        return float(found.mean()), nodes * side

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
