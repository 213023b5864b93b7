"""Copies the results of several folders into one store."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from segbench.errors import InputError
from segbench.provenance.reads import STORE_NAME
from segbench.store.additions import add_measures, joined_published, measures_of
from segbench.store.database import Row, Store, reading, writing
from segbench.store.ledger import add_array, next_use
from segbench.store.names import relocated
from segbench.store.records import DatasetRecord
from segbench.store.schema import SHOWN_ENTRIES
from segbench.store.versions import add_reads, reads_of

#: Scores that agree to this relative tolerance are the same: published ones are rounded.
TOLERANCE = 1e-5
_SCORES = (
    """SELECT s.*, status FROM scores s JOIN outcomes o ON o.id = outcome WHERE entry = ? ORDER BY s.id"""
)


@dataclass(frozen=True)
class Part:
    """One of the folders of a merge: the one that holds its database, and the one that the user knows."""

    folder: Path
    shown: Path


def merge(
    parts: Sequence[Part], folder: Path, *, predictions: bool = True, wanted: Callable[[str], bool] = bool
) -> None:
    """Add all of the parts to a folder whose lock is held, or, if one does not fit, none.

    What the folder shows stays, except that a success takes the place of the same method's failure, and
    that further seeds of it join its mean. Only the datasets whose names are ``wanted`` are added.
    """
    new = not (folder / STORE_NAME).exists()
    try:
        with writing(folder) as target, target.transaction():
            holders = {name: folder for (name,) in target.query("SELECT name FROM datasets")}
            for part in parts:
                with reading(part.folder) as store:
                    _Copy(store, target, part.shown, predictions).everything(holders, wanted)
    except BaseException:
        if new:
            (folder / STORE_NAME).unlink(missing_ok=True)
        raise


class _Conflict(Exception):
    """Why two folders' results on a dataset are not comparable."""


