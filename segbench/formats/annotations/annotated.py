"""What both formats say of a picture."""

import string
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from segbench.errors import InputError
from segbench.formats.folders import normal
from segbench.formats.images import Raster

#: Draws a mask, and where it is valid (None if it has no void pixels).
Draw = Callable[[], tuple[np.ndarray, np.ndarray | None]]
#: Of one shape's outline, in pixels. Drawing takes memory in proportion.
MAX_OUTLINE = 5_000_000


@dataclass(frozen=True)
class Annotated:
    """A picture in an annotation file.

    Attributes
    ----------
    picture : its path as the file gives it, which is often that of another machine.
    masks : for each class that it shows, all the objects of that class.
    embedded : decodes the copy of the picture that the file holds, if it has one.
    voids : how many regions are void, by what they are.
    """

    file: Path
    picture: str
    name: str
    masks: Mapping[str, Draw]
    embedded: Callable[[], Raster] | None = None
    voids: Counter[str] = field(default_factory=Counter)


def checked_points(numbers: Any, where: str) -> np.ndarray:
    """A shape's x and y as (N, 2)."""
    try:
        points = np.array(numbers, np.float64).reshape(-1, 2)
    except (TypeError, ValueError):
        raise InputError(f"{where}: its points are not pairs of numbers.") from None
    if not (np.abs(points) <= MAX_OUTLINE).all() or np.abs(np.diff(points, axis=0)).sum() > MAX_OUTLINE:
        raise InputError(
            f"{where}: its outline is not finite, or longer than the limit of {MAX_OUTLINE:,} pixels."
        )
    return points


def class_name(given: Any, where: str) -> str:
    """A category's or label's name, without the padding that typing and exports leave."""
    name = "" if given is None else normal(str(given)).strip(string.whitespace + "\0")
    if not name:
        raise InputError(f"{where}: its class has no name.")
    return name


def split_path(text: str) -> list[str]:
    """The parts of a path that was written on any system."""
    return text.replace("\\", "/").split("/")
