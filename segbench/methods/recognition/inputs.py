"""Checks on what users hand to the recognition methods."""

import math
from typing import Any

import numpy as np

from segbench.errors import InputError

MAX_PIXELS = 1024 * 1024
# Squares of gradients, summed over the largest image, must stay within float32.
MAX_VALUE = 1e12


def as_images(images: Any, name: str, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """A stack of images as float32 ``(n, height, width)``; of the given ``shape``, if there is one."""
    try:
        stack = np.asarray(images)
    except ValueError:
        raise InputError(f"the {name} must all have one size.") from None
    if stack.dtype.kind not in "biuf" or stack.ndim != 3 or 0 in stack.shape[1:]:
        raise InputError(
            f"the {name} must be numbers of shape (n, height, width); got {stack.dtype} {stack.shape}."
        )
    if shape is not None and stack.shape[1:] != shape:
        raise InputError(f"the {name} have shape {stack.shape[1:]}, but are compared with images of {shape}.")
    if math.prod(stack.shape[1:]) > MAX_PIXELS:
        raise InputError(f"the {name} of {stack.shape[1:]} are over the limit of {MAX_PIXELS:,} pixels each.")
    if stack.size and not -MAX_VALUE <= float(stack.min()) <= float(stack.max()) <= MAX_VALUE:
        raise InputError(f"the {name} hold values that are NaN, infinite or beyond {MAX_VALUE:g}.")
    return np.ascontiguousarray(stack, np.float32)


def white_of(top: float) -> float:
    """What stands for full ink, given the training images' greatest value: 1, 255, or else that value."""
    return 1 if top <= 1.5 else 255 if 127 < top <= 255 else top


def as_queries(images: Any, shape: tuple[int, ...], top: float) -> np.ndarray:
    """Test images, which must have the ``shape`` and the scale of training images that run up to ``top``."""
    queries = as_images(images, "test images", shape)
    own = float(queries.max(initial=0))
    if 0 < min(own, top) <= 1 and 127 < max(own, top) <= 255:
        raise InputError(
            f"the test images run up to {own:g}, but the training images to {top:g}. Give both one scale."
        )
    return queries


def training_set(images: Any, labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """The images, of which there must be some, and one label for each."""
    images, labels = as_images(images, "training images"), np.asarray(labels)
    if not len(images) or labels.shape != (len(images),):
        raise InputError(
            f"training needs images and one label each; got {len(images)} and labels {labels.shape}."
        )
    return images, labels


def batches(count: int, weight: int, budget: int) -> list[slice]:
    """Slices of ``count`` items, each of at least one item and otherwise no heavier than ``budget``."""
    step = max(1, budget // max(weight, 1))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]
