"""A dataset's cases on their way to the methods, in batches. Nothing here depends on ``--jobs``."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby, islice

import numpy as np

from segbench.datasets.base import Dataset
from segbench.errors import InputError
from segbench.provenance.digests import digest
from segbench.runner.scoring import Scorer
from segbench.store.database import Store
from segbench.store.ledger import Ledger
from segbench.store.names import Content, claim_dataset
from segbench.tasks import get_task
from segbench.tasks.base import Case, Metric, Sample, Support

#: The most cases of one group that a worker takes at a time.
STINT = 8
#: Methods with workers of their own take turns. Loaded cases are kept for them, up to this in all.
KEPT_BYTES = 500_000_000
Key = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Registered:
    """A case's row in the store, and the digests of its content."""

    id: int
    support: str
    inputs: str
    truth: str


def support_digest(sample: Sample) -> str:
    return digest(*map(np.asarray, sample.support))


def case_digests(sample: Sample, support: str) -> tuple[str, str]:
    """Those of a case's inputs and of its truth, given that of its ``support``."""
    annotations = (part for item in sorted(sample.annotations.items()) for part in item)
    return digest(support, sample.query, sample.exclude), digest(sample.truth, sample.valid, *annotations)


class Batch:
    """The cases of one call of a method: a single case, unless the task predicts several at once."""

    def __init__(self, feed: "Feed", numbered: list[tuple[int, Case]]) -> None:
        self._feed, self._lock = feed, threading.Lock()
        self.positions, self.cases = zip(*numbered, strict=True)
        self._samples: list[Sample] = []

    def registered(self) -> list[Registered]:
        """The cases are loaded for this only once in a run."""
        if self.positions[-1] not in self._feed.registered:
            self.samples()
        return [self._feed.registered[position] for position in self.positions]

    def samples(self) -> list[Sample]:
        with self._lock:
            if not self._samples:
                samples = [case.load() for case in self.cases]
                self._feed.register(self, samples)
                self._samples = samples
            return self._samples


class Budget:
    """The bytes that a run's feeds may still keep."""

    def __init__(self) -> None:
        self.left = KEPT_BYTES


