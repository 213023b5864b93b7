"""The run itself: every contender on every case of its datasets, into a store."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import pandas as pd
from threadpoolctl import threadpool_limits

from segbench.datasets.base import Dataset
from segbench.plan.imports import Tracer
from segbench.provenance.digests import digest
from segbench.provenance.machine import describe_run
from segbench.runner.batches import Batch, Feed
from segbench.runner.contenders import Contender
from segbench.runner.gallery import illustrate
from segbench.runner.progress import Progress
from segbench.runner.schedule import spread
from segbench.store.database import writing
from segbench.store.ledger import Ledger
from segbench.store.results import Results, read_results
from segbench.workers.backends import Backend

Plan = Sequence[tuple[Dataset, Sequence[Contender]]]


@dataclass(frozen=True)
class _Unit:
    batch: Batch
    contender: Contender
    entry: int


def evaluate(
    plan: Plan,
    folder: Path,
    backend: Backend,
    *,
    limit: int | None = None,
    force: bool = False,
    progress: bool = False,
    settings: dict[str, Any] | None = None,
) -> tuple[Results, Results]:
    """Carry out a plan in a folder whose lock is held. ``settings`` go into the run's provenance.

    Returns the results that the plan asked for, and all results in the folder.
    """
    with writing(folder) as store, _one_thread():
        run = store.insert("runs", {"record": describe_run(limit=limit, **settings or {})})
        tracer = Tracer()
        feeds = []
        for dataset, contenders in plan:
            ledger = Ledger(store, dataset, _scorer(tracer, dataset.task), run)
            entries = [(item, ledger.enter(item.name, item.key, item.record())) for item in contenders]
            feeds.append((Feed(ledger, limit), entries))
        sizes = [feed.total and feed.total * len(entries) for feed, entries in feeds]
        with closing(Progress(None if None in sizes else sum(filter(None, sizes)), progress)) as display:
            runs = (partial(_units, batches, entries) for feed, entries in feeds for batches in feed.runs())
            spread(runs, partial(_work, backend, display, force), backend)
            for feed, _ in feeds:
                feed.ledger.settle(feed.listed)
                illustrate(feed.ledger, feed.chosen)
        everything = read_results(store, folder)
    asked = pd.Series(False, everything.scores.index)
    for feed, entries in feeds:
        asked |= _rows_of(everything.scores, feed, [contender.name for contender, _ in entries])
    return replace(everything.select(asked), computed=display.computed, reused=display.reused), everything


def _scorer(tracer: Tracer, task: str) -> str:
    """A digest of the code that scores: the task's module, and the metrics that it imports."""
    files = tracer.footprint(modules=[f"segbench.tasks.{task}"]).files
    scoring = (file for file in map(Path, files) if file.parent.name == "metrics" or file.stem == task)
    return digest(sorted(files[str(file)] for file in scoring))


def _units(batches: list[Batch], entries: list[tuple[Contender, int]], slot: int) -> list[_Unit]:
    """Slots take the methods in opposite orders, so that on a first run they compile different ones."""
    ordered = entries[::-1] if slot % 2 else entries
    return [_Unit(batch, contender, entry) for batch in batches for contender, entry in ordered]


def _work(backend: Backend, display: Progress, force: bool, slot: int, unit: _Unit) -> None:
    ledger, contender, cases = unit.batch.feed.ledger, unit.contender, unit.batch.load()
    # In a chunk, one query's prediction may depend on the others, so the chunk is part of its key.
    batch = digest(*(item.inputs_key for item in cases)) if ledger.task.batch else ""
    reusable, limited = contender.reusable and not force, unit.batch.feed.chosen is not None
    done = [reusable and ledger.is_done(unit.entry, item, batch, limited) for item in cases]
    fresh = []
    if not all(done):
        on_event: Callable[[str], None] = partial(display.doing, slot, ledger.name, contender.name)
        outcomes = contender.outcomes(cases, partial(backend.call, slot, on_event=on_event))
        fresh = [
            (item, outcome) for item, outcome, kept in zip(cases, outcomes, done, strict=True) if not kept
        ]
        ledger.record(unit.entry, batch, fresh)
    display.advance(computed=len(fresh), reused=sum(done), failed=sum(o.status != "ok" for _, o in fresh))


def _rows_of(scores: pd.DataFrame, feed: Feed, methods: list[str]) -> pd.Series:
    rows = (scores["dataset"] == feed.ledger.name) & scores["method"].isin(methods)
    if feed.chosen is not None:
        rows &= pd.MultiIndex.from_frame(scores[["group", "case"]]).isin(feed.chosen)
    return rows


@contextmanager
def _one_thread() -> Iterator[None]:
    """Loading and scoring keep to their slot's core, so that they do not slow the methods being timed."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(before)
