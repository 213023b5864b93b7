"""One dataset's part of the store during a run. It adds rows, and deletes none."""

import json
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from segbench.store.codec import array_digest, decode_array, decode_extras, encode_array
from segbench.store.database import Row, Store
from segbench.store.records import Outcome
from segbench.store.schema import SHOWN_ENTRIES

_COPIED = ("status", "seconds", "prepare_seconds", "protocol", "reason", "traceback", "output")
_OUTCOME = "outcomes.id, version, reads, batch, run, status"
_SCORE = 'scores.id, "case", entry, seed, outcome, scorer, metrics'


class Stored(NamedTuple):
    """As much of an outcome as says whether it may be reused."""

    id: int
    version: int
    reads: int
    batch: str
    run: int
    status: str


class Score(NamedTuple):
    id: int
    case: int
    entry: int
    seed: int
    outcome: int
    scorer: int
    metrics: str


def begin_run(store: Store, record: Row) -> int:
    return store.insert("runs", {"record": record})


class Ledger:
    """``shown`` has the entries that reports showed when the run began."""

    def __init__(self, store: Store, dataset: int, name: str, run: int) -> None:
        self.store, self.id, self.name, self._run = store, dataset, name, run
        self.shown = self.entries_shown_now()
        sql = """SELECT id FROM runs
            WHERE json_extract(record, '$.limit') IS NULL AND json_extract(record, '$.cases') IS NULL"""
        self.whole_runs = {run for (run,) in store.query(sql)}
        self._last_outcome = store.value("SELECT max(id) FROM outcomes") or 0
        self._scorers: dict[int, dict[str, int]] = {}

    def entries_shown_now(self) -> set[int]:
        sql = f"SELECT id FROM entries WHERE dataset = ? AND id IN ({SHOWN_ENTRIES})"
        return {entry for (entry,) in self.store.query(sql, self.id)}

    def register(self, group: str, name: str, inputs: str, truth: str, **rest: Any) -> tuple[int, str]:
        """Make this the case's current content. Returns its id, and which of the two digests has changed."""
        sql = 'SELECT id, inputs, truth, current FROM cases WHERE dataset = ? AND "group" = ? AND name = ?'
        rows, identifier, change = self.store.query(sql, self.id, group, name), 0, ""
        for row, old_inputs, old_truth, current in rows:
            if (old_inputs, old_truth) == (inputs, truth):
                identifier = row
            elif current:
                self.store.update("cases", row, {"current": 0})
                change = "truth" if old_inputs == inputs else "inputs"
        if identifier:
            self.store.update("cases", identifier, {"current": 1, **rest})
            return identifier, change
        row = {
            "dataset": self.id,
            "group": group,
            "name": name,
            "inputs": inputs,
            "truth": truth,
            "current": 1,
        }
        return self.store.insert("cases", row | rest), change

    def scores_under_any_truth(self, group: str, name: str, inputs: str) -> list[Score]:
        """A case's scores, oldest first."""
        sql = f"""SELECT {_SCORE} FROM cases JOIN scores ON "case" = cases.id
            WHERE dataset = ? AND "group" = ? AND name = ? AND inputs = ? ORDER BY scores.id"""
        return list(map(Score._make, self.store.query(sql, self.id, group, name, inputs)))

    def score_of(self, outcome: int, truth: str) -> Score | None:
        """The latest score of an outcome against this truth, in any dataset."""
        sql = f"""SELECT {_SCORE} FROM scores CROSS JOIN cases ON "case" = cases.id
            WHERE outcome = ? AND truth = ? ORDER BY scores.id DESC LIMIT 1"""
        return next(map(Score._make, self.store.query(sql, outcome, truth)), None)

    def scored_outcome(self, case: int, entry: int, seed: int) -> Stored | None:
        """The outcome that an entry shows for a case."""
        sql = f"""SELECT {_OUTCOME} FROM scores JOIN outcomes ON outcomes.id = outcome
            WHERE "case" = ? AND entry = ? AND scores.seed = ? ORDER BY scores.id DESC LIMIT 1"""
        return next(map(Stored._make, self.store.query(sql, case, entry, seed)), None)

    def successes(self, inputs: str, seed: int, versions: Collection[int]) -> list[Stored]:
        """What earlier runs of these versions made of these inputs, newest first."""
        sql = f"""SELECT {_OUTCOME} FROM outcomes
            WHERE inputs = ? AND version IN ({",".join(map(str, versions))})
            AND id <= ? AND seed = ? AND status = 'ok' ORDER BY id DESC LIMIT 200"""
        return (
            list(map(Stored._make, self.store.query(sql, inputs, self._last_outcome, seed)))
            if versions
            else []
        )

    def can_be_scored(self, outcome: int) -> bool:
        """Whether it is a failure, or has kept its prediction."""
        sql = """SELECT status != 'ok' OR array NOT NULL FROM outcomes
            LEFT JOIN predictions ON outcome = id WHERE id = ?"""
        return bool(self.store.value(sql, outcome))

    def scorer(self, identifier: int) -> dict[str, int]:
        if identifier not in self._scorers:
            self._scorers[identifier] = json.loads(
                self.store.value("SELECT name FROM scorers WHERE id = ?", identifier)
            )
        return self._scorers[identifier]

    def entry(self, name: str, version: int) -> tuple[int, Row]:
        """The id and the record of a version's entry; 0 and nothing if it has none yet."""
        sql = "SELECT id, record FROM entries WHERE dataset = ? AND name = ? AND version = ?"
        return next(
            ((row["id"], row["record"]) for row in self.store.rows(sql, self.id, name, version)), (0, {})
        )

    def previous_entry(self, name: str, version: int) -> int:
        """The entry of the last other version that this name had here, or 0."""
        sql = "SELECT id FROM entries WHERE dataset = ? AND name = ? AND version != ? ORDER BY used DESC"
        return self.store.value(sql, self.id, name, version) or 0

    def show(self, name: str, version: int, record: Row) -> int:
        """Make a version the one that reports show under a name, and return its entry."""
        with self.store.transaction():
            identifier, old = self.entry(name, version)
            row = {"used": next_use(self.store), "record": old | record}
            if identifier:
                self.store.update("entries", identifier, row)
            return identifier or self.store.insert(
                "entries", {"dataset": self.id, "name": name, "version": version, **row}
            )

    def pack(self, outcome: Outcome) -> tuple[str, bytes] | None:
        """A prediction's digest and, unless the store has it, its bytes. It is slow, so it needs no lock."""
        if outcome.prediction is None:
            return None
        key = array_digest(outcome.prediction)
        held = self.store.value("SELECT id FROM arrays WHERE digest = ?", key)
        return key, b"" if held else encode_array(outcome.prediction)

    def add_outcome(self, outcome: Outcome, packed: tuple[str, bytes] | None, **identity: Any) -> int:
        """``identity`` holds the columns ``version``, ``reads``, ``inputs``, ``seed`` and ``batch``."""
        labelled = outcome.prediction is not None and np.ndim(outcome.prediction) == 0
        row = identity | {name: getattr(outcome, name) for name in _COPIED}
        row |= {"run": self._run, "machine": self.store.intern("machines", outcome.machine)}
        identifier = self.store.insert(
            "outcomes", row | {"label": str(outcome.prediction) if labelled else ""}
        )
        if packed:
            array = add_array(self.store, *packed)
            self.store.insert(
                "predictions", {"outcome": identifier, "array": array, "extras": outcome.extras}
            )
        return identifier

    def add_score(
        self,
        case: int,
        entry: int,
        seed: int,
        outcome: int,
        versions: Mapping[str, int],
        metrics: Mapping[str, float],
    ) -> None:
        row = {"case": case, "entry": entry, "seed": seed, "outcome": outcome, "metrics": metrics}
        self.store.insert("scores", row | {"scorer": self.store.intern("scorers", versions)})

    def add_picture(self, score: int, image: bytes) -> None:
        self.store.insert("pictures", {"score": score, "image": image})

    def add_case_picture(self, score: int, image: bytes) -> None:
        """Keep the picture of the case that this is a score of."""
        sql = 'INSERT OR IGNORE INTO pictures SELECT -"case", ? FROM scores WHERE id = ?'
        self.store.query(sql, image, score)

    def count_scores(self, entry: int) -> int:
        return self.store.value("SELECT count(*) FROM scores WHERE entry = ?", entry) if entry else 0

    def latest_values(self, name: str) -> list[tuple[str, str, bool, dict[str, float]]]:
        """Each case's group and name, whether a method last failed on it, and how it scored."""
        sql = """SELECT "group", c.name, status != 'ok', metrics, max(used << 32 | s.id) FROM cases c
            JOIN scores s ON "case" = c.id JOIN entries e ON e.id = entry JOIN outcomes o ON o.id = outcome
            WHERE c.dataset = ? AND current AND e.name = ? GROUP BY c.id ORDER BY position"""
        return [(*row[:3], json.loads(row[3])) for row in self.store.query(sql, self.id, name)]

    def stored_cases(self) -> dict[tuple[str, str], bool]:
        """Each case that the dataset has had, and whether reports show it."""
        sql = 'SELECT "group", name, max(current) FROM cases WHERE dataset = ? GROUP BY 1, 2'
        return {(group, name): bool(current) for group, name, current in self.store.query(sql, self.id)}

    def close_list(self, listed: Collection[tuple[str, str]]) -> int:
        """Given the group and name of every case, hide the others, and return how many those are."""
        sql = 'SELECT id, "group", name FROM cases WHERE dataset = ? AND current'
        gone = [(row,) for row, *key in self.store.query(sql, self.id) if tuple(key) not in listed]
        with self.store.transaction():
            self.store.query_many("UPDATE cases SET current = 0 WHERE id = ?", gone)
            self.store.query(
                "UPDATE datasets SET record = json_set(record, '$.size', ?) WHERE id = ?",
                len(listed),
                self.id,
            )
        return len(gone)


def next_use(store: Store) -> int:
    """The ``used`` that makes an entry the newest."""
    return 1 + (store.value("SELECT max(used) FROM entries") or 0)


def add_array(store: Store, key: str | None, content: bytes) -> int:
    """Equal predictions are stored once."""
    held = store.value("SELECT id FROM arrays WHERE digest = ?", key)
    return held or store.insert("arrays", {"digest": key, "content": content})


def read_prediction(store: Store, outcome: int) -> tuple[np.ndarray | None, dict[str, Any]]:
    """An outcome's prediction and extras; None and nothing if it has none."""
    sql = "SELECT content, extras FROM predictions JOIN arrays ON id = array WHERE outcome = ?"
    found = store.query(sql, outcome)
    return (decode_array(found[0][0]), decode_extras(found[0][1])) if found else (None, {})
