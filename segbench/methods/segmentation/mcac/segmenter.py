"""Algorithm 1 from end to end, for one template."""

from dataclasses import dataclass
from time import process_time
from typing import Literal
from zlib import crc32

import numpy as np

from segbench.methods.segmentation.edges import edge_indicator
from segbench.methods.segmentation.features import Features
from segbench.methods.segmentation.mcac.descent import descend
from segbench.methods.segmentation.mcac.energies import ChanVeseEnergy, Energy, GeodesicEnergy
from segbench.methods.segmentation.mcac.registration import (
    FEWEST_POINTS,
    Candidates,
    Registration,
    picture_features,
    register,
    scale_of,
)
from segbench.methods.segmentation.mcac.shape import ShapeModel
from segbench.methods.segmentation.scaling import (
    TemplateView,
    View,
    homogeneous,
    map_points,
    picture_view,
    resized,
)
from segbench.metrics.segmentation import jaccard
from segbench.tasks.base import Extras

#: The contour sees the picture this far round the object, as a share of the object's extent.
_SURROUND = 0.3


@dataclass(frozen=True)
class Segmenter:
    """A prepared template. Call it with a picture to get the mask and the extras; `mcac` builds one."""

    template: TemplateView
    features: Features
    shape: ShapeModel
    points: int
    stiffness: float
    fit: Literal["least-squares", "ransac"]
    normalise: bool
    energy: Literal["geodesic", "mean-geodesic", "chan-vese"]
    blur: float
    tolerance: float
    iterations: int
    support: int
    distinctive: bool
    displace: float

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, Extras]:
        started = process_time()
        picture = picture_view(image, self.template)
        found = self._register(picture)
        matched = process_time()
        extras: Extras = {
            "sigma": self.shape.sigma,
            "shape_fit": jaccard(self.template.mask, self.shape.mask()),
            "matching_seconds": matched - started,
        }
        if isinstance(found, str):
            mask, outcome = no_mask(found, image)
            return mask, outcome | extras
        start = picture.to_full @ homogeneous(found.pose)
        if self.displace:
            # The picture chooses the direction, so that variants of the method start alike.
            rng = np.random.default_rng(crc32(image.tobytes()))
            start = start @ displacement(np.concatenate(self.shape.outline), self.displace, rng)
        extras["initial_mask"] = self.shape.mask(start, image.shape)
        initialised = process_time()
        poses, evolution = self._evolve(image, picture, start, found.candidates)
        mask = self.shape.mask(poses[-1], image.shape)
        extras["initial_contour_seconds"] = initialised - matched
        extras["active_contour_seconds"] = process_time() - initialised

        to_working = np.linalg.inv(self.template.to_full)
        ends = map_points(self.template.to_full, found.sources), map_points(picture.to_full, found.matched)
        return mask, {
            **evolution,
            **extras,
            "support": found.candidates.support(found.pose),
            "matches": np.hstack(ends).astype(np.float32),
            "fitted_pose": (picture.to_full @ homogeneous(found.fitted) @ to_working)[:2],
            "poses": (poses @ to_working)[:, :2],
            "contour_history": contour_history(self.shape.outline, poses),
        }

    def _register(self, picture: View) -> Registration | str:
        """The initial pose, or the reason why there is none."""
        scene = picture_features(picture.image, root=self.distinctive)
        if len(scene) < FEWEST_POINTS:
            return "too few features in the picture"
        found = register(
            self.features,
            scene,
            self.shape.outline,
            points=self.points,
            stiffness=self.stiffness,
            fit=self.fit,
            normalise=self.normalise,
            distinctive=self.distinctive,
        )
        return "no match" if found is None or found.candidates.support(found.pose) < self.support else found

    def _evolve(
        self, image: np.ndarray, picture: View, start: np.ndarray, candidates: Candidates
    ) -> tuple[np.ndarray, Extras]:
        """Solve Eq. 10. Returns each 3x3 pose on the way, into the full picture, and how the descent went."""
        outline = self.shape.outline
        scale = min(1 / scale_of(start), max(picture.scale, 1))
        view = _close_up(image, map_points(start, np.concatenate(outline)), scale)
        to_view = np.linalg.inv(view.to_full)
        matching = candidates.mapped(to_view @ picture.to_full).energy()
        pose = (to_view @ start)[:2]
        # E is negative, so the bound lies between the initial E and zero.
        tau = (1 - self.tolerance) * matching(pose)[0]
        energy = self._contour_energy(view.image)
        descent = descend(energy, pose, outline, constraint=matching, tau=tau, steps=self.iterations)
        return np.array([view.to_full @ homogeneous(pose) for pose in descent.poses]), {
            "outcome": descent.stop,
            "iterations": len(descent.poses) - 1,
            "projected_steps": descent.projected,
            "tau": tau,
            "matching_energy": matching(descent.poses[-1])[0],
            "contour_energies": descent.values,
        }

    def _contour_energy(self, image: np.ndarray) -> Energy:
        if self.energy == "chan-vese":
            return ChanVeseEnergy(self.shape.outline, image)
        g = edge_indicator(image, self.blur)
        return GeodesicEnergy(self.shape.outline, g, mean=self.energy == "mean-geodesic")


def no_mask(outcome: str, image: np.ndarray) -> tuple[np.ndarray, Extras]:
    """An empty mask, with the reason for it."""
    nothing = np.zeros(image.shape[:2], bool)
    times = {f"{stage}_seconds": 0.0 for stage in ("matching", "initial_contour", "active_contour")}
    return nothing, {"outcome": outcome, "initial_mask": nothing, **times}


def displacement(points: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A random 3x3 affine map that moves the points, r.m.s., by ``share`` of their r.m.s. radius."""
    centre = points.mean(axis=0)
    radius = np.sqrt(points.var(axis=0).sum())
    change = rng.standard_normal((2, 3)) * (1, 1, radius)
    change[:, 2] -= change[:, :2] @ centre
    size = np.sqrt(np.square(map_points(change, points)).sum(axis=1).mean())
    return homogeneous(np.eye(2, 3) + change * share * radius / size)


def contour_history(outline: list[np.ndarray], poses: np.ndarray) -> np.ndarray:
    """The outline at six poses from the first to the last, as (6, P, 2). A row of NaN parts its loops."""
    line = np.concatenate([np.vstack([loop, [np.nan, np.nan]]) for loop in outline])[:-1]
    shown = poses[np.linspace(0, len(poses) - 1, 6).round().astype(int)]
    return np.array([map_points(pose, line) for pose in shown], np.float32)


def _close_up(image: np.ndarray, contour: np.ndarray, scale: float) -> View:
    """The part of the picture round a contour, at ``scale``."""
    size = np.array(image.shape[1::-1])
    border = _SURROUND * np.ptp(contour, axis=0).max()
    left, top = np.clip(contour.min(axis=0) - border, 0, size - 1).astype(int)
    right, bottom = np.clip(contour.max(axis=0) + border + 1, 1, size).astype(int)
    view = resized(np.ascontiguousarray(image[top:bottom, left:right]), scale)
    return View(view.image, np.array([[1, 0, left], [0, 1, top], [0, 0, 1]]) @ view.to_full, image.shape[:2])
