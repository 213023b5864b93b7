"""Lets a built-in method be called directly on arrays as people have them, such as bytes from 0 to 255."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any

import numpy as np

from segbench.errors import InputError
from segbench.formats.images import as_rgb
from segbench.tasks import arrays, get_task
from segbench.tasks.base import Predictor


def converting(function: Callable[..., Any], task: str) -> Callable[..., Any]:
    """The method, given its pictures as the runner gives them. Those that are so already are not copied.

    Recognition methods are left alone: they take their scale from the training images.
    """
    if task not in ("segmentation", "matching"):
        return function
    names, declared = get_task(task).arguments, signature(function)

    @wraps(function)
    def call(*arguments: Any, **settings: Any) -> Any:
        bound = declared.bind(*arguments, **settings)
        given = list(bound.arguments)[: len(names) if len(bound.args) >= len(names) else len(names) - 1]
        values = [bound.arguments[name] for name in given]
        if task == "segmentation":
            # Some methods use the mask alone.
            template = None if values[0] is None else as_rgb(_picture(values[0], names[0]))
            mask = arrays.mask(
                values[1], f"the {names[1]}", np.shape(values[1] if template is None else template)
            )[0]
            values = [template, mask, *(as_rgb(_picture(image, names[2])) for image in values[2:])]
        else:
            values = [_picture(value, name) for value, name in zip(values, names, strict=False)]
            values = values if len({image.ndim for image in values}) == 1 else list(map(as_rgb, values))
        bound.arguments.update(zip(given, values, strict=True))
        returned = function(*bound.args, **bound.kwargs)
        return (
            returned
            if len(given) == len(names)
            else _Converting(returned, names[-1], np.ndim(values[0]) != 2)
        )

    return call


class _Converting:
    """A predictor that converts its picture."""

    def __init__(self, predictor: Predictor, name: str, colour: bool) -> None:
        self.__wrapped__, self._name, self._colour = predictor, name, colour

    def __call__(self, image: Any, *arguments: Any, **settings: Any) -> Any:
        picture = _picture(image, self._name)
        return self.__wrapped__(as_rgb(picture) if self._colour else picture, *arguments, **settings)


def _picture(value: Any, name: str) -> np.ndarray:
    """float32 in [0, 1], give or take noise. A scale that would have to be guessed is refused."""
    array = arrays.numbers(value, f"the {name}")
    if array.ndim != 2 and array.shape[2:] != (3,):
        raise InputError(f"the {name} must have the shape (H, W) or (H, W, 3), not {array.shape}.")
    low, high = float(array.min()), float(array.max())
    if -0.5 <= low <= high <= 1.5:
        return array.astype(np.float32, copy=False)
    if 0 <= low <= high <= 255 and (array.dtype.kind != "f" or (array == np.rint(array)).all()):
        return array.astype(np.float32) / 255
    if array.dtype == np.uint16 and high >= 2**14:
        return array.astype(np.float32) / 65535
    raise InputError(
        f"the {name} must be bytes or in [0, 1], but is {array.dtype} from {low:g} to {high:g}. Scale it, "
        "or call segbench.segment or segbench.match, which settle the range of deep pictures."
    )
