"""One colour and one marker for each method."""

import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import count

from segbench.methods.registry import builtin_methods
from segbench.tasks import get_task

# Okabe and Ito's palette without its yellow, then Paul Tol's muted one: both are made for colour-blind
# readers. No palette keeps fifteen colours apart for everyone, so markers and labels always go with them.
PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#222222"),
    *("#332288", "#999933", "#882255", "#44aa99", "#117733", "#aa4499", "#888888", "#ddcc77"),
)
MARKERS = "osD^vPX<>ph"


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str


def looks(methods: Iterable[str]) -> dict[str, Look]:
    """A built-in method has the same look everywhere. Any other takes one that none of ``methods`` has."""
    names = sorted(set(methods))
    slots = {name: _builtin_slots()[name] for name in names if name in _builtin_slots()}
    for name in names:
        if name not in slots:
            start = zlib.crc32(name.encode(errors="replace"))
            size = len(PALETTE)
            order = (turn // size * size + (start + turn) % size for turn in count())
            slots[name] = next(slot for slot in order if slot not in slots.values())
    return {name: _look(slot) for name, slot in slots.items()}


def in_order(names: Iterable[str]) -> dict[str, Look]:
    """The most distinct looks, for lines that are not methods."""
    return {name: _look(slot) for slot, name in enumerate(names)}


def _look(slot: int) -> Look:
    return Look(PALETTE[slot % len(PALETTE)], MARKERS[slot % len(MARKERS)])


@cache
def _builtin_slots() -> dict[str, int]:
    """Methods of one task differ, and the default ones get the most distinct colours."""
    pairs = list(builtin_methods())
    shared = Counter(name for _, name in pairs)
    slots: dict[str, int] = {}
    for _, name in sorted(
        pairs, key=lambda p: (p[1] not in get_task(p[0]).default_methods, -shared[p[1]], p[1])
    ):
        if name not in slots:
            taken = {slots.get(other) for task, other in pairs if (task, name) in pairs}
            slots[name] = next(slot for slot in count() if slot not in taken)
    return slots
