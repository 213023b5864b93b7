"""The scenes of ``leaves``, made with photographs of real leaves: Leafsnap's and PlantVillage's."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from segbench.datasets.base import Dataset, dataset, locate
from segbench.datasets.leaves.files import as_cutout, largest_region, off_plain_ground
from segbench.datasets.leaves.painting import Cutout
from segbench.datasets.leaves.sets import TierName, scenes_of
from segbench.datasets.leaves.stock import Stock
from segbench.errors import InputError
from segbench.formats.folders import files_under, root_with
from segbench.formats.images import IMAGE_SUFFIXES, as_rgb, read_image
from segbench.ranges import check_whole

#: PlantVillage's leaves lie on black, in JPEG. A pixel with a channel above this is leaf.
_BLACK = 20 / 255
#: A stalk is thinner than this share of the root of its leaf's area.
_STALK = 0.08


@dataset("segmentation")
def leafsnap(
    *, path: str = "", tier: TierName = "medium", templates: int = 30, cases: int = 4, seed: int = 0
) -> Dataset:
    """Leafsnap's studio photographs of tree leaves, cut out and laid into the scenes of leaves.

    path : a folder of photographs of single leaves on a plain ground, or of a folder for each species.
    templates : the most leaves to take. They are spread evenly over the files.
    tier, cases, seed : as for ``leaves``.
    """
    return _dataset(photographed("leafsnap", path, templates, seed), tier, cases)


@dataset("segmentation")
def plantvillage(
    *, path: str = "", tier: TierName = "medium", templates: int = 30, cases: int = 4, seed: int = 0
) -> Dataset:
    """PlantVillage's cut-out photographs of crop leaves, laid into the scenes of leaves.

    path : the folder that holds segmented, or one above it.
    templates : the most leaves to take. They are spread evenly over the files.
    tier, cases, seed : as for ``leaves``.
    """
    return _dataset(photographed("plantvillage", path, templates, seed), tier, cases)


def photographed(
    name: Literal["leafsnap", "plantvillage"], path: str = "", templates: int = 30, seed: int = 0
) -> Stock:
    """The test split's backgrounds, with at most so many of a set's leaves as the cut-outs."""
    check_whole("templates", templates, 1)
    root = locate(name, path)
    read: Callable[[Path], Cutout] = _read_blade
    if name == "plantvillage":
        root, read = root_with(root, "segmented") / "segmented", _read_segmented
    files = list(files_under(root, IMAGE_SUFFIXES))
    if not files:
        raise InputError(f"{root}: holds no pictures.")
    chosen = np.linspace(0, len(files), min(templates, len(files)), endpoint=False).astype(int)
    return Stock("test", seed).with_cutouts([files[index] for index in chosen], read)


def _dataset(stock: Stock, tier: str, cases: int) -> Dataset:
    note = "Real leaves in generated scenes. This is no published benchmark."
    return replace(scenes_of(stock, tier, len(stock.cutout_files), cases), note=note)


def _read_blade(file: Path) -> Cutout:
    """A leaf without its stalk, which is often as long as the blade and would halve its size in a scene."""
    image = as_rgb(read_image(file))
    leaf = off_plain_ground(image, file)
    width = 1 + 2 * round(_STALK * np.sqrt(leaf.sum()) / 2)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    blade = largest_region(cv2.morphologyEx(leaf.view(np.uint8), cv2.MORPH_OPEN, disc) > 0)
    # Opening has also blunted the teeth, which lie near what is left.
    near = cv2.dilate(blade.view(np.uint8), disc, iterations=3) > 0
    return as_cutout(image, largest_region(leaf & near), file)


def _read_segmented(file: Path) -> Cutout:
    image = as_rgb(read_image(file))
    return as_cutout(image, largest_region(image.max(axis=2) > _BLACK), file)
