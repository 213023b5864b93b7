"""What the scenes of one split and seed are made from: cut-outs, look-alikes and backgrounds."""

from collections.abc import Callable, Sequence
from copy import copy
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from segbench.caching import Cached
from segbench.datasets.leaves.backdrops import backdrop
from segbench.datasets.leaves.files import pictures_in, read_background, read_cutout
from segbench.datasets.leaves.painting import Cutout, paint
from segbench.datasets.leaves.pose import CENTRE, HEIGHT, WIDTH
from segbench.datasets.leaves.species import SPECIES
from segbench.datasets.photos import PHOTOS, photo, photo_names, tint
from segbench.errors import InputError, unknown
from segbench.ranges import check_whole

SPLITS = ("test", "dev", "train")
_BACKDROPS = 64
_LOOK_ALIKES = 3 * len(SPECIES)
_CLUTTER_SHARE, _CLUTTER_PATCHES = 0.25, 45
#: A threshold would find a leaf on these photographs.
_TOO_PLAIN = ("galaxies", "retina")
#: Each split's first template, and so its whole ``paper`` tier, lies on one of these.
_BUSIEST = ("china", "motorcycle")


class Stream(IntEnum):
    """The independent uses of randomness."""

    TEMPLATE, TEMPLATE_BACKGROUND, LOOK_ALIKE, SCENE, NOISE, BOX, BACKDROP = range(7)


class Background(NamedTuple):
    name: str
    pixels: np.ndarray


class Stock:
    """Procedural leaves and bundled photographs, or the pictures under ``cutouts`` and ``backgrounds``."""

    def __init__(self, split: str, seed: int, cutouts: str = "", backgrounds: str = "") -> None:
        check_whole("seed", seed, 0)
        if split not in SPLITS:
            raise unknown("split", split, SPLITS)
        if split == "train" and (cutouts or backgrounds):
            raise InputError(
                "dev and test share out all of a folder's pictures, so none is left for split=train. "
                "To train on pictures of your own, keep them in other folders and leave out the split."
            )
        self.split = split
        self._key = seed, SPLITS.index(split)
        self.cutout_files = pictures_in(cutouts, split) if cutouts else ()
        self.background_files = pictures_in(backgrounds, split) if backgrounds else ()
        self._names = [file.name for file in self.background_files] or _background_names(split)
        self._read_cutout = Cached(read_cutout, 128)
        self._read_background = Cached(read_background, 128)
        self._draw_background = Cached(self._new_backdrop, _BACKDROPS)
        self._paint = Cached(self._new_leaf, 128)

    def with_cutouts(self, files: Sequence[Path], read: Callable[[Path], Cutout]) -> "Stock":
        """The same backgrounds, with just these files as the cut-outs."""
        other = copy(self)
        other.cutout_files, other._read_cutout = tuple(files), Cached(read, 128)
        return other

    def rng(self, stream: Stream, *indices: int) -> np.random.Generator:
        return np.random.default_rng(
            np.random.SeedSequence(self._key[0], spawn_key=(self._key[1], stream, *indices))
        )

    def name(self, index: int) -> str:
        """The name of a template's group."""
        kind = self.cutout_files[index].stem if self.cutout_files else SPECIES[index % len(SPECIES)].name
        return f"{index:02d}-{kind}"

    def cutout(self, index: int) -> Cutout:
        if self.cutout_files:
            return self._read_cutout(self.cutout_files[index])
        return self._paint(Stream.TEMPLATE, index)

    def look_alike(self, index: int, rng: np.random.Generator) -> Cutout:
        """Any object but cut-out ``index`` itself. It may be of the same species."""
        if len(self.cutout_files) > 1:
            return self.cutout(
                (index + int(rng.integers(1, len(self.cutout_files)))) % len(self.cutout_files)
            )
        return self._paint(Stream.LOOK_ALIKE, int(rng.integers(_LOOK_ALIKES)))

    def template_background(self, index: int) -> Background:
        return self._crop(index % len(self._names), self.rng(Stream.TEMPLATE_BACKGROUND, index))

    def background(self, rng: np.random.Generator, unlike: str) -> Background:
        """A part of a photograph, or a clutter of parts. The photograph named ``unlike`` is kept out."""
        order = rng.permutation([index for index, name in enumerate(self._names) if name != unlike] or [0])
        if self.background_files or rng.random() > _CLUTTER_SHARE:
            return self._crop(order[0], rng)
        return Background("clutter", _collage([self._crop(index, rng).pixels for index in order[:4]], rng))

    def _new_leaf(self, stream: Stream, index: int) -> Cutout:
        return paint(SPECIES[index % len(SPECIES)], self.rng(stream, index))

    def _new_backdrop(self, index: int) -> np.ndarray:
        return backdrop(self.rng(Stream.BACKDROP, index))

    def _crop(self, index: int, rng: np.random.Generator) -> Background:
        """A random window of a photograph, perhaps mirrored, at the size of a scene."""
        name = self._names[index]
        bundled = not self.background_files and name in PHOTOS
        if self.background_files:
            pixels = self._read_background(self.background_files[index])
        else:
            pixels = photo(name) if bundled else self._draw_background(int(index))
        room = np.array(pixels.shape[1::-1]) - 1
        step = (room / (WIDTH, HEIGHT)).min().clip(max=1.3) * rng.uniform(0.7, 1)
        middle = room / 2 + rng.uniform(-1, 1, 2) * (room / 2 - step * CENTRE)
        steps = step * np.array([rng.choice((-1, 1)), 1])
        to_photo = np.column_stack([np.diag(steps), middle - steps * CENTRE])
        crop = cv2.warpAffine(
            pixels, to_photo, (WIDTH, HEIGHT), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )
        if bundled and not PHOTOS[name].colour:
            crop = cv2.transform(crop, np.diag(tint(rng)))
        return Background(name, crop)


def _background_names(split: str) -> list[str]:
    if split == "train":
        return [f"drawn-{index:02d}" for index in range(_BACKDROPS)]
    usable = [name for name in photo_names(split) if name not in _TOO_PLAIN]
    return sorted(usable, key=lambda name: name not in _BUSIEST)


def _collage(layers: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Overlapping shards of several pictures."""
    owner = np.zeros((HEIGHT, WIDTH), np.uint8)
    for patch in range(_CLUTTER_PATCHES):
        angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(4, 9)))
        corners = rng.uniform(15, 100, 2) * np.column_stack([np.cos(angles), np.sin(angles)])
        corners += rng.random(2) * (WIDTH, HEIGHT)
        cv2.fillPoly(owner, [corners.astype(np.int32)], patch % len(layers))
    collage = layers[0].copy()
    for index, layer in enumerate(layers[1:], 1):
        cv2.copyTo(layer, (owner == index).view(np.uint8), collage)
    return cv2.GaussianBlur(collage, (3, 3), 0.5)
