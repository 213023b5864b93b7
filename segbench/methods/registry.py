"""The ``@method`` decorator, and the list of built-in methods."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal, TypeVar, cast

from segbench.catalog import Builtin, first_paragraph, install_hint, parameters_of, read_catalog
from segbench.errors import InputError, unknown
from segbench.spec import Parameter
from segbench.tasks import TASK_NAMES

Function = TypeVar("Function", bound=Callable[..., Any])
Kind = Literal["paper", "reimplementation", "library", "ours", "user"]


@dataclass(frozen=True)
class MethodInfo:
    """What is known of a method without running it. The fields are the arguments of `method`."""

    task: str
    name: str
    summary: str = ""
    parameters: dict[str, Parameter] = field(default_factory=dict)
    kind: Kind = "user"
    citation: str = ""
    departures: Sequence[str] = ()
    depends: Sequence[str] = ()
    requires: Sequence[str] = ()
    extra: str = ""
    gpu: bool = False

    def install_hint(self) -> str:
        return install_hint(self.requires, self.extra)


def method(
    task: str,
    *,
    name: str | None = None,
    kind: Kind = "user",
    citation: str = "",
    departures: Sequence[str] = (),
    depends: Sequence[str | os.PathLike[str]] = (),
    requires: Sequence[str] = (),
    extra: str = "",
    gpu: bool = False,
) -> Callable[[Function], Function]:
    """Mark a function as a method for ``task``. The function itself is returned, and can be called as before.

    It takes all of the task's arguments and returns the prediction, or takes all but the last and returns
    a predictor for that one. Either may return ``(prediction, extras)``, a dict of numbers, text or
    arrays. Keyword-only arguments are the method's parameters.

    Parameters
    ----------
    task : "segmentation", "matching", "recognition", or that of a plug-in
    name : defaults to the function's name, with hyphens for underscores.
    kind, citation, departures : shown in reports. Departures are from the cited method.
    depends : files or folders that the method reads, relative to its source file. A change reruns it.
    requires, extra : optional modules that it needs, and the extra of segbench that installs them.
    gpu : it can use a GPU. Each of its workers then sees one, which `segbench.device` names.
    """
    if not isinstance(task, str):
        raise InputError('@segbench.method needs the task, as in @segbench.method("matching").')
    if task not in TASK_NAMES:
        raise unknown("task", task, TASK_NAMES)
    files = [depends] if isinstance(depends, str | os.PathLike) else depends

    def mark(function: Function) -> Function:
        info = MethodInfo(
            task,
            name or getattr(function, "__name__", type(function).__name__).replace("_", "-"),
            first_paragraph(function.__doc__),
            parameters_of(function),
            kind,
            citation,
            tuple(departures),
            tuple(map(str, files)),
            tuple(requires),
            extra,
            bool(gpu),
        )
        if kind != "user" and str(getattr(function, "__module__", "")).startswith("segbench.methods."):
            from segbench.methods.calling import converting

            function = cast(Function, converting(function, task))
        setattr(function, "segbench_method", info)  # noqa: B010 (functions have no such attribute to mypy)
        return function

    return mark


@cache
def builtin_methods() -> dict[tuple[str, str], Builtin]:
    """The built-in methods by task and name. Nothing is imported."""
    return {(item.task, item.name): item for item in read_catalog("methods")}


def plug_ins() -> dict[str, EntryPoint]:
    """The methods that installed packages offer in the entry-point group ``segbench.methods``, by name."""
    return {entry.name: entry for entry in entry_points(group="segbench.methods")}
