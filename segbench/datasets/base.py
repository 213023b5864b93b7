"""What a dataset is, and the ``@dataset`` decorator."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from segbench.datasets.benchmark import Benchmark
from segbench.datasets.sources import sources
from segbench.errors import InputError, unknown
from segbench.tasks import TASK_NAMES
from segbench.tasks.base import Case

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Dataset:
    """An opened dataset. Opening is cheap: content is made or read when a case is loaded.

    Attributes
    ----------
    cases : can be iterated more than once. Cases that share a support are adjacent.
    version : raised whenever a generator's output changes.
    generated : pictures of it may be published.
    note : a sentence that reports print with its scores.
    paper : these are the very cases of a paper, whose figures may stand beside ours.
    name : what results call it. `open_dataset` appends the non-default parameters. A loader sets it only
        where the files turn out to be something else than was asked for, such as ``usps-blurred``.
    origin : the folder or file that a user's dataset came from, which tells namesakes apart.
    reading : how its files were read, in a line: "object = 255, void = none, 3 of 120 empty".
    benchmark : its ranking metric, its way of averaging, and whether it is whole.
    """

    task: str
    cases: Iterable[Case]
    version: str = "1"
    generated: bool = False
    note: str = ""
    paper: bool = False
    name: str = ""
    origin: str = ""
    reading: str = ""
    benchmark: Benchmark = field(default_factory=Benchmark)


def dataset(task: str, *, name: str | None = None, version: str = "1") -> Callable[[Function], Function]:
    """Mark a function as a dataset for ``task``. Its keyword-only arguments are the dataset's parameters.

    The function yields one dict per case, or returns a `Dataset`. The dict's keys are the task's arguments
    and ``truth``, and optionally ``valid``, ``case``, ``group`` and ``attributes``. The function may be
    called more than once, and must yield the same cases each time.
    """
    if not isinstance(task, str):
        raise InputError('@segbench.dataset needs the task, as in @segbench.dataset("matching").')
    if task not in TASK_NAMES:
        raise unknown("task", task, TASK_NAMES)

    def mark(function: Function) -> Function:
        marks = task, name or function.__name__.replace("_", "-"), str(version)
        setattr(function, "segbench_dataset", marks)  # noqa: B010 (functions have no such attribute to mypy)
        return function

    return mark


def cache_folder(name: str) -> Path:
    """Where ``segbench fetch`` keeps a dataset."""
    import pooch

    return Path(pooch.os_cache("segbench")) / name


def locate(name: str, path: str, *folders: str) -> Path:
    """A dataset's files: ``path`` if given, else in ``$SEGBENCH_DATA``, else in the user's cache.

    ``folders`` are the names to look for there, if not just ``name``.
    """
    if path:
        if not Path(path).expanduser().exists():
            raise InputError(f"{name}: {path} does not exist.")
        return Path(path).expanduser()
    roots = [Path(root).expanduser() for root in [os.environ.get("SEGBENCH_DATA")] if root]
    places = [root / folder for root in [*roots, cache_folder("")] for folder in folders or [name]]
    for place in places:
        if place.is_dir():
            return place
    fetched = [folder for folder in folders or [name] if folder in sources()]
    hint = f" `segbench fetch {name if name in fetched else fetched[0]}` gets it." if fetched else ""
    raise InputError(
        f"{name}: no data in {' or '.join(map(str, places))}. "
        f"Give {name}:path=DIR, or set SEGBENCH_DATA.{hint}"
    )
