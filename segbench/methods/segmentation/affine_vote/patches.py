"""Dense patch descriptors, and whether each lies nearer to the object's or to the background's."""

from dataclasses import dataclass

import cv2
import numpy as np

from segbench.methods.segmentation.affine_vote.neighbours import closest
from segbench.methods.segmentation.affine_vote.texture import blurred, gradient
from segbench.methods.segmentation.affine_vote.warping import pixel_grid
from segbench.methods.segmentation.scaling import map_points, resized

#: The side of a cell in pixels. A patch is 3 x 3 cells, and there is one round every cell.
CELL = 4
#: The most patches kept of the object, and of the background.
_LIMIT = 5000
_LAB_WEIGHTS = np.array([0.012, 0.03, 0.03], np.float32)


@dataclass(frozen=True)
class Patches:
    """Descriptors (..., D), with their centres (..., 2) and the zoom (...) at which each was taken."""

    descriptors: np.ndarray
    points: np.ndarray
    zooms: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Patches":
        return Patches(self.descriptors[chosen], self.points[chosen], self.zooms[chosen])

    def on(self, region: np.ndarray) -> "Patches":
        """The patches whose centres lie in a region of their picture; if none does, one that is near."""
        x, y = np.moveaxis(self.points.astype(int), -1, 0)
        chosen = region[y, x]
        if region.any() and not chosen.any():
            distances = np.abs(self.points - np.argwhere(region)[0, ::-1]).sum(axis=-1)
            chosen = distances == distances.min()
        return self[chosen]

    @staticmethod
    def join(parts: list["Patches"]) -> "Patches":
        """Lists of patches as one, thinned at random if it is long."""
        whole = Patches(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
        return whole[np.random.default_rng(0).permutation(len(whole.zooms))[:_LIMIT]]


def describe(image: np.ndarray, zoom: float = 1.0) -> Patches:
    """A grid of patches: each cell's mean colour and its histogram of eight gradient directions."""
    view = resized(image, zoom)
    lab = cv2.cvtColor(view.image, cv2.COLOR_RGB2Lab)
    colour = resized(lab, 1 / CELL)
    x, y = gradient(blurred(lab[..., 0], 0.6))
    slopes = cv2.merge([x, y, (x + y) * 0.707, (x - y) * 0.707])
    halves = [resized(blurred(np.maximum(sign * slopes, 0), 1.5), 1 / CELL).image for sign in (1, -1)]
    edges = np.dstack(halves)
    edges = np.sqrt(edges / (blurred(edges.sum(axis=2), 1.2)[..., None] + 3))
    tint = colour.image * _LAB_WEIGHTS
    cells = np.pad(np.dstack([edges, tint]), ((1, 1), (1, 1), (0, 0)), "edge")
    height, width = tint.shape[:2]
    parts = [cells[row : row + height, column : column + width] for row, column in np.ndindex(3, 3)]
    points = map_points(view.to_full @ colour.to_full, pixel_grid(tint.shape))
    return Patches(np.dstack([*parts, 1.5 * tint]), points, np.full((height, width), zoom))


def compare(grid: Patches, inside: Patches, outside: Patches) -> tuple[np.ndarray, np.ndarray]:
    """For each patch of a grid: log(distance to ``outside`` / distance to ``inside``), cut off at ±1, and
    the index of the nearest patch of ``inside``."""
    queries = grid.descriptors.reshape(-1, grid.descriptors.shape[2])
    nearest, near = closest(queries, inside.descriptors)
    _, far = closest(queries, outside.descriptors)
    ratio = np.log((far + 0.01) / (near + 0.01)).clip(-1, 1)
    return ratio.reshape(grid.zooms.shape), nearest.reshape(grid.zooms.shape)