class _Copy:
    """Each ``_xs`` maps the part's ids to the target's."""

    def __init__(self, part: Store, target: Store, shown: Path, predictions: bool) -> None:
        self._part, self._target, self._shown, self._predictions = part, target, shown, predictions
        self._machines, self._scorers = (
            {row: target.intern(table, name) for row, name in part.query(f"SELECT id, name FROM {table}")}
            for table in ("machines", "scorers")
        )
        known = {record: row for row, record in target.query("SELECT id, record FROM runs")}
        runs = part.query("SELECT id, record FROM runs WHERE id IN (SELECT run FROM outcomes)")
        self._runs = {
            row: known.get(record) or target.insert("runs", {"record": record}) for row, record in runs
        }
        self._versions: dict[int, int] = {}
        for version in part.rows("SELECT * FROM versions ORDER BY id"):
            self._versions[version["id"]] = self._version(version)
        self._outcomes = {row["id"]: row for row in part.rows("SELECT * FROM outcomes")}
        self._copied: dict[int, int] = {}
        self._cases: dict[int, int] = {}

    def everything(self, holders: dict[str, Path], wanted: Callable[[str], bool]) -> None:
        """``holders`` has the folder that each dataset of the target first came from."""
        shown = {entry for (entry,) in self._part.query(SHOWN_ENTRIES)}
        for row in self._part.rows("SELECT * FROM datasets ORDER BY name"):
            if not wanted(row["name"]):
                continue
            try:
                dataset = self._dataset(
                    row["name"], relocated(self._part, row["record"], self._target.folder)
                )
                self._add_cases(row["id"], dataset)
            except _Conflict as conflict:
                raise InputError(
                    f"cannot rank {row['name']} of {self._shown} with that of {holders[row['name']]}: "
                    f"{conflict}."
                ) from None
            holders.setdefault(row["name"], self._shown)
            entries = self._part.rows("SELECT * FROM entries WHERE dataset = ? ORDER BY used", row["id"])
            for newest in (entry for entry in entries if entry["id"] in shown):
                name, twin = self._row_for(newest, dataset)
                for entry in (entry for entry in entries if entry["name"] == newest["name"]):
                    self._add_scores(
                        entry, twin if twin and entry is newest else self._entry(entry, dataset, name)
                    )
                if twin:
                    self._show_with_seeds(twin, newest["record"].get("seeds", ()))

    def _show_with_seeds(self, entry: int, seeds: Sequence[int]) -> None:
        record = self._target.rows("SELECT record FROM entries WHERE id = ?", entry)[0]["record"]
        record["seeds"] = sorted({*record.get("seeds", ()), *seeds})
        self._target.update("entries", entry, {"used": next_use(self._target), "record": record})

    def _version(self, row: Row) -> int:
        reads = reads_of(self._part, row["id"])
        for (held,) in self._target.query(
            "SELECT id FROM versions WHERE key = ? AND code = ?", row["key"], row["code"]
        ):
            if held not in self._versions.values() and reads_of(self._target, held)[: len(reads)] == reads:
                return held
        version = self._target.insert("versions", {"key": row["key"], "code": row["code"]})
        add_reads(self._target, version, reads)
        return version

    def _dataset(self, name: str, record: Row) -> int:
        found = self._target.rows("SELECT id, record FROM datasets WHERE name = ?", name)
        if not found:
            return self._target.insert("datasets", {"name": name, "record": record})
        held = found[0]["record"]
        for key, what in (("task", "task"), ("version", "version"), ("size", "number of cases")):
            if None not in (record[key], held[key]) and record[key] != held[key]:
                raise _Conflict(f"its {what} is {record[key]}, not {held[key]}")
        metrics = {metric["name"]: metric for metric in held["metrics"]}
        decoded = DatasetRecord.decode(record)
        ranking = (*decoded.benchmark.metrics, decoded.metrics[0].name)[0]
        for metric in record["metrics"]:
            other = metrics.setdefault(metric["name"], metric)
            if metric["name"] == ranking and other["version"] != metric["version"]:
                raise _Conflict(
                    f"it was scored by another version of {ranking} (repeat the older run to rescore it)"
                )
            if not other.get("own"):  # a digest of code says nothing of age, so the first stays
                metrics[metric["name"]] = max(other, metric, key=lambda item: item["version"])
        merged = record | held | {"size": held["size"] or record["size"], "metrics": list(metrics.values())}
        self._target.update("datasets", found[0]["id"], {"record": merged | joined_published(record, held)})
        return found[0]["id"]

    def _add_cases(self, old: int, dataset: int) -> None:
        sql = "SELECT * FROM cases WHERE dataset = ? ORDER BY id"
        rows = self._target.rows(sql, dataset)
        held = {(row["group"], row["name"], row["inputs"], row["truth"]): row["id"] for row in rows}
        current = {(row["group"], row["name"]): row for row in rows if row["current"]}
        for row in self._part.rows(sql, old):
            twin = current.setdefault((row["group"], row["name"]), row) if row["current"] else row
            for key, problem in (("inputs", "other inputs"), ("truth", "another truth")):
                if twin[key] != row[key]:
                    raise _Conflict(
                        f"case {'/'.join(filter(None, (row['group'], row['name'])))} has {problem}"
                    )
            found = held.get((row["group"], row["name"], row["inputs"], row["truth"]))
            self._cases[row["id"]] = found or self._target.insert(
                "cases", row | {"id": None, "dataset": dataset}
            )
            if found and row["current"] and twin is row:
                self._target.update("cases", found, {"current": 1})
        size = self._target.value("SELECT json_extract(record, '$.size') FROM datasets WHERE id = ?", dataset)
        if rows and size and len(current) > size:
            raise _Conflict("they have different cases")

    def _row_for(self, entry: Row, dataset: int) -> tuple[str, int]:
        """The name that a method gets, and the target's entry if that is the same method; else 0.

        A namesake with other code, other data or other scores is another method, and is named after its
        folder.
        """
        for attempt in count():
            owner = self._shown.resolve().name + (f" {attempt}" if attempt > 1 else "")
            name = f"{entry['name']} ({owner})" if attempt else entry["name"]
            sql = "SELECT id, version FROM entries WHERE dataset = ? AND name = ? ORDER BY used DESC"
            found = self._target.query(sql, dataset, name)
            if not found:
                break
            if self._alike(found[0][1], self._versions[entry["version"]]):
                held = self._latest(found[0][0])
                own = {(self._cases[s["case"]], s["seed"]): s for s in self._part.rows(_SCORES, entry["id"])}
                if all(self._agree(score, held[key]) for key, score in own.items() if key in held):
                    return name, found[0][0]
        return name, 0

    def _alike(self, first: int, second: int) -> bool:
        codes = {self._target.value("SELECT code FROM versions WHERE id = ?", row) for row in (first, second)}
        one, other = (
            {
                (r.kind, r.beside or r.name): r.fingerprint
                for r in reads_of(self._target, row)
                if r.kind in ("file", "module", "variable")
            }
            for row in (first, second)
        )
        return len(codes) == 1 and all(one[key] == other[key] for key in one.keys() & other.keys())

    def _agree(self, own: Row, held: Row) -> bool:
        if own["metrics"] == held["metrics"] or own["status"] != "ok" or held["status"] != "ok":
            return True
        sql = "SELECT name FROM scorers WHERE id = ?"
        versions = [
            json.loads(self._target.value(sql, row)) for row in (self._scorers[own["scorer"]], held["scorer"])
        ]
        one, other = json.loads(own["metrics"]), json.loads(held["metrics"])
        shared = [key for key in one.keys() & other.keys() if versions[0].get(key) == versions[1].get(key)]
        return all(one[k] == other[k] or math.isclose(one[k], other[k], rel_tol=TOLERANCE) for k in shared)

    def _latest(self, entry: int) -> dict[tuple[int, int], Row]:
        return {(score["case"], score["seed"]): score for score in self._target.rows(_SCORES, entry)}

    def _entry(self, entry: Row, dataset: int, name: str) -> int:
        row = {"dataset": dataset, "name": name, "version": self._versions[entry["version"]]}
        held = self._target.value(
            "SELECT id FROM entries WHERE dataset = ? AND name = ? AND version = ?", *row.values()
        )
        record = relocated(self._part, entry["record"], self._target.folder)
        record |= {} if name == entry["name"] else {"given": name}
        return held or self._target.insert(
            "entries", row | {"used": next_use(self._target), "record": record}
        )

    def _add_scores(self, entry: Row, home: int) -> None:
        held = self._latest(home)
        for score in self._part.rows(_SCORES, entry["id"]):
            case, status, old = self._cases[score["case"]], score.pop("status"), score["id"]
            if (twin := held.get((case, score["seed"]))) and (twin["status"] == "ok" or status != "ok"):
                if twin["status"] == status:
                    self._add_measures(score, case, twin["outcome"])
                continue
            links = {"case": case, "entry": home, "scorer": self._scorers[score["scorer"]]}
            new = self._target.insert(
                "scores", score | links | {"id": None, "outcome": self._outcome(score["outcome"])}
            )
            self._add_measures(score, case, self._outcome(score["outcome"]))
            for source, target in ((old, new), (-score["case"], -case)):
                if image := self._part.value("SELECT image FROM pictures WHERE score = ?", source):
                    self._target.query("INSERT OR IGNORE INTO pictures VALUES (?, ?)", target, image)

    def _add_measures(self, score: Row, case: int, outcome: int) -> None:
        if found := measures_of(self._part, score["case"], score["outcome"]):
            add_measures(
                self._target, [row._replace(case=case, outcome=outcome) for row in found], replace=False
            )

    def _outcome(self, old: int) -> int:
        if old not in self._copied:
            row = self._outcomes[old]
            links = {"version": self._versions[row["version"]], "run": self._runs[row["run"]]}
            row |= links | {"id": None, "machine": self._machines[row["machine"]]}
            self._copied[old] = self._target.insert("outcomes", row)
            sql = (
                "SELECT digest, content, extras FROM predictions JOIN arrays ON id = array WHERE outcome = ?"
            )
            for key, content, extras in self._part.query(sql, old) if self._predictions else ():
                array = add_array(self._target, key, content)
                self._target.insert(
                    "predictions", {"outcome": self._copied[old], "array": array, "extras": extras}
                )
        return self._copied[old]
