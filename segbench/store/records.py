"""What the store keeps of an outcome, a dataset and a method."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, NoReturn

import numpy as np

from segbench.datasets.benchmark import Benchmark, Published
from segbench.errors import InputError
from segbench.tasks import get_task
from segbench.tasks.base import Metric, Task

Status = Literal["ok", "error", "crash", "timeout", "invalid", "missing", "skipped"]


@dataclass(frozen=True)
class Outcome:
    """What came of one case. ``extras`` are encoded, ``prepare_seconds`` is for the whole support, and
    ``output`` is the last of what the method printed."""

    status: Status
    prediction: np.ndarray | None = None
    extras: str = ""
    seconds: float | None = None
    prepare_seconds: float | None = None
    reason: str = ""
    traceback: str = ""
    output: str = ""
    machine: str = ""
    protocol: str = ""


@dataclass(frozen=True)
class DatasetRecord:
    """A dataset in a result folder; see `segbench.datasets.base.Dataset`.

    ``size`` is how many cases the whole dataset has (None if no run got to its end). Results on fewer are
    partial. ``metrics`` are those that it was last scored with, and ``benchmark`` has the published
    scores that users have added too.
    """

    task: str
    version: str
    generated: bool
    note: str
    paper: bool
    origin: str
    size: int | None
    reading: str = ""
    benchmark: Benchmark = field(default_factory=Benchmark)
    metrics: tuple[Metric, ...] = ()
    categorical: bool = False

    @property
    def description(self) -> Task:
        """Its task or, where that cannot be loaded, as much of it as tables need."""
        try:
            return get_task(self.task)
        except InputError:
            return AbsentTask(self)

    @classmethod
    def decode(cls, record: dict[str, Any]) -> "DatasetRecord":
        declared: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in record.get("benchmark", {}).items()
        }
        declared["published"] = tuple(
            Published(**row) for row in (*declared.get("published", ()), *record.get("published", ()))
        )
        metrics = tuple(Metric(**_known(Metric, metric)) for metric in record["metrics"])
        return replace(cls(**_known(cls, record)), benchmark=Benchmark(**declared), metrics=metrics)


class AbsentTask(Task):
    """Stands in for a task that is not installed, so that the rest of its result folder stays usable."""

    def __init__(self, record: DatasetRecord) -> None:
        self.name, self.categorical = record.task, record.categorical
        self.metrics = tuple(metric for metric in record.metrics if not metric.own)

    def validate(self, *arguments: Any, **named: Any) -> NoReturn:
        raise InputError(f"the task {self.name} is not installed.")

    score = validate


@dataclass(frozen=True)
class MethodRecord:
    """A version of a method on one dataset.

    Attributes
    ----------
    key : a digest of its code and settings.
    parameters : with the defaults.
    version : its number among those of this name, from 1.
    seeds : those that its scores are the mean of.
    outdated : what has changed since it ran, if anything has.
    reading : how saved predictions were read.
    given : the name that it ran by, which its row lacks if it was renamed or has a namesake.
    """

    key: str
    kind: str
    summary: str
    citation: str
    departures: list[str]
    parameters: dict[str, Any]
    libraries: dict[str, str] = field(default_factory=dict)
    version: int = 1
    seeds: tuple[int, ...] = (0,)
    outdated: str = ""
    reading: str = ""
    given: str = ""

    @classmethod
    def decode(cls, record: dict[str, Any]) -> "MethodRecord":
        return cls(**_known(cls, record))


def metric_versions(metrics: Sequence[Metric]) -> dict[str, int]:
    """The identity of a way of scoring: the version of each value that it yields."""
    versions = {metric.name: metric.version for metric in metrics}
    return dict(sorted(({metric.weight: 1 for metric in metrics if metric.weight} | versions).items()))


def _known(kind: type, record: dict[str, Any]) -> dict[str, Any]:
    return {item.name: record[item.name] for item in fields(kind) if item.name in record}
