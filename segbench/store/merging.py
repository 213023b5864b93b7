"""Copies the results of several folders into one store."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from segbench.errors import InputError
from segbench.store.database import FILE_NAME, Store, reading, writing

#: Scores that agree to this relative tolerance are the same: published ones are rounded.
TOLERANCE = 1e-5
_CASE = ("group", "name", "position", "support", "inputs", "truth", "scorer", "attributes")
_OUTCOME = (
    "batch",
    "status",
    "seconds",
    "prepare_seconds",
    "metrics",
    "label",
    "protocol",
    "reason",
    "traceback",
)
_CONFLICTS = {
    "inputs": "has other inputs",
    "truth": "has another truth",
    "scorer": "was scored by other code (run both again with one version of segbench)",
}
Row = dict[str, Any]


@dataclass(frozen=True)
class Source:
    """The folder that holds a database, and the one that the user knows it as."""

    folder: Path
    shown: Path


def merge(sources: Sequence[Source], folder: Path, *, predictions: bool = True) -> None:
    """Add all of the sources to a folder whose lock is held, or, if one does not fit, none.

    What the folder holds stays, except that a success replaces the same method's failure on a case.
    """
    new = not (folder / FILE_NAME).exists()
    try:
        with writing(folder) as target, target.transaction():
            holders = {name: folder for (name,) in target.query("SELECT name FROM datasets")}
            for source in sources:
                with reading(source.folder) as store:
                    _Copy(store, target, source.shown, predictions).everything(holders)
    except BaseException:
        if new:
            (folder / FILE_NAME).unlink(missing_ok=True)
        raise


class _Copy:
    def __init__(self, source: Store, target: Store, shown: Path, predictions: bool) -> None:
        self._source, self._target, self._shown = source, target, shown
        self._blobs = {"pictures": ("image",)} | ({"predictions": ("extras", "array")} if predictions else {})
        self._machines = {
            row: target.machine(name) for row, name in source.query("SELECT id, name FROM machines")
        }
        known = {record: row for row, record in target.query("SELECT id, record FROM runs")}
        self._runs = {
            row: known.get(record) or target.insert("runs", {"record": record})
            for row, record in source.query(
                "SELECT id, record FROM runs WHERE id IN (SELECT run FROM outcomes)"
            )
        }

    def everything(self, holders: dict[str, Path]) -> None:
        """``holders`` has the folder that each dataset of the target first came from."""
        for old, name, record in self._source.query("SELECT id, name, record FROM datasets ORDER BY name"):
            try:
                dataset = self._dataset(name, json.loads(record))
                cases = self._cases(old, dataset)
            except _Conflict as conflict:
                raise InputError(
                    f"cannot rank {name} of {self._shown} with that of {holders[name]}: {conflict}."
                ) from None
            holders.setdefault(name, self._shown)
            for entry in _rows(self._source, "entries", ("name", "key", "record"), "dataset", old):
                self._entry(entry, dataset, cases)

    def _dataset(self, name: str, record: Row) -> int:
        found = self._target.query("SELECT id, record FROM datasets WHERE name = ?", name)
        if not found:
            return self._target.insert("datasets", {"name": name, "record": record})
        held = json.loads(found[0][1])
        for key, what in (("task", "task"), ("version", "version"), ("size", "number of cases")):
            if None not in (record[key], held[key]) and record[key] != held[key]:
                raise _Conflict(f"its {what} is {record[key]}, not {held[key]}")
        self._target.update(
            "datasets", found[0][0], {"record": held | {"size": held["size"] or record["size"]}}
        )
        return found[0][0]

    def _cases(self, old: int, dataset: int) -> dict[int, int]:
        """The target's id for each of the source's cases."""
        held = {
            (row["group"], row["name"]): row
            for row in _rows(self._target, "cases", _CASE, "dataset", dataset)
        }
        ids, total = {}, len(held)
        for row in _rows(self._source, "cases", _CASE, "dataset", old):
            twin = held.get((row["group"], row["name"]))
            for key, problem in _CONFLICTS.items():
                if twin and twin[key] != row[key]:
                    raise _Conflict(f"case {'/'.join(filter(None, (row['group'], row['name'])))} {problem}")
            total += twin is None
            values = {"dataset": dataset} | {key: row[key] for key in _CASE}
            ids[row["id"]] = twin["id"] if twin else self._target.insert("cases", values)
        size = json.loads(self._target.query("SELECT record FROM datasets WHERE id = ?", dataset)[0][0])[
            "size"
        ]
        if held and size and total > size:
            raise _Conflict("they have different cases")
        return ids

    def _entry(self, entry: Row, dataset: int, cases: Mapping[int, int]) -> None:
        columns = ("case", "run", "machine", *_OUTCOME)
        outcomes = {
            cases[row["case"]]: row for row in _rows(self._source, "outcomes", columns, "entry", entry["id"])
        }
        home, held = self._home(entry, dataset, outcomes)
        for case, row in outcomes.items():
            if case in held and (held[case]["status"] == "ok" or row["status"] != "ok"):
                continue
            links = {
                "case": case,
                "entry": home,
                "run": self._runs[row["run"]],
                "machine": self._machines[row["machine"]],
            }
            outcome = self._target.insert("outcomes", links | {key: row[key] for key in _OUTCOME})
            for table, names in self._blobs.items():
                for values in self._source.query(
                    f"SELECT {', '.join(names)} FROM {table} WHERE outcome = ?", row["id"]
                ):
                    self._target.insert(table, {"outcome": outcome, **dict(zip(names, values, strict=True))})

    def _home(self, entry: Row, dataset: int, outcomes: Mapping[int, Row]) -> tuple[int, dict[int, Row]]:
        """The target's entry for a method, and its outcomes by case.

        A namesake with other code or other scores is another method, and is named after its folder.
        """
        for attempt in count():
            owner = f"{self._shown.resolve().name}{f' {attempt}' * (attempt > 1)}"
            name = f"{entry['name']} ({owner})" if attempt else entry["name"]
            found = self._target.query(
                "SELECT id, key FROM entries WHERE dataset = ? AND name = ?", dataset, name
            )
            if not found:
                break
            if found[0][1] == entry["key"]:
                rows = _rows(self._target, "outcomes", ("case", "status", "metrics"), "entry", found[0][0])
                if all(_agree(row, outcomes[row["case"]]) for row in rows if row["case"] in outcomes):
                    return found[0][0], {row["case"]: row for row in rows}
        values = {"dataset": dataset, "name": name, "key": entry["key"], "record": entry["record"]}
        return self._target.insert("entries", values), {}


class _Conflict(Exception):
    """Why two folders' results on a dataset are not comparable."""


def _rows(store: Store, table: str, columns: Sequence[str], parent: str, identifier: int) -> list[Row]:
    names = ("id", *columns)
    listed = ", ".join(f'"{name}"' for name in names)
    found = store.query(f"SELECT {listed} FROM {table} WHERE {parent} = ? ORDER BY id", identifier)
    return [dict(zip(names, row, strict=True)) for row in found]


def _agree(first: Row, second: Row) -> bool:
    if first["metrics"] == second["metrics"] or first["status"] != "ok" or second["status"] != "ok":
        return True
    one, other = json.loads(first["metrics"]), json.loads(second["metrics"])
    return one.keys() == other.keys() and all(math.isclose(one[k], other[k], rel_tol=TOLERANCE) for k in one)
