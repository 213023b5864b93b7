"""Users' own cut-outs and backgrounds."""

from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from segbench.datasets.leaves.painting import DIAMETER, SIDE, Cutout
from segbench.datasets.leaves.pose import HEIGHT, WIDTH
from segbench.datasets.leaves.species import enclosing_circle
from segbench.errors import AmbiguousError, InputError
from segbench.formats.files import check_same_size
from segbench.formats.images import IMAGE_SUFFIXES, as_rgb, border, read_image, read_raster, to_image
from segbench.formats.masks import read_mask

_MASK_ENDING = "_mask"
#: How far a pixel's colour must be from a plain ground's to belong to the object.
_CONTRAST = 0.08
#: The least area and r.m.s. radius of an object at its working size.
_LEAST_AREA, _LEAST_SPREAD = 1000, 40


def pictures_in(place: str, split: str) -> tuple[Path, ...]:
    """The split's share of the pictures under a folder: in order of name, every third one is for ``dev``."""
    root = Path(place).expanduser()
    if not root.exists():
        raise InputError(f"{place}: no such file or folder.")
    found = (
        [root]
        if root.is_file()
        else [
            file
            for file in sorted(root.rglob("*"))
            if file.suffix.lower() in IMAGE_SUFFIXES
            and not file.stem.lower().endswith(_MASK_ENDING)
            and not any(part.startswith(".") for part in file.relative_to(root).parts)
        ]
    )
    if not found:
        raise InputError(f"{place}: holds no pictures.")
    if split == "dev" and len(found) < 3:
        raise InputError(
            f"{place}: the dev split takes every third picture, and there are only {len(found)}."
        )
    return tuple(file for index, file in enumerate(found) if (index % 3 == 2) == (split == "dev"))


def read_background(file: Path) -> np.ndarray:
    """A picture as uint8 RGB, no larger than scenes need."""
    image = as_rgb(read_image(file))
    scale = 1.6 * max(HEIGHT / image.shape[0], WIDTH / image.shape[1])
    if scale < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return (image * 255).round().astype(np.uint8)


def read_cutout(file: Path) -> Cutout:
    """An object given by ``NAME_mask``, else by transparency, else by a plain ground. Its folder names it."""
    raster = read_raster(file)
    image = as_rgb(to_image(raster, file))
    masks = [
        other
        for other in sorted(file.parent.iterdir())
        if other.stem.lower() == file.stem.lower() + _MASK_ENDING and other.suffix.lower() in IMAGE_SUFFIXES
    ]
    if masks:
        try:
            mask, _ = read_mask(masks[0])
        except AmbiguousError as error:
            raise error.without_options() from None
        check_same_size(masks[0], mask.shape, file, image.shape)
    else:
        mask = off_plain_ground(image, file) if raster.alpha is None else raster.alpha > 127
    return as_cutout(image, mask, file)


def as_cutout(image: np.ndarray, mask: np.ndarray, file: Path) -> Cutout:
    """The masked part of the RGB picture that was read from ``file``, at the size of a leaf."""
    if not mask.any():
        raise InputError(f"{file}: shows no object.")

    _, diameter = enclosing_circle(cv2.findNonZero(mask.view(np.uint8)).reshape(-1, 2))
    layers = np.dstack([image * mask[..., None], mask.astype(np.float32)])
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    scale = DIAMETER / (diameter + 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    layers = layers[top : top + height, left : left + width]
    layers = cv2.resize(layers, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    layers = np.pad(layers, [*(((SIDE - side) // 2, (SIDE - side + 1) // 2) for side in size[::-1]), (0, 0)])
    opacity = layers[..., 3].clip(0, 1)
    colour = 255 * layers[..., :3] / np.maximum(opacity, 1e-6)[..., None]
    cutout = Cutout.centred(file.resolve().parent.name, colour, opacity)
    if cutout.mask.sum() < _LEAST_AREA or cutout.points.var(axis=0).sum() < _LEAST_SPREAD**2:
        raise InputError(f"{file}: the object is too thin, or has stray specks far from it.")
    return cutout


def off_plain_ground(image: np.ndarray, file: Path) -> np.ndarray:
    """The largest region whose colour differs from the border's, which leaves out scale bars and dust."""
    differs = np.abs(image - np.median(border(image), axis=0)).max(axis=2) > _CONTRAST
    if border(differs).mean() > 0.1:
        raise InputError(
            f"{file}: the object cannot be told from its background. Make the background transparent or "
            f"plain, or put a mask beside it as {file.stem}{_MASK_ENDING}.png."
        )
    return largest_region(differs)


def largest_region(mask: np.ndarray) -> np.ndarray:
    """A mask's largest connected part, with its holes filled."""
    count, regions, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    if count == 1:
        return mask
    return binary_fill_holes(regions == 1 + statistics[1:, cv2.CC_STAT_AREA].argmax())
