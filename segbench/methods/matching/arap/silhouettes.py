"""Matching two silhouettes: fit each model from a few starts, and keep the fit of most evidence.

Lengths are in cells of the reference's mesh. The target is centred, and scaled to the reference's area.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import attrgetter

import cv2
import numpy as np

from segbench.methods.matching.arap.bodies import Body, Jointed, Shape, Smooth
from segbench.methods.matching.arap.correspondence import Pulls, alignment, misfit, nearest, transport
from segbench.methods.matching.arap.elasticity import Material
from segbench.methods.matching.arap.mesh import build_mesh
from segbench.methods.matching.arap.outline import Outline, trace
from segbench.methods.matching.arap.posterior import Prior, infer
from segbench.tasks.base import Extras

CELLS = 7.4  #: per radius of gyration
SMALLEST_CELL = 1.5  #: in pixels
SPECK = 0.005  #: components below this share of the largest are left out, and move with what is nearest

SEARCH = Material(shear=1.2, scale=1.2, bend=6.0)
JOINTS = Material(shear=1.1, scale=2.1, bend=0.3, strain_limit=0.12, bend_limit=0.08)
SMOOTH_SEARCH, SMOOTH_WEIGHT = 0.5, 0.027
#: The distances between outlines beyond which each model takes a point for hidden or new.
JOINTED_TOLERANCE, SMOOTH_TOLERANCE = 0.13, 0.4
JUDGING_TOLERANCE = 0.2  #: at which fits are compared
CLOSE = 1.2, 2.2  #: outside these ratios of the smooth fit's energy to the jointed one's, the winner is plain
TURN_COST = 0.6  #: per radian, as a share of the energy: of two equal fits, the one that turns less wins
TURN_SURPRISE = 20.0  #: the same, as it counts against the evidence
LIMBS = Material(shear=1.1, scale=2.1, bend=0.8, strain_limit=0.07, bend_limit=0.04)
PRIORS = {
    "jointed": Prior((0.25, 0.06, 0.015, 0.005), linear=0.01, elastic=0.16, material=LIMBS, tolerance=0.25),
    "smooth": Prior((1.0, 0.4, 0.1, 0.02), linear=0.03, elastic=0.05, material=JOINTS, tolerance=0.3),
}
NOISE = 0.25  #: of an outline, in pixels over a stretch of one pixel
FINEST = 5.0  #: with more pixels to a cell, the mesh is a greater source of error than they are
ENERGY = attrgetter("energy")


@dataclass(frozen=True)
class Fit:
    """Where a model puts the nodes, and at what energy."""

    model: str
    nodes: np.ndarray
    energy: float


def match_silhouettes(
    reference: np.ndarray, target: np.ndarray, turns: np.ndarray, stiffness: float
) -> tuple[np.ndarray, Extras]:
    """The flow between two bool masks that are not empty. ``turns`` are the starts in radians, 0 first."""
    reference, target = _without_specks(reference), _without_specks(target)
    (centroid, radius, area), (centre, _, target_area) = _moments(reference), _moments(target)
    side = max(radius / CELLS, SMALLEST_CELL)
    target_side = side * np.sqrt(target_area / area)
    mesh = build_mesh(reference, side)
    goal = trace(target, target_side)
    problem = Problem(
        Shape(mesh, trace(reference, side), centroid),
        replace(goal, points=(goal.points - centre) / target_side),
        stiffness * np.clip(3 / side, 0.35, 1),  # finer pixels make the outlines more trustworthy
        NOISE * np.sqrt(stiffness / min(side, FINEST) ** 3),
    )
    fits = [fit for start in problem.starts(turns) for fit in problem.fits(start)]
    jointed, smooth = (min((fit for fit in fits if fit.model == model), key=ENERGY) for model in PRIORS)
    finalists = [jointed] if smooth.energy > CLOSE[1] * jointed.energy else [smooth]
    if CLOSE[0] * jointed.energy < smooth.energy <= CLOSE[1] * jointed.energy:
        finalists.append(jointed)
    best = min(map(problem.refine, finalists), key=ENERGY)
    extras = {"model": best.model, "energy": best.energy, "turn": np.degrees(problem.shape.turn(best.nodes))}
    return mesh.flow(best.nodes * target_side + centre), extras


@dataclass(frozen=True)
class Problem:
    """A shape, and the outline that it should take."""

    shape: Shape
    goal: Outline
    stiffness: float
    noise: float

    def starts(self, turns: np.ndarray) -> list[np.ndarray]:
        """A rough fit from the first turn, and up to two others that end elsewhere and do as well."""
        body = Jointed(self.shape, SEARCH)
        rough = [
            self._anneal(body, self.shape.rest * np.exp(1j * turn), transport, 5, (2.5, 1), (1, 0.5))
            for turn in turns
        ]
        scores = [self._score(nodes, body.energy(nodes), 0.5) for nodes in rough]
        kept = [rough[0]]
        for index in np.argsort(scores):
            new = all(abs(self.shape.turn(rough[index]) - self.shape.turn(nodes)) > 0.3 for nodes in kept)
            if new and scores[index] < 1.15 * scores[0]:
                kept.append(rough[index])
        return kept[:3]

    def fits(self, start: np.ndarray) -> Iterator[Fit]:
        """Each model's fits, after a search by transport and after one that keeps the outline in order."""
        turned = self.shape.rest * np.exp(1j * self.shape.turn(start))
        stiff, jointed = Jointed(self.shape, SEARCH), Jointed(self.shape, JOINTS)
        for nodes in (
            self._anneal(stiff, start, transport, 4, (1, 0.5), (0.5, 0.5)),
            self._anneal(stiff, turned, alignment, 7, (8, 1.2), (1, 0.5)),
        ):
            nodes = self._settle(jointed, nodes, JOINTED_TOLERANCE, 1)
            yield Fit("jointed", nodes, self._score(nodes, self.stiffness * jointed.energy(nodes)))

        firm, smooth = Smooth(self.shape, turned, SMOOTH_SEARCH), Smooth(self.shape, turned, SMOOTH_WEIGHT)
        for nodes in (
            self._anneal(firm, turned, transport, 10, (2.5, 0.5), (1, 0.1)),
            self._anneal(firm, turned, alignment, 7, (8, 1), (1, 0.1)),
        ):
            nodes = self._settle(smooth, nodes, SMOOTH_TOLERANCE, 5)
            yield Fit("smooth", nodes, self._score(nodes, self.stiffness * smooth.energy(nodes)))

    def refine(self, fit: Fit) -> Fit:
        """The fit under the prior that explains this pair best. Its energy is now its lack of evidence."""
        shape = self.shape
        posed = fit.nodes if fit.model == "jointed" else shape.rest * np.exp(1j * shape.turn(fit.nodes))
        surprise, nodes = infer(shape, self.goal, fit.nodes, posed, PRIORS[fit.model], self.noise)
        return Fit(fit.model, nodes, surprise + TURN_SURPRISE * abs(shape.turn(nodes)))

    def _settle(self, body: Body, nodes: np.ndarray, tolerance: float, at_first: float) -> np.ndarray:
        stiffnesses = at_first * self.stiffness, self.stiffness
        return self._anneal(body, nodes, nearest, 6, (2 * tolerance, tolerance), stiffnesses)

    def _anneal(
        self,
        body: Body,
        nodes: np.ndarray,
        pull: Callable[[Outline, Outline, float], Pulls],
        rounds: int,
        scales: tuple[float, float],
        stiffnesses: tuple[float, float],
    ) -> np.ndarray:
        """Alternate pulls and steps, while the pulls' scale and the stiffness go from first value to last."""
        for scale, stiffness in np.geomspace(
            [scales[0], stiffnesses[0]], [scales[1], stiffnesses[1]], rounds
        ):
            pulls = pull(self.shape.moved(nodes), self.goal, scale)
            nodes = self.shape.elasticity.unfolded(nodes, body.step(nodes, pulls, stiffness))
        return nodes

    def _score(self, nodes: np.ndarray, prior: float, tolerance: float = JUDGING_TOLERANCE) -> float:
        energy = misfit(self.shape.moved(nodes), self.goal, tolerance) + prior
        return energy * (1 + TURN_COST * abs(self.shape.turn(nodes)))


def _moments(mask: np.ndarray) -> tuple[complex, float, float]:
    """The centroid, the radius of gyration and the area."""
    m = cv2.moments(mask.astype(np.uint8))
    return complex(m["m10"], m["m01"]) / m["m00"], np.sqrt((m["mu20"] + m["mu02"]) / m["m00"]), m["m00"]


def _without_specks(mask: np.ndarray) -> np.ndarray:
    labels = cv2.connectedComponents(mask.astype(np.uint8))[1]
    areas = np.bincount(labels[mask])
    return mask & (areas >= SPECK * areas.max())[labels]