class Feed:
    """Streams a dataset's cases, or those ``chosen``, once for each turn, and registers them in the store.

    Attributes
    ----------
    listed : once all have come, the key of every case in the dataset.
    changed : for each case whose inputs or truth are not what they were, which of the two.
    metric_names : those of the task's metrics and of users', from this run and earlier ones.
    rescored : how many stored outcomes were scored again.
    unscorable : those that should have been, but whose predictions are pruned.
    old_reading : how the dataset's files were last read, if that was otherwise.
    """

    def __init__(
        self,
        store: Store,
        dataset: Dataset,
        run: int,
        taken: set[int],
        *,
        dry: bool = False,
        own: Sequence[Metric] = (),
    ) -> None:
        self.dataset, self.task, self.dry = dataset, get_task(dataset.task), dry
        self.scorer = Scorer(self.task)
        self.chosen: set[Key] | None = None
        self.listed: set[Key] = set()
        self.registered: dict[int, Registered] = {}
        self.changed: dict[int, str] = {}
        self.rescored = 0
        self.unscorable: set[int] = set()
        self._supports: list[tuple[Support, str]] = []
        self._kept: list[list[Batch]] | None = None
        self._budget, self._kept_bytes = Budget(), 0
        record = {key: getattr(dataset, key) for key in ("task", "version", "generated", "note", "paper")}
        record |= {
            "origin": dataset.origin,
            "reading": dataset.reading,
            "benchmark": asdict(dataset.benchmark),
        }
        record["metrics"] = list(map(asdict, (*self.scorer.metrics, *own)))
        record["categorical"] = self.task.categorical
        row, name, old = claim_dataset(store, dataset.name or "dataset", record, self._contents, taken)
        taken.add(row)
        self.metric_names = [metric["name"] for metric in (*record["metrics"], *old.get("metrics", ()))]
        self.ledger, self.name = Ledger(store, row, name, run), name
        self.old_reading = old.get("reading", "") if old.get("reading") != dataset.reading else ""

    @property
    def total(self) -> int | None:
        """How many cases will come, if that can be known beforehand."""
        counted = self.chosen if self.chosen is not None else self.dataset.cases
        return len(counted) if hasattr(counted, "__len__") else None  # type: ignore[arg-type]

    def stints(self, budget: Budget | None) -> Iterator[list[Batch]]:
        """Lists of batches that share a support. With a ``budget``, another turn follows."""
        if self._kept is not None:
            yield from self._kept
        else:
            self._kept = [] if budget and not self.listed else None
            self._budget = budget or self._budget
            for stint in self._cut():
                if (kept := self._kept) is not None:
                    kept.append(stint)
                yield stint
        if budget is None:
            self._release()

    def spread_batches(self, count: int) -> Iterator[Batch]:
        """So many batches, from all over the dataset."""
        total = sum(map(len, self._cut()))
        wanted = set(np.linspace(0, total - 1, count + 1)[1:].round().astype(int))
        return (
            batch for index, batch in enumerate(b for stint in self._cut() for b in stint) if index in wanted
        )

    def check_the_rest(self) -> None:
        """Register the stored cases that were not chosen: those that are back, or all if one has changed."""
        suspect = self.changed or self.rescored
        due = {key for key, shown in self.ledger.stored_cases().items() if suspect or not shown} & self.listed
        for position, case in enumerate(self.dataset.cases if due else ()):
            if (case.group, case.name) in due:
                Batch(self, [(position, case)]).registered()

    def register(self, batch: Batch, samples: list[Sample]) -> None:
        """Record the cases' content, and rescore what is stored under another truth or metric."""
        digests = list(map(self._digests, samples))
        if len({support for support, _, _ in digests}) > 1:
            raise InputError(f"{self.name}: all cases must share one training set.")
        if self._kept is not None:
            self._keep(
                sum(
                    a.nbytes
                    for s in samples
                    for a in (s.query, s.truth, *s.annotations.values())
                    if a is not None
                )
            )
        found = {}
        with self.ledger.store.transaction():
            for position, case, sample, (support, inputs, truth) in zip(
                batch.positions, batch.cases, samples, digests, strict=True
            ):
                if known := self.registered.get(position):
                    if (known.inputs, known.truth) != (inputs, truth):
                        raise InputError(
                            f"{self.name}: the case {case.group}/{case.name} changed during the run. A "
                            "generator must yield the same cases each time."
                        )
                    continue
                rest = {"position": position, "support": support, "attributes": sample.attributes}
                row, change = self.ledger.register(case.group, case.name, inputs, truth, **rest)
                found[position] = Registered(row, support, inputs, truth)
                self.changed |= {row: change} if change else {}
        for position, case, sample in zip(batch.positions, batch.cases, samples, strict=True):
            if position in found and self.ledger.shown:
                self._rescore(case, found[position], sample)
        self.registered |= found

    def _rescore(self, case: Case, registered: Registered, sample: Sample) -> None:
        ledger = self.ledger
        scores = ledger.scores_under_any_truth(case.group, case.name, registered.inputs)
        own = {(score.entry, score.seed): score for score in scores if score.case == registered.id}
        for key, latest in {(score.entry, score.seed): score for score in scores}.items():
            earlier = own[key] if key in own and own[key].outcome == latest.outcome else None
            if latest.entry not in ledger.shown or (
                earlier and self.scorer.is_covered_by(ledger.scorer(earlier.scorer))
            ):
                continue
            if not ledger.can_be_scored(latest.outcome):
                self.unscorable.add(latest.outcome)
                continue
            self.rescored += 1
            if not self.dry:
                scored = self.scorer.rescore(ledger, latest.outcome, sample, earlier)
                ledger.add_score(registered.id, *key, latest.outcome, *scored)

    def _digests(self, sample: Sample) -> tuple[str, str, str]:
        """The support's digest is taken once as long as cases hold the very same arrays."""
        recent = self._supports
        support = next(
            (key for held, key in recent if all(a is b for a, b in zip(held, sample.support, strict=True))),
            "",
        )
        if not support:
            support = support_digest(sample)
            self._supports = [(sample.support, support), *recent[:3]]
            if self._kept is not None:
                self._keep(sum(np.asarray(array).nbytes for array in sample.support))
        return support, *case_digests(sample, support)

    def _contents(self) -> Iterator[Content]:
        return ((case.group, case.name, *self._digests(case.load())[1:]) for case in self.dataset.cases)

    def _keep(self, size: int) -> None:
        self._kept_bytes += size
        self._budget.left -= size
        if self._budget.left < 0:
            self._release()

    def _release(self) -> None:
        self._budget.left += self._kept_bytes
        self._kept, self._kept_bytes = None, 0

    def _cut(self) -> Iterator[list[Batch]]:
        cases = self._cases()
        if size := self.task.batch:
            while numbered := list(islice(cases, size)):
                yield [Batch(self, numbered)]
            return
        for _, group in groupby(cases, key=lambda item: item[1].group):
            while numbered := list(islice(group, STINT)):
                yield [Batch(self, [item]) for item in numbered]

    def _cases(self) -> Iterator[tuple[int, Case]]:
        listed = set()
        for position, case in enumerate(self.dataset.cases):
            if (case.group, case.name) in listed:
                raise InputError(f"{self.name}: group {case.group!r} has two cases called {case.name!r}.")
            listed.add((case.group, case.name))
            if self.chosen is None or (case.group, case.name) in self.chosen:
                yield position, case
        if not listed:
            raise InputError(f"{self.name} has no cases.")
        self.listed = listed
