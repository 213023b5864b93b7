"""Cutting a dataset into batches, each loaded once for all methods. Nothing here depends on ``--jobs``."""

import threading
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice

import numpy as np

from segbench.datasets.base import Dataset
from segbench.errors import InputError
from segbench.provenance.digests import digest
from segbench.store.ledger import Ledger, Loaded
from segbench.tasks.base import Case, Support

#: The most cases of one group that a worker takes at a time.
RUN_LENGTH = 8


class Batch:
    """The cases of one call of a method: a single case, unless the task predicts in chunks."""

    def __init__(self, feed: "Feed", cases: list[tuple[int, Case]]) -> None:
        self.feed, self.cases = feed, cases
        self._loaded: list[Loaded] = []
        self._lock = threading.Lock()

    def load(self) -> list[Loaded]:
        with self._lock:
            if not self._loaded:
                samples = [case.load() for _, case in self.cases]
                keys = [self.feed.support_key(sample.support) for sample in samples]
                if len(set(keys)) > 1:
                    raise InputError(f"{self.feed.ledger.name}: all cases must share one training set.")
                with self.feed.ledger.store.transaction():
                    self._loaded = [
                        self.feed.ledger.register(case, position, sample, keys[0])
                        for (position, case), sample in zip(self.cases, samples, strict=True)
                    ]
            return self._loaded


class Feed:
    """Streams a dataset's cases, or ``limit`` of them, taken round-robin over the groups.

    Attributes
    ----------
    total : how many cases will come, if that can be known beforehand.
    listed : once all have come, the (group, name) of every case in the dataset.
    chosen : the (group, name) of those within the limit, or None without one.
    """

    def __init__(self, ledger: Ledger, limit: int | None) -> None:
        self.ledger = ledger
        self.listed: set[tuple[str, str]] = set()
        self.chosen = None if limit is None else round_robin(ledger.dataset, limit)
        counted = self.chosen if self.chosen is not None else ledger.dataset.cases
        self.total = len(counted) if hasattr(counted, "__len__") else None  # type: ignore[arg-type]
        self._supports: list[tuple[Support, str]] = []

    def runs(self) -> Iterator[list[Batch]]:
        """Lists of batches that share a support, and are best given to one worker."""
        cases = self._cases()
        if size := self.ledger.task.batch:
            while chunk := list(islice(cases, size)):
                yield [Batch(self, chunk)]
            return
        for _, group in groupby(cases, key=lambda item: item[1].group):
            while run := list(islice(group, RUN_LENGTH)):
                yield [Batch(self, [item]) for item in run]

    def support_key(self, support: Support) -> str:
        """The support's digest, which is taken once as long as cases hold the very same arrays."""
        recent = self._supports
        for held, key in recent:
            if all(a is b for a, b in zip(held, support, strict=True)):
                return key
        key = digest(*map(np.asarray, support))
        self._supports = [(support, key), *recent[:3]]
        return key

    def _cases(self) -> Iterator[tuple[int, Case]]:
        for position, case in enumerate(self.ledger.dataset.cases):
            if (case.group, case.name) in self.listed:
                raise InputError(
                    f"{self.ledger.name}: group {case.group!r} has two cases called {case.name!r}."
                )
            self.listed.add((case.group, case.name))
            if self.chosen is None or (case.group, case.name) in self.chosen:
                yield position, case
        if not self.listed:
            raise InputError(f"{self.ledger.name} has no cases.")


def round_robin(dataset: Dataset, limit: int) -> set[tuple[str, str]]:
    """The (group, name) of the first case of each group, then the second of each, and so on."""
    seen: Counter[str] = Counter()
    ranked = []
    for position, case in enumerate(dataset.cases):
        ranked.append((seen[case.group], position, case.group, case.name))
        seen[case.group] += 1
    return {(group, name) for _, _, group, name in sorted(ranked)[:limit]}
