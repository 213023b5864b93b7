"""The run itself: every contender on every case of its datasets, into a store."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

from segbench.datasets.base import Dataset
from segbench.errors import unknown
from segbench.provenance.machine import describe_run
from segbench.runner.contenders import Contender
from segbench.runner.feed import Batch, Budget, Feed
from segbench.runner.notes import dataset_notes, forecast, size_warning
from segbench.runner.own_metrics import OwnMetric, measure
from segbench.runner.pairing import Pairing
from segbench.runner.progress import Progress
from segbench.runner.schedule import Stint, work_through
from segbench.runner.selection import fair_sample, named_cases, worst_cases
from segbench.store.database import Store
from segbench.store.ledger import begin_run
from segbench.store.names import claim_method
from segbench.store.versions import Version
from segbench.workers.backends import Backend
from segbench.workers.resources import cores

Plan = Sequence[tuple[Dataset, Sequence[Contender]]]
Unit = tuple[Pairing, Batch, int]


@dataclass(frozen=True)
class Options:
    """The options of `segbench.run` that say what is computed. ``settings`` go into the run's provenance.

    With ``stored_only``, no contender runs on a dataset that has results already.
    """

    limit: int | None = None
    cases: Sequence[str] = ()
    worst: int | None = None
    seeds: Sequence[int] = (0,)
    force: bool = False
    give_up: bool = True
    dry_run: bool = False
    progress: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    metrics: Sequence[OwnMetric] = ()
    rank_by: str | None = None
    stored_only: bool = False


def evaluate(
    plan: Plan, store: Store, backend: Backend, options: Options
) -> tuple[list[Feed], list[Pairing], list[str]]:
    """Carry out a plan. Returns its feeds, what became of each contender on each, and notes for the user."""
    picked = {"cases": len(options.cases) + (options.worst or 0)} if options.cases or options.worst else {}
    run = begin_run(store, describe_run(cores=cores(), limit=options.limit, **picked, **options.settings))
    with _one_thread(), closing(Progress(options.progress and not options.dry_run)) as progress:
        taken: set[int] = set()
        own = {dataset.task: [m for m in options.metrics if m.task == dataset.task] for dataset, _ in plan}
        feeds = [
            Feed(store, dataset, run, taken, dry=options.dry_run, own=[m.metric for m in own[dataset.task]])
            for dataset, _ in plan
        ]
        names = dict.fromkeys(name for feed in feeds for name in feed.metric_names)
        if options.rank_by is not None and options.rank_by not in names:
            raise unknown("metric", options.rank_by, names)
        idle = [feed for feed in feeds if options.stored_only and feed.ledger.shown and own[feed.task.name]]
        running = [() if feed in idle else items for feed, (_, items) in zip(feeds, plan, strict=True)]
        pairings = _choose_cases(feeds, _pair(store, feeds, running, options.seeds, progress), options)
        feeds = [feed for feed in feeds if feed in idle or any(pairing.feed is feed for pairing in pairings)]
        notes = size_warning(pairings)
        changes = [
            f"{p.name} has a new version: {p.version.why_new}."
            for p in pairings
            if p.version.why_new and (p.contender.runs or p.feed.ledger.previous_entry(p.name, p.version.id))
        ]
        for line in (*changes, *notes):
            progress.say_once(line)
        sizes = [p.feed.total and p.feed.total * len(p.seeds) for p in pairings]
        progress.start(None if None in sizes else sum(filter(None, sizes)))

        def work(slot: int, unit: Unit) -> None:
            pairing, batch, seed = unit
            on_event = partial(progress.doing, slot, pairing.feed.name, pairing.name)
            pairing.work(batch, seed, partial(backend.call, slot, on_event=on_event))

        work_through(_stints(pairings), work, backend)
        notes = [*map(forecast, pairings), *notes] if options.dry_run else []
        for feed in feeds:
            if feed.chosen is not None:
                feed.check_the_rest()
            if feed not in idle:  # first, so that a metric that hangs leaves a finished run
                notes += dataset_notes(feed, feed.ledger.close_list(feed.listed))
        for feed in () if options.dry_run else feeds:
            measure(feed, own[feed.task.name], options.force)
            if feed in idle:
                notes += dataset_notes(feed, feed.ledger.close_list(feed.listed))
    notes += [
        f"The name {item.asked_as} is taken, so your metric is called {item.metric.name}."
        for item in options.metrics
        if item.asked_as != item.metric.name
    ]
    return feeds, pairings, notes


def _pair(
    store: Store,
    feeds: list[Feed],
    contenders: list[Sequence[Contender]],
    seeds: Sequence[int],
    progress: Progress,
) -> list[Pairing]:
    """A contender has one name and one version on all its datasets."""
    known: dict[Contender, tuple[str, Version]] = {}
    names: dict[str, set[str]] = {}
    pairings = []
    for feed, items in zip(feeds, contenders, strict=True):
        for item in items:
            if item not in known:
                taken, only_on = names.setdefault(feed.task.name, set()), 0 if item.runs else feed.ledger.id
                name = claim_method(
                    store, feed.task.name, item.name, item.origin, item.key, item.place, taken, only_on
                )
                taken.add(name)
                known[item] = (
                    name,
                    Version(store, feed.task.name, name, item.key, item.place, item.first_reads),
                )
            pairings.append(Pairing(feed, item, *known[item], seeds, progress))
    return pairings


def _choose_cases(feeds: list[Feed], pairings: list[Pairing], options: Options) -> list[Pairing]:
    """Set each feed's cases, and return the pairings that have any. Cases that are picked out run again."""
    picked = bool(options.cases or options.worst)
    named = (
        named_cases([feed.dataset for feed in feeds], options.cases)
        if options.cases
        else [set() for _ in feeds]
    )
    for feed, keys in zip(feeds, named, strict=True):
        if options.worst:
            keys |= worst_cases(feed, [p.name for p in pairings if p.feed is feed], options.worst)
        if picked or options.limit:
            feed.chosen = keys if picked else fair_sample(feed.dataset, options.limit or 0)
    for pairing in pairings:
        pairing.force, pairing.give_up = (
            options.force or picked,
            options.give_up and pairing.contender.runs and not picked,
        )
    return [pairing for pairing in pairings if pairing.feed.total != 0 or not picked]


def _stints(pairings: list[Pairing]) -> Iterator[Stint[Unit]]:
    """Methods that cannot share a worker take turns, so that each slot needs only one worker at a time."""
    turns: dict[tuple[Any, Feed], list[Pairing]] = {}
    for pairing in sorted(pairings, key=lambda item: item.contender.turn):
        turns.setdefault((pairing.contender.turn, pairing.feed), []).append(pairing)
    last, budget = {feed: turn for turn, feed in turns}, Budget()
    for (turn, feed), together in turns.items():
        for batches in feed.stints(None if last[feed] == turn else budget):
            yield partial(_units, batches, together)


def _units(batches: list[Batch], pairings: list[Pairing], slot: int) -> list[Unit]:
    """Slots take the methods in opposite orders, so that on a first run they compile different ones."""
    ordered = pairings[::-1] if slot % 2 else pairings
    return [(pairing, batch, seed) for batch in batches for pairing in ordered for seed in pairing.seeds]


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
