"""A user's ``@segbench.dataset`` function as a dataset."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from segbench.catalog import parameters_of
from segbench.datasets.attributes import checked_attributes
from segbench.datasets.base import Dataset
from segbench.datasets.given import Given, option_names, settle_given
from segbench.datasets.users_code import MODULE, UsersCode
from segbench.errors import AmbiguousError, InputError, unknown
from segbench.formats.tensors import to_numpy
from segbench.spec import bind, label
from segbench.tasks import get_layout, get_task, has_part
from segbench.tasks.base import Case, Sample, Support
from segbench.tasks.layout import OPTIONS_HINT, Keys, Layout, bind_options

_OPTIONAL_KEYS = ("truth", "valid", "case", "group", "attributes")


def open_file(path: Path, given: Mapping[str, Any]) -> Dataset:
    """Open the dataset in a ``.py`` file. Among several, the setting ``dataset`` chooses."""
    code = UsersCode(str(path.resolve()), imported=True)
    marked = code.load("segbench_dataset")
    own = [item for item in marked if item.__module__ == MODULE]
    found = {item.segbench_dataset[1]: item for item in own or marked}
    if not found:
        raise InputError(f'{path} holds no dataset. Mark a function with @segbench.dataset("TASK").')
    if len(found) > 1 and "dataset" not in given:
        raise InputError(
            f"{path} holds {', '.join(found)}. Choose one, as in {path}:dataset={next(iter(found))}."
        )
    settings = dict(given)
    name = settings.pop("dataset", next(iter(found)))
    if name not in found:
        raise unknown(f"dataset in {path}", name, found)
    return open_function(found[name], settings, code)


def open_function(
    function: Any, given: Mapping[str, Any], code: UsersCode | None = None, name: str = ""
) -> Dataset:
    """Open a decorated function. Its first case is made at once, so that a slip shows early."""
    task, marked_name, version = function.segbench_dataset
    name = name or marked_name
    keys, parameters = _layout(task).keys, parameters_of(function)
    reading_options = dict.fromkeys(key for key in option_names(keys) if key not in parameters)
    options = bind_options(
        name, reading_options, {key: given[key] for key in given if key in reading_options}
    )
    settings = bind(name, parameters, {key: given[key] for key in given if key not in reading_options})
    code = code or UsersCode(
        getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", name)
    )
    origin = code.source if Path(code.source).is_file() else ""
    with code.running():
        made = function(**settings)
    if isinstance(made, Dataset):
        bind(name, parameters, settings | options)  # It reads its own files.
        return replace(made, name=label(made.name or name, settings), origin=made.origin or origin)
    items = _items(name, code, made)
    first = next(items)
    try:
        # Looking through the rest may fill the first item's arrays anew, which does its check no harm.
        how = settle_given(keys, first, items, options)
    except AmbiguousError as error:
        raise InputError(f"dataset {name}: {error} {OPTIONS_HINT}") from None
    next(_cases(task, name, how, iter([first])))
    cases = _Stream(task, name, code, how, partial(function, **settings))
    return Dataset(
        task, cases, version, name=label(name, settings | options), origin=origin, reading=how.line
    )


@dataclass(frozen=True)
class _Stream:
    """Runs the function afresh for each pass, and keeps no case once it has been handed on."""

    task: str
    name: str
    code: UsersCode
    how: Given
    start: Callable[[], Any]

    def __iter__(self) -> Iterator[Case]:
        with self.code.running():
            items = self.start()
        return _cases(self.task, self.name, self.how, _items(self.name, self.code, items))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles as a list of its cases, since another process may be unable to import the function."""
        return list, (list(self),)


def _items(name: str, code: UsersCode, made: Any) -> Iterator[Any]:
    """What the user's function yields: at least one item."""
    if isinstance(made, Mapping | str) or not isinstance(made, Iterable):
        raise InputError(
            f"dataset {name}: must yield one dict for each case, but returned {type(made).__name__}."
        )
    items, end = iter(made), object()
    for index in count():
        with code.running():
            item = next(items, end)
        if item is end:
            if index == 0:
                raise InputError(f"dataset {name}: yields no cases.")
            return
        yield item


def _cases(task: str, name: str, how: Given, items: Iterator[Any]) -> Iterator[Case]:
    converter = _Converter(task, how)
    for index, item in enumerate(items):
        try:
            cases = converter.cases(item)
        except InputError as error:
            raise InputError(f"dataset {name}, item {index}: {error}") from None
        yield from cases


def _layout(task: str) -> "Layout | _PlainArrays":
    return get_layout(task) if has_part(task, "layout") else _PlainArrays()


class _PlainArrays:
    """For a task without a layout, a case holds copies of the arrays as they were given."""

    annotations = ()
    keys = Keys()

    def annotated(self, sample: Sample, given: Mapping[str, Any]) -> Sample:
        return sample

    def support(self, *values: Any) -> Support:
        return tuple(map(np.array, values))

    def samples(self, support: Support, query: Any, truth: Any, valid: Any) -> list[Sample]:
        truth, valid = (None if value is None else np.array(value) for value in (truth, valid))
        return [Sample(support, np.array(query), truth, valid)]


class _Converter:
    """Checks the dicts of one pass, and lets neighbours share an equal support."""

    def __init__(self, task: str, how: Given) -> None:
        self._task, self._layout, self._how = get_task(task), _layout(task), how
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
        keys = (*arguments, *_OPTIONAL_KEYS, *self._layout.annotations)
        for key in item:
            if key not in keys:
                raise unknown("key", key, keys)
        if absent := [key for key in arguments if key not in item]:
            raise InputError(f"has no {' and no '.join(absent)}.")
        support = self._shared(tuple(item[key] for key in arguments[:-1]))
        query, _ = self._how.value(arguments[-1], item[arguments[-1]])
        truth, known = self._how.value("truth", item.get("truth"))
        samples = self._layout.samples(
            support, query, truth, known if item.get("valid") is None else item["valid"]
        )
        samples = [self._layout.annotated(sample, item) for sample in samples]
        attributes = checked_attributes(item.get("attributes", {}))
        names = (
            range(len(self._seen), len(self._seen) + len(samples))
            if item.get("case") is None
            else np.ravel(to_numpy(item["case"]))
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
        values = (self._how.value(*named)[0] for named in zip(self._task.arguments, given, strict=False))
        self._given, support = given, self._layout.support(*values)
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
        return Case(group, name, partial(_made, sample), reading=self._how.masks or self._how.flows)


def _made(sample: Sample) -> Sample:
    return sample
