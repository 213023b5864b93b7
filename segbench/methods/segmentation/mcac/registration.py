"""The initial feasible pose (the first part of Algorithm 1): matches, an affine fit, then descent of E."""

from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from segbench.methods.depth import depth_in
from segbench.methods.segmentation.features import Features, descriptor_distances, grey_bytes, nearest, sift
from segbench.methods.segmentation.mcac.descent import descend
from segbench.methods.segmentation.mcac.energies import MatchingEnergy
from segbench.methods.segmentation.mcac.locally_affine import match_locally_affine
from segbench.methods.segmentation.scaling import map_points

#: Three points always fit an affine map, so they show nothing.
FEWEST_POINTS = 4
#: The threshold of the SIFT detector.
CONTRAST = 0.02
#: Template features lie this many pixels inside the mask.
MARGIN = 5
#: The most features kept of the template and of the picture, and candidates of each template feature in E.
MOST_POINTS, MOST_TARGETS, CANDIDATES = 400, 2000, 10
#: c_ij is the distance between unit descriptors in units of this.
COST_SCALE = 0.2
#: The widths of the Dirac delta, in pixels, with which E is descended in turn. Eq. 10 has the last.
EPSILONS = (12.0, 4.0)


@dataclass(frozen=True)
class Candidates:
    """The data of E: see `MatchingEnergy`. Each point's candidates are sorted, the best first."""

    points: np.ndarray
    targets: np.ndarray
    affinities: np.ndarray
    epsilon: float
    normalise: bool

    def energy(self) -> MatchingEnergy:
        return MatchingEnergy(
            self.points, self.targets, self.affinities, self.epsilon, normalise=self.normalise
        )

    def mapped(self, affine: np.ndarray) -> "Candidates":
        """The same energy in a rescaled and shifted picture."""
        return replace(
            self, targets=map_points(affine, self.targets), epsilon=self.epsilon * scale_of(affine)
        )

    def support(self, pose: np.ndarray) -> int:
        """How many distinct features of the picture lie where the pose puts a point that likes them best."""
        best = self.targets[:, 0]
        agree = np.linalg.norm(map_points(pose, self.points) - best, axis=1) < self.epsilon
        return len(np.unique(best[agree], axis=0))


@dataclass(frozen=True)
class Registration:
    """The programme's matches, the pose fitted to them, and the pose that then minimises E."""

    sources: np.ndarray
    matched: np.ndarray
    fitted: np.ndarray
    pose: np.ndarray
    candidates: Candidates


def scale_of(affine: np.ndarray) -> float:
    """The root of the factor by which an affine map multiplies areas."""
    return float(np.sqrt(abs(np.linalg.det(affine[:2, :2]))))


def interior_features(template: np.ndarray, mask: np.ndarray, *, root: bool = True) -> Features:
    """SIFT features far enough inside the mask to depend little on the background (section 5)."""
    depth = depth_in(mask)
    return picture_features(template, depth > min(MARGIN, depth.max() / 3), root=root)[:MOST_POINTS]


def picture_features(image: np.ndarray, mask: np.ndarray | None = None, *, root: bool = True) -> Features:
    return sift(grey_bytes(image), mask, contrast=CONTRAST, root=root)


def one_per_place(points: np.ndarray) -> np.ndarray:
    """The index of the first point at each place: SIFT repeats a point for each of its orientations."""
    return np.sort(np.unique(points, axis=0, return_index=True)[1])


def register(
    template: Features,
    scene: Features,
    outline: list[np.ndarray],
    *,
    points: int,
    stiffness: float,
    fit: Literal["least-squares", "ransac"],
    normalise: bool,
    distinctive: bool,
) -> Registration | None:
    """Find the template's features among the scene's. None if the matches give no proper affine map."""
    if len(scene) > MOST_TARGETS:
        likeness = nearest(scene.descriptors, template.descriptors)[1][:, 0]
        scene = scene[np.argsort(likeness, kind="stable")[:MOST_TARGETS]]
    # The programme has no notion of an outlier, so it gets the points whose best match stands out most.
    cheapest, distances = nearest(template.descriptors, scene.descriptors, CANDIDATES)
    doubt = distances[:, 0] / (distances[:, 1] + 1e-6)
    order = np.argsort(doubt if distinctive else -template.strengths, kind="stable")
    order = order[one_per_place(template.points[order])]
    template, cheapest, distances = template[order], cheapest[order], distances[order]
    costs = descriptor_distances(template.descriptors[:points], scene.descriptors).astype(float)
    sources = template.points[:points]
    matched = scene.points[match_locally_affine(sources, scene.points, costs, stiffness=stiffness)]
    fitted = _fit_affine(sources, matched, fit)
    if fitted is None or np.linalg.det(fitted[:, :2]) < 1e-4:
        return None
    affinities = np.exp(-distances.astype(float) / COST_SCALE)
    pose = fitted
    for epsilon in np.multiply(EPSILONS, max(scale_of(fitted), 1)):
        candidates = Candidates(template.points, scene.points[cheapest], affinities, epsilon, normalise)
        pose = descend(candidates.energy(), pose, outline).poses[-1]
    return Registration(sources, matched, fitted, pose, candidates)


def _fit_affine(sources: np.ndarray, matched: np.ndarray, fit: str) -> np.ndarray | None:
    if fit == "ransac":
        return cv2.estimateAffine2D(sources, matched, ransacReprojThreshold=3)[0]
    return np.linalg.lstsq(np.column_stack([sources, np.ones(len(sources))]), matched)[0].T
