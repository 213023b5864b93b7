"""One dataset's part of the store: what is still valid, what must be rescored, and what is new."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segbench.datasets.base import Dataset
from segbench.provenance.digests import digest
from segbench.store.codec import decode_array, encode_array
from segbench.store.database import Store
from segbench.tasks import get_task
from segbench.tasks.base import Case, Sample
from segbench.workers.messages import Outcome


@dataclass(frozen=True)
class Loaded:
    """A case in memory, with its row in the store and the digests of what a method sees of it."""

    case: Case
    sample: Sample
    id: int
    support_key: str
    inputs_key: str


class Ledger:
    """``scorer`` is a digest of the task's scoring code, and ``run`` the id of the run that is writing."""

    def __init__(self, store: Store, dataset: Dataset, scorer: str, run: int) -> None:
        self.store, self.dataset, self.task = store, dataset, get_task(dataset.task)
        self._scorer, self._run = scorer, run
        runs = store.query("SELECT id, record FROM runs")
        self._full_runs = {number for number, record in runs if json.loads(record).get("limit") is None}
        self._record: dict[str, Any] = {
            key: getattr(dataset, key) for key in ("task", "version", "generated", "note", "paper", "origin")
        } | {"reading": dataset.reading, "benchmark": asdict(dataset.benchmark)}
        self.name, self.id = self._claim_name()

    def _claim_name(self) -> tuple[str, int]:
        """The dataset's row. A namesake from another place, which still exists, keeps its own."""
        name, copy = self.dataset.name or "dataset", 1
        while found := self.store.query("SELECT id, record FROM datasets WHERE name = ?", name):
            old = json.loads(found[0][1])
            moved = self.dataset.origin and old["origin"] and not Path(old["origin"]).exists()
            if old["task"] == self.task.name and (old["origin"] == self.dataset.origin or moved):
                self.store.update("datasets", found[0][0], {"record": old | self._record})
                return name, found[0][0]
            copy += 1
            name = f"{self.dataset.name} ({copy})"
        return name, self.store.insert("datasets", {"name": name, "record": self._record | {"size": None}})

    def enter(self, name: str, key: str, record: dict[str, Any]) -> int:
        """The id of a method's entry. If its key has changed, its outcomes go: they are another method's."""
        found = self.store.query(
            "SELECT id FROM entries WHERE dataset = ? AND name = ? AND key = ?", self.id, name, key
        )
        if found:
            self.store.update("entries", found[0][0], {"record": record})
            return found[0][0]
        return self.store.insert("entries", {"dataset": self.id, "name": name, "key": key, "record": record})

    def register(self, case: Case, position: int, sample: Sample, support_key: str) -> Loaded:
        """Record a case. New inputs void every method's outcome; a new truth or metric rescores them."""
        row = {
            "position": position,
            "support": support_key,
            "inputs": digest(support_key, sample.query, sample.exclude),
            "truth": digest(sample.truth, sample.valid),
            "scorer": self._scorer,
            "attributes": sample.attributes,
        }
        with self.store.transaction():
            found = self.store.query(
                'SELECT id, inputs, truth, scorer FROM cases WHERE dataset = ? AND "group" = ? AND name = ?',
                *(self.id, case.group, case.name),
            )
            if not found or found[0][1] != row["inputs"]:
                identifier = self.store.insert(
                    "cases", {"dataset": self.id, "group": case.group, "name": case.name, **row}
                )
            else:
                identifier = found[0][0]
                if found[0][2:] != (row["truth"], row["scorer"]):
                    self._rescore(identifier, sample)
                self.store.update("cases", identifier, row)
        return Loaded(case, sample, identifier, support_key, str(row["inputs"]))

    def _rescore(self, case: int, sample: Sample) -> None:
        for outcome, status, array in self.store.query(
            'SELECT id, status, array FROM outcomes LEFT JOIN predictions ON outcome = id WHERE "case" = ?',
            case,
        ):
            self.store.query("DELETE FROM pictures WHERE outcome = ?", outcome)
            if status == "ok" and array is None:  # a published folder keeps no predictions
                self.store.query("DELETE FROM outcomes WHERE id = ?", outcome)
            else:
                prediction = None if array is None else decode_array(array)
                self.store.update("outcomes", outcome, {"metrics": self.task.score(sample, prediction)})

    def is_done(self, entry: int, loaded: Loaded, batch: str, limited: bool) -> bool:
        """Whether the method has succeeded on this case, in a call with the digest ``batch``.

        A ``limited`` run cuts other chunks than a full one, whose outcomes it takes rather than replaces.
        """
        found = self.store.query(
            """SELECT batch, run FROM outcomes WHERE "case" = ? AND entry = ? AND status = 'ok'""",
            *(loaded.id, entry),
        )
        if not found or found[0][0] == _UNTRACKED:
            return False
        return found[0][0] == batch or (limited and found[0][1] in self._full_runs)

    def record(self, entry: int, batch: str, results: Sequence[tuple[Loaded, Outcome]]) -> None:
        """Score outcomes and store them, all or none."""
        scores = [self.task.score(loaded.sample, outcome.prediction) for loaded, outcome in results]
        arrays = [None if item.prediction is None else encode_array(item.prediction) for _, item in results]
        with self.store.transaction():
            for (loaded, outcome), metrics, array in zip(results, scores, arrays, strict=True):
                labelled = outcome.prediction is not None and np.ndim(outcome.prediction) == 0
                identifier = self.store.insert(
                    "outcomes",
                    {
                        "case": loaded.id,
                        "entry": entry,
                        "run": self._run,
                        "machine": self.store.machine(outcome.machine),
                        "batch": _UNTRACKED if outcome.untracked else batch,
                        "metrics": metrics,
                        "label": str(outcome.prediction) if labelled else "",
                    }
                    | {name: getattr(outcome, name) for name in _COPIED},
                )
                if array is not None:
                    self.store.insert(
                        "predictions", {"outcome": identifier, "extras": outcome.extras, "array": array}
                    )

    def settle(self, listed: Collection[tuple[str, str]]) -> None:
        """Given the (group, name) of every case, drop those that the dataset no longer has."""
        stored = self.store.query('SELECT id, "group", name FROM cases WHERE dataset = ?', self.id)
        gone = [(identifier,) for identifier, group, name in stored if (group, name) not in listed]
        with self.store.transaction():
            self.store.query_many("DELETE FROM cases WHERE id = ?", gone)
            self.store.update("datasets", self.id, {"record": self._record | {"size": len(listed)}})


_UNTRACKED = "untracked"
_COPIED = ("status", "seconds", "prepare_seconds", "protocol", "reason", "traceback")
