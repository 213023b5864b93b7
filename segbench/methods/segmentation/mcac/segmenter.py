"""Algorithm 1 from end to end, for one template."""

from dataclasses import dataclass
from time import perf_counter
from typing import Literal

import numpy as np

from segbench.methods.segmentation.edges import edge_indicator
from segbench.methods.segmentation.features import Features
from segbench.methods.segmentation.mcac.descent import descend
from segbench.methods.segmentation.mcac.energies import ChanVeseEnergy, Energy, GeodesicEnergy
from segbench.methods.segmentation.mcac.registration import (
    FEWEST_POINTS,
    Registration,
    one_per_place,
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
from segbench.tasks.base import Extras

#: How many contours of the evolution are reported, the first and the last among them.
_SNAPSHOTS = 6
#: The contour sees the picture this far round the object, as a share of the object's extent.
_SURROUND = 0.3


@dataclass(frozen=True)
class Segmenter:
    """A prepared template. Call it with a picture to get the mask and the extras; `mcac` builds one."""

    template: TemplateView
    features: Features
    shape: ShapeModel | None
    points: int
    stiffness: float
    fit: Literal["least-squares", "ransac"]
    normalise: bool
    energy: Literal["geodesic", "mean-geodesic", "chan-vese"]
    blur: float
    tolerance: float
    iterations: int
    support: int

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, Extras]:
        started = perf_counter()
        picture = picture_view(image, self.template)
        found = self._register(picture)
        extras: Extras = {"matching_seconds": perf_counter() - started}
        if isinstance(found, str):
            nothing = np.zeros(image.shape[:2], bool)
            unused = {"initial_mask": nothing, "initial_contour_seconds": 0.0, "active_contour_seconds": 0.0}
            return nothing, {"outcome": found, **extras, **unused}
        assert self.shape is not None
        started = perf_counter()
        extras["initial_mask"] = self.shape.mask(picture.to_full @ homogeneous(found.pose), image.shape)
        extras["initial_contour_seconds"] = perf_counter() - started
        started = perf_counter()
        poses, evolution = self._evolve(self.shape, image, picture, found)
        mask = self.shape.mask(poses[-1], image.shape)
        extras["active_contour_seconds"] = perf_counter() - started
        # A row of NaN parts the loops, as plotting libraries expect.
        outline = np.concatenate([np.vstack([loop, [np.nan, np.nan]]) for loop in self.shape.outline])[:-1]
        shown = poses[np.linspace(0, len(poses) - 1, _SNAPSHOTS).round().astype(int)]
        to_working = np.linalg.inv(self.template.to_full)
        ends = map_points(self.template.to_full, found.sources), map_points(picture.to_full, found.matched)
        return mask, {
            **evolution,
            **extras,
            "support": found.candidates.support(found.pose),
            "matches": np.hstack(ends).astype(np.float32),
            "fitted_pose": (picture.to_full @ homogeneous(found.fitted) @ to_working)[:2],
            "poses": (poses @ to_working)[:, :2],
            "contour_history": np.array([map_points(pose, outline) for pose in shown], np.float32),
        }

    def _register(self, picture: View) -> Registration | str:
        """The initial pose, or the reason why there is none."""
        if self.shape is None or len(one_per_place(self.features)) < FEWEST_POINTS:
            return "too few features in the template"
        if not self.shape.outline:
            return "empty shape model"
        scene = picture_features(picture.image)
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
        )
        return "no match" if found is None or found.candidates.support(found.pose) < self.support else found

    def _evolve(
        self, shape: ShapeModel, image: np.ndarray, picture: View, found: Registration
    ) -> tuple[np.ndarray, Extras]:
        """Solve Eq. 10. Returns each 3x3 pose on the way, into the full picture, and how the descent went."""
        start = picture.to_full @ homogeneous(found.pose)
        scale = min(1 / scale_of(start), max(picture.scale, 1))
        view = _close_up(image, map_points(start, np.concatenate(shape.outline)), scale)
        to_view = np.linalg.inv(view.to_full)
        matching = found.candidates.mapped(to_view @ picture.to_full).energy()
        pose = (to_view @ start)[:2]
        # E is negative, so the bound lies between the initial E and zero.
        tau = (1 - self.tolerance) * matching(pose)[0]
        energy = self._contour_energy(shape, view.image)
        descent = descend(energy, pose, shape.outline, constraint=matching, tau=tau, steps=self.iterations)
        return np.array([view.to_full @ homogeneous(pose) for pose in descent.poses]), {
            "outcome": descent.stop,
            "iterations": len(descent.poses) - 1,
            "projected_steps": descent.projected,
            "tau": tau,
            "matching_energy": matching(descent.poses[-1])[0],
            "contour_energies": descent.values,
        }

    def _contour_energy(self, shape: ShapeModel, image: np.ndarray) -> Energy:
        if self.energy == "chan-vese":
            return ChanVeseEnergy(shape.outline, image)
        g = edge_indicator(image, self.blur)
        return GeodesicEnergy(shape.outline, g, mean=self.energy == "mean-geodesic")


def _close_up(image: np.ndarray, contour: np.ndarray, scale: float) -> View:
    """The part of the picture round a contour, at ``scale``."""
    size = np.array(image.shape[1::-1])
    border = _SURROUND * np.ptp(contour, axis=0).max()
    left, top = np.clip(contour.min(axis=0) - border, 0, size - 1).astype(int)
    right, bottom = np.clip(contour.max(axis=0) + border + 1, 1, size).astype(int)
    view = resized(np.ascontiguousarray(image[top:bottom, left:right]), scale)
    return View(view.image, np.array([[1, 0, left], [0, 1, top], [0, 0, 1]]) @ view.to_full, image.shape[:2])
