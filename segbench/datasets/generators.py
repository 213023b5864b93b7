"""A user's ``@segbench.dataset`` function as a dataset."""

import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from segbench.catalog import parameters_of
from segbench.datasets.attributes import checked_attributes
from segbench.datasets.base import Case, Dataset
from segbench.datasets.layouts import get_layout
from segbench.errors import InputError, unknown
from segbench.spec import bind, label
from segbench.tasks import get_task
from segbench.tasks.base import Sample, Support

_OPTIONAL_KEYS = ("truth", "valid", "case", "group", "attributes")


def open_generator(function: Callable[..., Any], given: Mapping[str, Any]) -> Dataset:
    """Open a decorated function. Its first case is made at once, so that a slip shows before any method runs."""
    task, name, version = function.segbench_dataset  # type: ignore[attr-defined]
    settings = bind(name, parameters_of(function), given)
    source = getattr(getattr(function, "__code__", None), "co_filename", "")
    with users_code(name, source):
        made = function(**settings)
    if isinstance(made, Dataset):
        return replace(made, name=label(made.name or name, settings), origin=made.origin or source)
    next(_cases(task, name, source, made))
    cases = _Stream(task, name, source, lambda: function(**settings))
    return Dataset(task, cases, version, name=label(name, settings), origin=source)


@contextmanager
def users_code(name: str, source: str) -> Iterator[None]:
    """Report an exception of the user's code as an `InputError` that gives its line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename == source]
        where = f"{source}, line {own[-1].lineno}" if own else source
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(f"dataset {name} ({where}): {kind}{error}") from error


@dataclass(frozen=True)
class _Stream:
    """Runs the function afresh for each pass, and keeps no case once it has been handed on."""

    task: str
    name: str
    source: str
    start: Callable[[], Any]

    def __iter__(self) -> Iterator[Case]:
        with users_code(self.name, self.source):
            items = self.start()
        return _cases(self.task, self.name, self.source, items)


def _cases(task: str, name: str, source: str, items: Any) -> Iterator[Case]:
    if isinstance(items, Mapping | str) or not isinstance(items, Iterable):
        raise InputError(
            f"dataset {name}: must yield one dict for each case, but returned {type(items).__name__}."
        )
    converter, items = _Converter(task), iter(items)
    for index in count():
        with users_code(name, source):
            item = next(items, converter)
        if item is converter:
            break
        try:
            cases = converter.cases(item)
        except InputError as error:
            raise InputError(f"dataset {name}, item {index}: {error}") from None
        yield from cases
    if index == 0:
        raise InputError(f"dataset {name}: yields no cases.")


class _Converter:
    """Checks the dicts of one pass, and lets neighbours share an equal support."""

    def __init__(self, task: str) -> None:
        self._task, self._layout = get_task(task), get_layout(task)
        self._given: tuple[Any, ...] = ()
        self._support: Support = ()
        self._seen: set[tuple[str, str]] = set()
        self._groups = 0

    def cases(self, item: Any) -> list[Case]:
        arguments = self._task.arguments
        if not isinstance(item, Mapping):
            raise InputError(
                f"must be a dict with {', '.join(arguments)} and truth, not {type(item).__name__}."
            )
        for key in item:
            if key not in (*arguments, *_OPTIONAL_KEYS):
                raise unknown("key", key, (*arguments, *_OPTIONAL_KEYS))
        if absent := [key for key in arguments if key not in item]:
            raise InputError(f"has no {' and no '.join(absent)}.")
        support = self._shared(tuple(item[key] for key in arguments[:-1]))
        samples = self._layout.samples(support, item[arguments[-1]], item.get("truth"), item.get("valid"))
        attributes = checked_attributes(item.get("attributes", {}))
        names = (
            range(len(self._seen), len(self._seen) + len(samples))
            if item.get("case") is None
            else np.ravel(item["case"])
        )
        if len(names) != len(samples):
            raise InputError(f"case holds {len(names)} names for {len(samples)} cases.")
        return [
            self._case(item.get("group"), str(name), replace(sample, attributes=attributes))
            for name, sample in zip(names, samples, strict=True)
        ]

    def _shared(self, given: tuple[Any, ...]) -> Support:
        # A training set is too large to compare for every case. A picture is compared, since its array
        # may have been filled anew.
        if self._task.batch and self._given and all(a is b for a, b in zip(given, self._given, strict=True)):
            return self._support
        self._given, support = given, self._layout.support(*given)
        if not self._support or not all(map(np.array_equal, support, self._support)):
            self._support = support
            self._groups += 1
        return self._support

    def _case(self, group: Any, name: str, sample: Sample) -> Case:
        group = str(sample.truth if self._task.categorical else self._groups - 1 if group is None else group)
        if not group or not name:
            raise InputError("group and case cannot be empty.")
        if (group, name) in self._seen:
            raise InputError(f"the case {group}/{name} has come before.")
        self._seen.add((group, name))
        return Case(group, name, lambda: sample)
