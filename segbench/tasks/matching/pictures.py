"""How the pictures of a set of pairs are read: as they are, or as silhouettes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from segbench.errors import InputError, unknown
from segbench.formats.depth import file_extents, parse_span, settle_span
from segbench.formats.files import PathLike, read_each, size_text
from segbench.formats.images import Span, as_rgb, read_raster, to_image
from segbench.formats.masks import check_options
from segbench.formats.silhouettes import is_two_tone, light_border, settle_polarities, to_silhouette
from segbench.tasks.layout import read_all

KINDS = ("auto", "silhouette", "picture")
#: OpenCV, which samples pictures along a flow for the metrics and for drawings, takes no longer side.
MAX_SIDE = 32_766

Pair = tuple[PathLike, PathLike]


@dataclass(frozen=True)
class Pictures:
    """A pair's two files. If they are silhouettes, each has its polarity."""

    files: Pair
    span: Span | None = None
    polarities: tuple[str, ...] = ()

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """The two as a method takes them: both grey or both RGB, silhouettes being 1 on the object."""
        return alike(*read_all(partial(self._read, 0), partial(self._read, 1)))

    def _read(self, index: int) -> np.ndarray:
        file = self.files[index]
        raster = read_raster(file)
        check_sides(file, raster.values)
        if self.polarities:
            return to_silhouette(raster, file, self.polarities[index]).astype(np.float32)
        return to_image(raster, file, self.span)


def settle_pairs(
    pairs: Sequence[Pair], *, kind: str = "auto", polarity: str | None = None, range: Any = None
) -> tuple[list[Pictures], str]:
    """How each pair is read, given the options and all the pairs, and the reading line.

    With ``kind="auto"`` they are silhouettes if both hold just black and white, soft edges and noise aside.
    """
    check_pair_options(kind, polarity, range)
    span, span_line = settle_span(file_extents(file for pair in pairs for file in pair), range)
    borders: dict[PathLike, float | None] = {}
    shapes = [] if kind == "picture" else list(pairs)
    for side in (0, 1):  # A photograph's partner need not be looked at.
        files = list(dict.fromkeys(pair[side] for pair in shapes if pair[side] not in borders))
        found = zip(files, read_each(partial(_light_border, span, kind), files), strict=True)
        borders |= {file: share for file, share in found if not isinstance(share, InputError)}
        shapes = [pair for pair in shapes if pair[side] in borders]
    shaded = {file: share for pair in shapes for file in pair if (share := borders[file]) is not None}
    polarities = settle_polarities(shaded) if polarity is None else dict.fromkeys(shaded, polarity)
    chosen = set(shapes)
    read = [
        Pictures(pair, span, tuple(polarities.get(file, "light") for file in pair) if pair in chosen else ())
        for pair in pairs
    ]
    dark = sum(shade == "dark" for shade in polarities.values())
    shades = (
        "light"
        if not dark
        else "dark"
        if dark == len(polarities)
        else f"dark in {dark} of {len(polarities)} files"
    )
    kinds = (
        "silhouette" if len(shapes) == len(pairs) else f"silhouette in {len(shapes)} of {len(pairs)} pairs"
    )
    line = f"kind = {kinds}, polarity = {shades}" if shapes else "kind = picture"
    return read, ", ".join(filter(None, [line, span_line]))


def read_pair(reference: PathLike, target: PathLike, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    """A pair that belongs to no set, under the options of `settle_pairs`."""
    return settle_pairs([(reference, target)], **options)[0][0].read()


def check_pair_options(kind: str, polarity: str | None, range: Any) -> None:
    if kind not in KINDS:
        raise unknown("kind", kind, KINDS)
    check_options(polarity=polarity)
    parse_span(range)


def check_sides(name: PathLike, image: np.ndarray) -> None:
    if max(image.shape[:2]) > MAX_SIDE:
        raise InputError(
            f"{name}: is {size_text(image.shape)}; the limit for matching is {MAX_SIDE:,} a side."
        )


def alike(reference: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both in RGB, if one is."""
    return (reference, target) if reference.ndim == target.ndim else (as_rgb(reference), as_rgb(target))


def _light_border(span: Span | None, kind: str, file: PathLike) -> float | None:
    """`light_border` of a file. Raises `InputError` if it is no silhouette."""
    raster = read_raster(file)
    if kind == "auto" and not is_two_tone(to_image(raster, file, span)):
        raise InputError(f"{file}: is no silhouette.")
    return light_border(raster, file)
