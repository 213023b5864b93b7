"""Matching two photographs: a mesh over the whole reference, fitted to the colours from coarse to fine.

A fit is passed between levels as a `Placement`. Its unit is the reference's long side, from its top left.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from segbench.methods.matching.arap.elasticity import Elasticity, Material, cauchy_loss, cauchy_weight
from segbench.methods.matching.arap.features import feature_matches
from segbench.methods.matching.arap.mesh import Mesh, build_mesh
from segbench.methods.matching.arap.system import System
from segbench.methods.matching.pictures import pixel_grid, resize

#: Each level's long side in pixels, its cells along that side, and its Gauss-Newton steps.
#: The return to 48 px frees regions that the coarser meshes left on the wrong texture.
LEVELS = [(24, 4, 10), (48, 8, 20), (96, 14, 30), (48, 14, 20), (96, 20, 30), (192, 24, 6)]
MATERIAL = Material(shear=0.05, scale=0.05, bend=1.0)
DATA = 1.6  #: the weight of the colours in each cell
BLUR = 0.5  #: in pixels of each level
LEAST_NOISE = 0.004  #: about a grey level
OUTLIER = 1.7  #: in medians of the colour differences
REGION, REGION_OUTLIER = 2.0, 2.0  #: the radius in pixels, and the like limit, for a region that fits badly
HASTE = 1.8  #: lengthens all but a level's last steps, which noise in the slopes makes too short


@dataclass(frozen=True)
class Placement:
    """The places of a mesh's nodes in the target, in cells. The mesh's picture is ``size`` pixels long."""

    mesh: Mesh
    nodes: np.ndarray
    size: int

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.mesh.at(points * self.size - 0.5 - 0.5j)(self.nodes) * self.mesh.side / self.size


class Level:
    """Both pictures at one resolution, and a mesh over the reference."""

    def __init__(self, reference: np.ndarray, target: np.ndarray, size: int, cells: int, steps: int) -> None:
        self.size, self.steps = size, steps
        long_side = max(reference.shape[:2])
        first, second = (_shrunk(image, size / long_side) for image in (reference, target))
        self.mesh = build_mesh(np.ones(first.shape[:2], bool), size / cells)
        self.elasticity = Elasticity(self.mesh)
        self.shape = first.shape[:2]
        self.pixels = self.mesh.at(pixel_grid(self.shape).view(np.complex64).ravel())
        self.colours = first.reshape(-1, first.shape[2])
        slopes = [
            cv2.Sobel(second, -1, *axis, ksize=1, scale=0.5 * self.mesh.side) for axis in ((1, 0), (0, 1))
        ]
        self.target = [second, *slopes]
        self.rest = self.mesh.rest * self.mesh.side / size

    def fit(self, ends: np.ndarray, stiffness: float) -> Placement:
        """Gauss-Newton steps from the nodes' places ``ends``.

        Three steps in ten let go of regions that fit badly, so that their neighbours draw them out of a
        false match. At the coarsest level, where the search begins, none do.
        """
        nodes = ends * self.size / self.mesh.side
        for step in range(self.steps):
            haste = HASTE if step < self.steps - 3 else 1
            system = self.elasticity.linearise(nodes, MATERIAL, stiffness)
            self._add_colours(system, nodes, haste, release=step % 10 < 3 and self.size > LEVELS[0][0])
            nodes = system.solve()
        return Placement(self.mesh, nodes, self.size)

    def mismatch(self, placement: Placement) -> float:
        """A robust mean of the colours' differences. A pixel that leaves the target matches poorly."""
        residuals, _, _, seen = self._compare(self.pixels(placement.nodes))
        contrast = max(float(self.colours.std(axis=0).mean()), LEAST_NOISE)
        squares = np.where(seen, (residuals**2).mean(axis=1) / contrast**2, 0.2**2)
        return float(cauchy_loss(squares, 0.1).mean())

    def _compare(self, ends: np.ndarray) -> tuple[np.ndarray, ...]:
        """At the pixels' ends: the target less the reference, its two slopes, and which lie within it."""
        where = (ends * self.mesh.side - 0.5 - 0.5j).astype(np.complex64)
        height, width = self.target[0].shape[:2]
        seen = (
            (where.real > -0.5)
            & (where.real < width - 0.5)
            & (where.imag > -0.5)
            & (where.imag < height - 0.5)
        )
        grid = where.view(np.float32).reshape(*self.shape, 2)
        colours, across, down = (
            cv2.remap(image, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).reshape(
                len(ends), -1
            )
            for image in self.target
        )
        residuals = colours - self.colours
        if np.count_nonzero(seen) > 16:
            residuals -= np.median(residuals[seen][:: 1 + len(ends) // 1000], axis=0)  # a change of exposure
        return residuals, across, down, seen

    def _add_colours(self, system: System, nodes: np.ndarray, haste: float, release: bool) -> None:
        """Add the linearised colour differences, in units of their own robust spread."""
        ends = self.pixels(nodes)
        residuals, across, down, seen = self._compare(ends)
        if not seen.any():
            return
        squares = _dot(residuals, residuals)
        variance = float(np.median(squares[seen])) + LEAST_NOISE**2
        weight = seen * cauchy_weight(squares / variance, OUTLIER) * (DATA / variance / self.mesh.side**2)
        if release:
            total, share = (
                cv2.GaussianBlur(part.astype(np.float32).reshape(self.shape), (0, 0), REGION).ravel()
                for part in (squares * seen, seen)
            )
            weight *= cauchy_weight(total / (share + 1e-6) / variance, REGION_OUTLIER)
        xx, yy, xy = _dot(across, across), _dot(down, down), _dot(across, down)
        plain, skew = weight * (xx + yy) / 2, weight * ((xx - yy) / 2 + 1j * xy)
        slope = haste * weight * (_dot(across, residuals) + 1j * _dot(down, residuals))
        system.add(self.pixels, plain, plain * ends + skew * ends.conj() - slope, skew)


def match_photographs(
    reference: np.ndarray, target: np.ndarray, turns: np.ndarray, stiffness: float
) -> np.ndarray:
    """The smooth flow between two pictures (H, W, C) of about one scale, from starts at these radians."""
    long_side = max(reference.shape[:2])
    top, second, *finer = (Level(reference, target, *level) for level in LEVELS)
    centre, target_centre = (complex(*image.shape[1::-1]) / (2 * long_side) for image in (reference, target))
    starts = [(top.rest - centre) * np.exp(1j * turn) + target_centre for turn in turns]
    if centre != target_centre:
        starts.append(top.rest)
    rough = sorted((top.fit(start, stiffness) for start in starts), key=top.mismatch)
    starts = [placement(second.rest) for placement in rough[:2]]
    starts += _from_features(second, *feature_matches(reference, target))
    placement = min((second.fit(start, stiffness) for start in starts), key=second.mismatch)
    for level in finer:
        placement = level.fit(placement(level.rest), stiffness)
    moves = placement.mesh.render((placement.nodes - placement.mesh.rest) * placement.mesh.side)
    zoom = long_side / placement.size
    return zoom * _resampled(moves[..., None].view(np.float32), zoom, reference.shape)


def _from_features(level: Level, sources: np.ndarray, ends: np.ndarray) -> list[np.ndarray]:
    """The nodes' places under a robust fit to matched features, if enough of them agree."""
    if len(sources) < 6:
        return []
    pairs = (points.astype(np.complex64)[:, None].view(np.float32) for points in (sources, ends))
    similarity, agree = cv2.estimateAffinePartial2D(*pairs, ransacReprojThreshold=0.06)
    if similarity is None or agree.sum() < 5:
        return []
    cells = level.size / level.mesh.side
    nodes = cells * (level.rest * complex(*similarity[:, 0]) + complex(*similarity[:, 2]))
    stencil = level.mesh.at(sources * level.size - 0.5 - 0.5j)
    for tolerance in np.geomspace(0.8, 0.15, 8):
        weight = cauchy_weight(abs(stencil(nodes) - cells * ends) ** 2, tolerance) ** 2
        system = level.elasticity.linearise(nodes, MATERIAL)
        system.add(stencil, weight, weight * cells * ends)
        nodes = system.solve()
    return [nodes / cells]


def _shrunk(image: np.ndarray, zoom: float) -> np.ndarray:
    """The picture at a zoom, a little blurred."""
    shape = tuple(max(2, round(zoom * length)) for length in image.shape[:2])
    while zoom < 0.5 and min(image.shape[:2]) > 1:
        height, width = image.shape[0] // 2, image.shape[1] // 2
        image, zoom = resize(image[: 2 * height, : 2 * width], (height, width)), 2 * zoom
    blurred = cv2.GaussianBlur(image, (0, 0), BLUR / zoom)
    return np.atleast_3d(_resampled(blurred, zoom, shape))


def _resampled(image: np.ndarray, zoom: float, shape: tuple[int, ...]) -> np.ndarray:
    """The picture at exactly this zoom about its corner, which resizing to whole pixels would not give."""
    matrix = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2]])
    return cv2.warpAffine(image, matrix, shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("nc,nc->n", first, second)
