"""Cut-outs, and the painting of a procedural leaf: colour, veins, relief and blemishes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from segbench.datasets.leaves.pose import HEIGHT, WIDTH, rotation
from segbench.datasets.leaves.species import Species, enclosing_circle, grow

#: The diameter of the circle round every cut-out, and the side of the square that it is painted in.
DIAMETER, SIDE = 240, 256
_OVERSAMPLING, _SUBPIXEL_BITS = 3, 4
_BLEMISH_COLOURS = np.array([(74, 46, 26), (40, 30, 24), (126, 72, 34), (214, 200, 150)], np.float32)
_YELLOWED = np.array((200, 180, 70), np.float32)


@dataclass(frozen=True, eq=False)
class Cutout:
    """An object in the middle of a transparent picture: uint8 RGBA, its colours multiplied by its opacity."""

    species: str
    rgba: np.ndarray

    @classmethod
    def centred(cls, species: str, colour: np.ndarray, opacity: np.ndarray) -> "Cutout":
        """From a square of `SIDE` px: colours in 0..255, and opacity in 0..1."""
        square = np.dstack([colour.clip(0, 255), np.full_like(opacity, 255)]) * opacity[..., None]
        rows, columns = (HEIGHT - SIDE) // 2, (WIDTH - SIDE) // 2
        return cls(
            species, np.pad(square.round().astype(np.uint8), ((rows, rows), (columns, columns), (0, 0)))
        )

    @cached_property
    def mask(self) -> np.ndarray:
        return self.rgba[..., 3] > 127

    @cached_property
    def points(self) -> np.ndarray:
        """The (x, y) of about 2000 pixels, spread evenly over the object."""
        points = np.argwhere(self.mask)[:, ::-1]
        return points[:: max(1, len(points) // 2000)].astype(float)

    @cached_property
    def hull(self) -> np.ndarray:
        return cv2.convexHull(cv2.findNonZero(self.rgba[..., 3])).reshape(-1, 2).astype(float)

    @cached_property
    def core(self) -> np.ndarray:
        """The (x, y) of the pixel that lies deepest inside."""
        depth = cv2.distanceTransform(self.mask.view(np.uint8), cv2.DIST_L1, 3)
        return np.array(divmod(int(depth.argmax()), WIDTH)[::-1], float)


def paint(species: Species, rng: np.random.Generator) -> Cutout:
    """A new individual of the species, roughly upright."""
    blade = grow(species, rng)
    centre, diameter = enclosing_circle(np.vstack([blade.outline, blade.stalk]))
    linear = rotation(np.pi + rng.uniform(-0.5, 0.5)) * DIAMETER / diameter

    def place(lines: Iterable[np.ndarray]) -> list[np.ndarray]:
        return [(line - centre) @ linear.T + (SIDE - 1) / 2 for line in lines]

    opacity = _rasterise(place([blade.outline, blade.stalk]))
    main = np.maximum(
        _rasterise(place(blade.main_veins), 4),
        _rasterise(place([blade.main_veins[0], *(vein[:13] for vein in blade.main_veins)]), 7),
    )
    veins = np.maximum(main, 0.75 * _rasterise(place(blade.side_veins), 3))

    colour = _lamina(species, veins, rng)
    vein_colour = colour.mean(axis=(0, 1)) * 0.6 + (96, 96, 58) if rng.random() < 0.75 else colour * 0.5
    colour = _mix(colour, vein_colour, veins * rng.uniform(0.6, 0.9))
    colour = _blemish(colour, rng)
    rim = 1 - cv2.GaussianBlur(opacity, (0, 0), 1.5)
    return Cutout.centred(species.name, colour * (1 - 0.35 * rim)[..., None], opacity)


def smooth_noise(rng: np.random.Generator, grain: float, shape: tuple[int, int] = (SIDE, SIDE)) -> np.ndarray:
    """A random field of about unit variance whose features are ``grain`` px wide."""
    coarse = rng.standard_normal([round(side / grain) + 1 for side in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _rasterise(lines: list[np.ndarray], thickness: int = 0) -> np.ndarray:
    """The share of each pixel under filled polygons, or under polylines ``thickness`` samples wide."""
    canvas = np.zeros((SIDE * _OVERSAMPLING,) * 2, np.uint8)
    fixed = [(((line + 0.5) * _OVERSAMPLING - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32) for line in lines]
    if thickness:
        cv2.polylines(canvas, fixed, False, 255, thickness, shift=_SUBPIXEL_BITS)
    else:
        for polygon in fixed:
            cv2.fillPoly(canvas, [polygon], 255, shift=_SUBPIXEL_BITS)
    return cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def _mix(under: np.ndarray, over: np.ndarray, share: np.ndarray) -> np.ndarray:
    return under + (over.astype(np.float32) - under) * share[..., None]


def _lamina(species: Species, veins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The tissue: patchy colour, a net of small veins, and a surface that bulges between the large ones."""
    young, old = np.array(species.colours, np.float32)
    age = rng.uniform(-0.1, 0.9) + 0.2 * smooth_noise(rng, 70) + 0.1 * smooth_noise(rng, 16)
    colour = _mix(young, old, age.clip(0, 1))

    not_seed = (rng.random((SIDE, SIDE)) > 1 / rng.uniform(60, 130)).astype(np.uint8)
    _, cells = cv2.distanceTransformWithLabels(not_seed, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    net = (cells != np.roll(cells, 1, axis=0)) | (cells != np.roll(cells, 1, axis=1))
    relief = 2 * smooth_noise(rng, 36) - 3.5 * cv2.GaussianBlur(veins, (0, 0), 3)
    slope_y, slope_x = np.gradient(relief)
    sun = rng.uniform(0, 2 * np.pi)
    shade = 0.55 * (float(np.cos(sun)) * slope_x + float(np.sin(sun)) * slope_y)
    shade += 0.2 * cv2.GaussianBlur(net.astype(np.float32), (0, 0), 0.7)
    mottling = rng.uniform(0.04, 0.085)
    for grain, weight in ((14, 0.8), (6, 1.0), (2.5, 0.5)):
        shade += mottling * weight * smooth_noise(rng, grain)
    return colour * np.exp(shade - 0.04)[..., None]


def _blemish(colour: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ragged spots of two kinds, with yellowed haloes, and on some leaves the trail of a leaf miner."""
    around = np.linspace(0, 2 * np.pi, 10, endpoint=False)
    ring = np.column_stack([np.cos(around), np.sin(around)])
    for tint in rng.permutation(_BLEMISH_COLOURS)[:2]:
        centres = rng.uniform(0, SIDE, (rng.integers(25, 75), 2))
        radii = rng.lognormal(0.65, 0.45, (len(centres), 1, 1)) * rng.uniform(0.6, 1.3, (len(centres), 10, 1))
        spots = _rasterise(list(centres[:, None] + radii * ring))
        colour = _mix(colour, _YELLOWED, (1.1 * cv2.GaussianBlur(spots, (0, 0), 2.5)).clip(0, 0.6))
        colour = _mix(colour, tint, 0.85 * cv2.GaussianBlur(spots, (0, 0), 0.6))
    if rng.random() < 0.35:
        heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.55, 45))
        steps = 2.5 * np.column_stack([np.cos(heading), np.sin(heading)])
        trail = rng.uniform(0.35, 0.65, 2) * SIDE + np.cumsum(steps, axis=0)
        colour = _mix(colour, _BLEMISH_COLOURS[-1], 0.7 * _rasterise([trail], 5))
    return colour
