"""From the arrays or files that users hand over in Python to the arrays that methods get. Always copies."""

import os
from typing import Any

import numpy as np

from segbench.errors import AmbiguousError, InputError
from segbench.formats.images import read_image
from segbench.formats.masks import read_mask
from segbench.formats.tensors import to_numpy


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def numbers(value: Any, what: str) -> np.ndarray:
    """The value as a numeric array that is not empty."""
    try:
        array = np.asarray(to_numpy(value))
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"{what} must be one array; its parts differ in shape or type.") from None
    if array.dtype.kind not in "biuf" or not array.size:
        found = f"{array.dtype} of shape {array.shape}" if array.ndim else type(value).__name__
        raise InputError(f"{what} must be an array of numbers, not {found}.")
    return array


def intensities(value: Any, what: str) -> np.ndarray:
    """float32 in [0, 1], from uint8, uint16, bool, or numbers in that range."""
    array = numbers(value, what)
    scaled = array.astype(np.float32, order="C")
    if array.dtype in (np.uint8, np.uint16) and array.max() > 1:
        scaled /= np.iinfo(array.dtype).max
    if not -1e-4 <= scaled.min() <= scaled.max() <= 1 + 1e-4:
        raise InputError(
            f"{what} must be uint8, uint16 or in [0, 1], but is {array.dtype} "
            f"from {array.min():g} to {array.max():g}."
        )
    return scaled.clip(0, 1, out=scaled)


def picture(value: Any, what: str) -> np.ndarray:
    """A grey or RGB picture."""
    image = read_image(value) if is_path(value) else intensities(value, what)
    if image.ndim != 2 and image.shape[2:] != (3,):
        raise InputError(f"{what} must have the shape (H, W) or (H, W, 3), not {image.shape}.")
    return image


def mask(value: Any, what: str, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray | None]:
    """A mask for a picture of ``shape``, and where it is valid."""
    array, valid = _lone_mask(value) if is_path(value) else (numbers(value, what), None)
    if array.shape != shape[:2]:
        raise InputError(f"{what} must have its picture's shape, {shape[:2]}, not {array.shape}.")
    if array.dtype != bool and (array.max() not in (0, 1, 255) or not np.isin(array, (0, array.max())).all()):
        raise InputError(f"{what} must be bool, 0/1 or 0/255, but has other values. Threshold it.")
    return np.not_equal(array, 0, order="C"), valid


def _lone_mask(path: Any) -> tuple[np.ndarray, np.ndarray | None]:
    try:
        return read_mask(path, polarity="light")
    except AmbiguousError as error:
        raise error.without_options() from None
