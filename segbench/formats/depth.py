"""The range of a set's pictures that have more than 8 bits. Cameras fill 10, 12 or 14 of their 16."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from segbench.errors import InputError
from segbench.formats.files import PathLike, read_each
from segbench.formats.images import Raster, Span, is_deep, needs_span, read_raster

_BITS = (1, 8, 10, 12, 14, 16)


@dataclass(frozen=True)
class Extent:
    """A picture's least and greatest value, and whether all its values are whole numbers."""

    low: float
    high: float
    whole: bool


def extent_of(raster: Raster) -> Extent | None:
    """None for bytes and for floats in [0, 1], whose range is known."""
    values = raster.values
    if (
        not needs_span(raster, (0, math.inf))
        or not np.isfinite([low := values.min(), high := values.max()]).all()
    ):
        return None
    return Extent(
        float(low), float(high), values.dtype.kind != "f" or bool((values == np.rint(values)).all())
    )


def file_extents(files: Iterable[PathLike]) -> list[Extent | None]:
    """The extent of each picture that can be read. Most are known from their headers to have none."""
    found = read_each(
        lambda file: extent_of(read_raster(file)) if is_deep(file) else None, list(dict.fromkeys(files))
    )
    return [extent for extent in found if not isinstance(extent, InputError)]


def settle_span(extents: Iterable[Extent | None], given: Any = None) -> tuple[Span | None, str]:
    """The values that stand for black and white throughout a set, and their part of the reading line.

    ``given`` is the option ``range``. Without it, whole numbers from 0 have the fewest usual bits that hold
    them all, and any others run from their least value, or 0, to their greatest.
    """
    span = parse_span(given)
    found = [extent for extent in extents if extent]
    if not found:
        return span, ""
    low, high = min(extent.low for extent in found), max(extent.high for extent in found)
    if span is None:
        whole = low >= 0 and high <= 65535 and all(extent.whole for extent in found)
        top = next(2**bits - 1 for bits in _BITS if high < 2**bits) if whole else high
        span = min(low, 0), top if top > min(low, 0) else 0
    return span, f"range = {span[0]:g}/{span[1]:g} (values run from {low:g} to {high:g})"


def parse_span(given: Any) -> Span | None:
    """The option ``range``: HIGH, or LOW/HIGH."""
    if given is None:
        return None
    try:
        ends = [float(end) for end in (given if isinstance(given, tuple | list) else str(given).split("/"))]
        low, high = [0, *ends] if len(ends) == 1 else ends
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(f"range must be the value of white, as in 4095, or BLACK/WHITE, not {given!r}.")
    return low, high
