"""One contender on one dataset: what is reused, what is computed, and why."""

import json
import threading
from collections import Counter
from collections.abc import Sequence

from segbench.provenance.digests import digest
from segbench.runner.contenders import Call, Contender
from segbench.runner.feed import Batch, Feed, Registered
from segbench.runner.giving_up import SKIPPED, Patience
from segbench.runner.progress import Progress
from segbench.store.ledger import Stored
from segbench.store.records import Outcome
from segbench.store.versions import Version
from segbench.workers.messages import Answer, Request


class Pairing:
    """Takes the batches of a feed, from several threads at once.

    Attributes
    ----------
    name : the contender's in the store.
    entry : that of its version; 0 until it has a score.
    reasons : why cases were computed, or in a dry run would be, with their counts.
    """

    def __init__(
        self,
        feed: Feed,
        contender: Contender,
        name: str,
        version: Version,
        seeds: Sequence[int],
        progress: Progress,
    ) -> None:
        self.feed, self.contender, self.name, self.version, self.seeds = feed, contender, name, version, seeds
        self.entry, self._old_record = feed.ledger.entry(name, version.id)
        self.reasons: Counter[str] = Counter()
        self.reused = 0
        self.force = self.give_up = False
        self._progress, self._is_shown = progress, False
        self._taken: set[tuple[int, int]] = set()
        self._patience, self._lock = Patience(), threading.RLock()

    def work(self, batch: Batch, seed: int, call: Call) -> None:
        """Reuse or compute a batch's outcomes."""
        if self.give_up:
            self._patience.try_elsewhere(self.feed, lambda other: self._take(other, seed, call))
        self._take(batch, seed, call)

    def _take(self, batch: Batch, seed: int, call: Call) -> None:
        with self._lock:
            if (batch.positions[0], seed) in self._taken:  # in the trial, or by it
                return
            if not self._patience.succeeded:
                self._taken.add((batch.positions[0], seed))
        cases = batch.registered()
        # One query's prediction may depend on the others of its batch.
        key = digest(*(case.inputs for case in cases)) if self.feed.task.batch else ""
        reasons = {i: why for i in range(len(cases)) if (why := self._reuse(batch, i, cases[i], seed, key))}
        outcomes = []
        if reasons and not self.feed.dry:
            outcomes = self._compute(batch, list(reasons), seed, key, call)
        failures = [outcome for outcome in outcomes if outcome.status != "ok"]
        with self._lock:
            if failures and not self._patience.failures and self.contender.runs:
                case = batch.cases[list(reasons)[outcomes.index(failures[0])]]
                self._progress.failed_first(
                    f"{self.name} on {self.feed.name}, {case.group}/{case.name}", failures[0]
                )
            self.reasons.update(reasons.values())
            self.reused += len(cases) - len(reasons)
            self._patience.note(failures, len(cases))
        self._progress.advance(computed=len(reasons), reused=len(cases) - len(reasons), failed=len(failures))

    def _reuse(self, batch: Batch, index: int, case: Registered, seed: int, key: str) -> str:
        """Show a stored outcome that is still valid, or say why there is none."""
        ledger = self.feed.ledger
        if self.force or not self.contender.runs:
            return "asked for"
        shown = ledger.scored_outcome(case.id, self.entry, seed) if self.entry else None
        rescored = shown and self.entry in ledger.shown and shown.id not in self.feed.unscorable
        if shown and rescored and self._is_valid(shown, key):
            self._show()
            return ""
        candidates = ledger.successes(case.inputs, seed, self.version.valid)
        for stored in [shown, *candidates] if shown else candidates:
            if self._is_valid(stored, key) and self._link(stored, batch, index, case, seed, stored is shown):
                return ""
        if any(self._is_valid(stored, key) for stored in candidates):
            return "its prediction was pruned, and the truth or a metric has changed"
        if shown:
            return "failed before" if shown.status != "ok" else "in a batch with other cases than before"
        if self.feed.changed.get(case.id) == "inputs":
            return "the case's inputs changed"
        return self.version.why_new or "not run before"

    def _is_valid(self, stored: Stored, key: str) -> bool:
        """A run on some cases cuts other batches than a whole one, whose outcomes it takes as they are."""
        same_batch = stored.batch == key or (
            self.feed.chosen is not None and stored.run in self.feed.ledger.whole_runs
        )
        return (
            stored.status == "ok"
            and stored.reads <= self.version.valid.get(stored.version, -1)
            and same_batch
        )

    def _link(
        self, stored: Stored, batch: Batch, index: int, case: Registered, seed: int, linked: bool
    ) -> bool:
        """Give this entry a score of the outcome, if there can be one."""
        ledger, scorer = self.feed.ledger, self.feed.scorer
        earlier, scorable = ledger.score_of(stored.id, case.truth), ledger.can_be_scored(stored.id)
        if earlier and scorer.is_covered_by(ledger.scorer(earlier.scorer)):
            if linked and earlier.entry == self.entry:
                self._show()
                return True
            versions, values = ledger.scorer(earlier.scorer), json.loads(earlier.metrics)
        elif not scorable or self.feed.dry:
            return scorable
        else:
            versions, values = scorer.rescore(ledger, stored.id, batch.samples()[index], earlier)
        self._show()
        with ledger.store.transaction():
            self.version.adopt(stored.version, stored.reads)
            ledger.add_score(case.id, self.entry, seed, stored.id, versions, values)
        return True

    def _compute(self, batch: Batch, indices: list[int], seed: int, key: str, call: Call) -> list[Outcome]:
        ledger, scorer, samples, cases = (
            self.feed.ledger,
            self.feed.scorer,
            batch.samples(),
            batch.registered(),
        )

        def noting_reads(request: Request) -> Answer:
            answer = call(request)
            if answer.reads:
                self.version.add(answer.reads)
            return answer

        if self._patience.exhausted:
            self._progress.say_once(
                f"Giving up {self.name} on {self.feed.name}: every case that was tried failed."
            )
            made = [SKIPPED] * len(cases)
        else:
            made = self.contender.outcomes(batch, seed, noting_reads)
        ready = [(i, ledger.pack(made[i]), scorer.score(samples[i], made[i].prediction)) for i in indices]
        self._show()
        with ledger.store.transaction():
            identity = {
                "version": self.version.id,
                "reads": self.version.read_count,
                "seed": seed,
                "batch": key,
            }
            for i, packed, values in ready:
                outcome = ledger.add_outcome(made[i], packed, inputs=cases[i].inputs, **identity)
                ledger.add_score(cases[i].id, self.entry, seed, outcome, scorer.versions, values)
        return [made[i] for i in indices]

    def _show(self) -> None:
        """From its first score on, this version is the one that reports show."""
        with self._lock:
            if not self._is_shown:
                contender, ledger = self.contender, self.feed.ledger
                seeds, earlier = list(self.seeds), self._old_record.get("seeds", ())
                if self.feed.chosen is not None and len(earlier) > 1:  # a short try does not undo a mean
                    seeds = sorted({*seeds, *earlier})
                record = {"given": contender.name, "origin": contender.origin, "seeds": seeds}
                record |= {"folder": str(ledger.store.folder.resolve())} | contender.record(
                    bool(self._old_record)
                )
                self.entry, self._is_shown = ledger.show(self.name, self.version.id, record), True
