"""Masks, however they were saved. One reading holds for a whole set: declared, or settled from its files."""

from typing import Any

import numpy as np
from PIL import Image

from segbench.formats.files import PathLike
from segbench.formats.images import save
from segbench.formats.masks.marks import MASK_SUFFIXES
from segbench.formats.masks.reading import MaskReading, Value, check_options
from segbench.formats.masks.settling import settle_masks

__all__ = [
    "MASK_SUFFIXES",
    "MaskReading",
    "Value",
    "check_options",
    "read_mask",
    "settle_masks",
    "write_mask",
]


def read_mask(path: PathLike, **options: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """Read a mask that belongs to no set, under the options of `settle_masks`.

    Returns it as bool (H, W), and where it is valid (None if it has no void pixels).
    """
    return settle_masks([[path]], **options).read(path)


def write_mask(path: PathLike, mask: np.ndarray, valid: np.ndarray | None = None) -> None:
    """Save a mask as 0 and 255, with 128 where it is not ``valid``."""
    stored = np.asarray(mask, bool) * np.uint8(255)
    if valid is not None:
        stored[~valid] = 128
    save(path, Image.fromarray(stored))
