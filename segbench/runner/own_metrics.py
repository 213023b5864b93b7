"""Users' metrics: finding them, and computing them once the predictions are safe in the store."""

import inspect
import os
import secrets
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segbench.datasets.users_code import UsersCode
from segbench.errors import InputError
from segbench.plan.callables import Snapshot
from segbench.provenance.digests import digest, file_digest
from segbench.provenance.libraries import is_library
from segbench.runner.feed import Feed
from segbench.spec import is_plain
from segbench.store.additions import Measure, add_measures, measures_of, shown_outcomes
from segbench.store.ledger import read_prediction
from segbench.store.results import COLUMNS
from segbench.tasks import get_task
from segbench.tasks.base import Extras, Metric, Sample, Task
from segbench.tasks.own_metrics import call_metric

#: Names that mean something else in reports: the leaderboard's columns, and the attributes that they use.
_REPORTED = "rank low high cases failed kind ties tied_with average seeds source family noise hidden tilt"


@dataclass(frozen=True)
class OwnMetric:
    """``asked_as`` is its name unless that was taken, and ``code`` its file if it was given as one."""

    task: str
    metric: Metric
    asked_as: str
    function: Callable[..., Any]
    code: UsersCode | None


def find_metrics(given: Any, tasks: Collection[str]) -> list[OwnMetric]:
    """The metrics for these tasks in one, or a list, of ``.py`` files and marked functions."""
    found: dict[tuple[str, str], OwnMetric] = {}
    for item in given if isinstance(given, list | tuple | set) else [given]:
        functions, code = _load(item)
        offered = {function.segbench_metric[0] for function in functions}
        if offered.isdisjoint(tasks):
            raise InputError(
                f"{getattr(item, '__name__', item)} is for {' and '.join(sorted(offered))}, but the datasets "
                f"are for {' and '.join(sorted(tasks))}."
            )
        for own in (_described(function, code) for function in functions):
            if found.setdefault((own.task, own.metric.name), own).metric != own.metric:
                raise InputError(f"two different metrics are called {own.asked_as!r}. Give one a name=.")
    return list(found.values())


def measure(feed: Feed, metrics: Sequence[OwnMetric], force: bool) -> None:
    """Give every method's stored outcomes on the feed's cases the values that they lack."""
    waiting = _unmeasured(feed, metrics, force) if metrics else iter(())
    while chunk := list(islice(waiting, feed.task.batch or 1)):
        for own in metrics:
            with own.code.running() if own.code else nullcontext():
                found = [_measure(own, feed.task, item) for item in chunk if own.metric.name in item.lacking]
            add_measures(feed.ledger.store, found)


class _Unmeasured(NamedTuple):
    case: int
    outcome: int
    lacking: set[str]
    sample: Sample
    prediction: np.ndarray | None
    extras: Extras


def _unmeasured(feed: Feed, metrics: Sequence[OwnMetric], force: bool) -> Iterator[_Unmeasured]:
    """A metric that failed on a case is tried again, as a method is."""
    ledger, store, entries = feed.ledger, feed.ledger.store, feed.ledger.entries_shown_now()
    for batch in (batch for stint in feed.stints(None) for batch in stint):
        for index, case in enumerate(batch.registered()):
            for outcome in shown_outcomes(store, case.id, entries):
                held = [] if force else measures_of(store, case.id, outcome)
                done = {(m.name, m.version) for m in held if m.value is not None or not m.problem}
                lacking = {
                    own.metric.name for own in metrics if (own.metric.name, own.metric.version) not in done
                }
                if lacking and ledger.can_be_scored(outcome):
                    stored = read_prediction(store, outcome)
                    yield _Unmeasured(case.id, outcome, lacking, batch.samples()[index], *stored)


def _measure(own: OwnMetric, task: Task, item: _Unmeasured) -> Measure:
    failed = item.prediction is None
    answer = task.miss(item.sample) if failed else item.prediction
    value, problem = (
        (None, "") if answer is None else call_metric(own.function, task, item.sample, answer, item.extras)
    )
    # Where the method has failed, that is the problem to report.
    return Measure(
        item.case, item.outcome, own.metric.name, own.metric.version, value, "" if failed else problem
    )


def _load(item: Any) -> tuple[list[Any], UsersCode | None]:
    if hasattr(item, "segbench_metric"):
        return [item], None
    advice = 'Mark a function with @segbench.metric("TASK", higher_is_better=True).'
    if not isinstance(item, str | os.PathLike):
        raise InputError(f"{getattr(item, '__name__', item)!r} is not a metric. {advice}")
    path = Path(item).expanduser()
    if not path.is_file() or path.suffix.lower() != ".py":
        raise InputError(f"{item}: no such .py file. To rank by a metric that is there, use --rank-by.")
    code = UsersCode(str(path.resolve()), imported=True)
    marked = code.load("segbench_metric")
    if not marked:
        raise InputError(f"{item} holds no metric. {advice}")
    return marked, code


def _described(function: Any, code: UsersCode | None) -> OwnMetric:
    task, metric = function.segbench_metric
    built_in = get_task(task).metrics
    taken = {*COLUMNS, *_REPORTED.split(), *(m.name for m in built_in), *(m.weight for m in built_in)}
    name = f"own_{metric.name}" if metric.name.lower() in taken else metric.name
    with code.running() if code else nullcontext():
        try:
            key = digest(sorted(_code_digests(function, set())))
        except InputError:  # it holds something whose changes cannot be seen, so it is never reused
            key = secrets.token_hex()
    title = metric.title or (name.replace("_", " ").capitalize() if name.islower() else name)
    title = f"{title} (%)" if metric.percent and "%" not in title else title
    return OwnMetric(
        task, replace(metric, name=name, title=title, version=int(key[:12], 16)), metric.name, function, code
    )


def _code_digests(function: Any, seen: set[str]) -> Iterator[str]:
    """Of a function with its globals, of the user's modules that it uses, and of the files that it names."""
    snapshot = Snapshot(function, "")
    yield snapshot.key
    source = getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", "")
    folders = {Path.cwd(), Path(source).absolute().parent}
    for word in sorted(snapshot.words - seen):
        seen.add(word)
        module = sys.modules.get(word)
        file = getattr(module, "__file__", None)
        if file and not is_library(file) and word.partition(".")[0] not in ("segbench", "__main__"):
            members = {key: value for key, value in vars(module).items() if not key.startswith("__")}
            data = {
                key: value for key, value in members.items() if is_plain(value) or hasattr(value, "dtype")
            }
            yield Snapshot(partial(dict, **data), "").key
            for member in members.values():
                if callable(member) and str(getattr(member, "__module__", "")).startswith(word):
                    yield from _code_digests(member, seen)
        elif module is None:
            named = (folder / name for folder in folders for name in (word, f"{word}.py"))
            yield from map(file_digest, filter(os.path.isfile, set(named)))
