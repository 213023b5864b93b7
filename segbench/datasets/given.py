"""The files and arrays that a generator yields, read by one rule for the whole set."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from segbench.formats.depth import Extent, extent_of, file_extents, parse_span, settle_span
from segbench.formats.files import PathLike
from segbench.formats.flow import FlowReading
from segbench.formats.images import Raster, Span, array_raster, read_image, to_image
from segbench.formats.masks import MaskReading, check_options, settle_masks
from segbench.formats.tensors import to_numpy
from segbench.tasks.arrays import is_path, numbers
from segbench.tasks.layout import Keys

_MASK_OPTIONS = ("object", "void", "threshold", "polarity")
_FLOW_OPTIONS = ("channels", "order")


def option_names(keys: Keys) -> list[str]:
    """The options that say how such a generator's pictures, masks and flows are read."""
    return [
        *(_MASK_OPTIONS if keys.masks else ()),
        *(_FLOW_OPTIONS if keys.flows else ()),
        *(["range"] if keys.pictures else ()),
    ]


@dataclass(frozen=True)
class Given:
    """How a generator's values become the plain arrays that its task's layout takes.

    Arrays of masks are read by ``masks`` only if the user gave options for them: otherwise they are binary.
    """

    keys: Keys = field(default_factory=Keys)
    options: Mapping[str, Any] = field(default_factory=dict)
    span: Span | None = None
    masks: MaskReading | None = None
    flows: FlowReading | None = None
    line: str = ""

    def value(self, key: str, value: Any) -> tuple[Any, np.ndarray | None]:
        """A value of an item, and, for a mask, where it is valid."""
        value = to_numpy(value)
        if value is None:
            return None, None
        if key in self.keys.pictures and self.span:
            if is_path(value):
                return read_image(value, self.span), None
            if (raster := _deep_raster(value, "range" in self.options)) is not None:
                return to_image(raster, key, self.span), None
        if key in self.keys.masks and self.masks:
            if is_path(value):
                return self.masks.read(value)
            if self.options.keys() & {*_MASK_OPTIONS}:
                return self.masks.decode(array_raster(numbers(value, key), key), key)
        if key in self.keys.flows and self.flows:
            return self.flows.read(value) if is_path(value) else self.flows.arrange(
                numbers(value, key), key
            ), None
        return value, None


def settle_given(keys: Keys, first: Any, rest: Iterable[Any], options: Mapping[str, Any]) -> Given:
    """Settle the reading. Only if the first item has files or deep pictures are the rest looked through."""
    mask_options = {name: options[name] for name in _MASK_OPTIONS if name in options}
    check_options(**mask_options)
    parse_span(options.get("range"))
    flows = (
        FlowReading(**{name: options[name] for name in _FLOW_OPTIONS if name in options})
        if keys.flows
        else None
    )
    seen = _Seen(keys, "range" in options)
    seen.add(first)
    for item in rest if seen.pictures or seen.masks or seen.flows or seen.extents else ():
        seen.add(item)
    span, span_line = settle_span([*file_extents(seen.pictures), *seen.extents], options.get("range"))
    masks = settle_masks(seen.masks.values(), **mask_options) if seen.masks or mask_options else None
    if flows:
        flows.check(seen.flows)
    lines = [str(masks or ""), str(flows or ""), span_line]
    return Given(keys, options, span, masks, flows, ", ".join(filter(None, lines)))


class _Seen:
    """The files of the items so far, and the extents of their arrays."""

    def __init__(self, keys: Keys, ranged: bool) -> None:
        self._keys, self._ranged = keys, ranged
        self._stacks: dict[str, Any] = {}
        self.pictures: list[PathLike] = []
        self.masks: dict[str, list[PathLike]] = {}
        self.flows: list[PathLike] = []
        self.extents: list[Extent] = []

    def add(self, given: Any) -> None:
        item: Any = given if isinstance(given, Mapping) else {}  # Making its case says what is wrong with it.
        for key in self._keys.masks:
            if is_path(item.get(key)):
                self.masks.setdefault(str(item.get("group")), []).append(item[key])
        self.flows += filter(is_path, map(item.get, self._keys.flows))
        for key in self._keys.pictures:
            if is_path(value := item.get(key)):
                self.pictures.append(value)
            elif value is not self._stacks.get(key):
                # A training set is too large to look through for every case. A picture may be filled anew.
                self._stacks[key] = value if key in self._keys.stacks else None
                raster = _deep_raster(to_numpy(value), self._ranged)
                if raster and (extent := extent_of(raster)):
                    self.extents.append(extent)


def _deep_raster(value: Any, ranged: bool) -> Raster | None:
    """An array of 16 bits, or, if a range was given, of any wider numbers."""
    if (
        not isinstance(value, np.ndarray)
        or not value.size
        or value.dtype.kind not in "iuf"
        or value.dtype == np.uint8
    ):
        return None
    if value.dtype.kind == "f":
        return Raster(value, 1) if ranged else None
    return Raster(value, 65535) if ranged or value.dtype.itemsize == 2 else None
