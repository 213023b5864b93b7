"""What users add to stored results: the values of their own metrics, and published scores."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import NamedTuple

import pandas as pd

from segbench.datasets.benchmark import Published
from segbench.store.database import Row, Store
from segbench.tasks.base import Metric


class Measure(NamedTuple):
    """What a user's metric made of an outcome on a case. ``problem`` is what was wrong, if anything was."""

    case: int
    outcome: int
    name: str
    version: int
    value: float | None
    problem: str


def problem_column(metric: Metric) -> str:
    """The column of `Results.details` with a user's metric's problems; NaN where it was not computed."""
    return f"{metric.name} problem"


def add_measures(store: Store, measures: Iterable[Measure], *, replace: bool = True) -> None:
    store.query_many(
        f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO measures VALUES (?, ?, ?, ?, ?, ?)", measures
    )


def measures_of(store: Store, case: int, outcome: int) -> list[Measure]:
    sql = 'SELECT * FROM measures WHERE "case" = ? AND outcome = ?'
    return list(map(Measure._make, store.query(sql, case, outcome)))


def shown_outcomes(store: Store, case: int, entries: Collection[int]) -> set[int]:
    """Those that these entries show for a case, under any seed."""
    sql = 'SELECT entry, outcome, max(id) FROM scores WHERE "case" = ? GROUP BY entry, seed'
    return {outcome for entry, outcome, _ in store.query(sql, case) if entry in entries}


def read_measures(store: Store, metric: Metric, rows: pd.DataFrame) -> pd.DataFrame:
    """The ``value`` and the ``problem`` of these rows, which have a ``case_id`` and an ``outcome``."""
    sql = 'SELECT "case", outcome, value, problem FROM measures WHERE name = ? AND version = ?'
    keys = ["case_id", "outcome"]
    found = pd.DataFrame(store.query(sql, metric.name, metric.version), columns=[*keys, "value", "problem"])
    found = found.astype({"case_id": int, "outcome": int, "value": float, "problem": object})
    return rows[keys].join(found.set_index(keys), on=keys)


def add_published(store: Store, rows: Mapping[str, Sequence[Published]]) -> None:
    """Keep rows with their datasets, each in place of one for the same method and source."""
    with store.transaction():
        for dataset in store.rows("SELECT id, name, record FROM datasets"):
            if added := rows.get(dataset["name"]):
                kept = joined_published(dataset["record"], {"published": list(map(asdict, added))})
                store.update("datasets", dataset["id"], {"record": dataset["record"] | kept})


def joined_published(*records: Row) -> Row:
    """The part of a dataset's record that has the published rows of all these. Later ones win."""
    rows = {(row["method"], row["source"]): row for record in records for row in record.get("published", ())}
    return {"published": list(rows.values())}


def remove_addition(store: Store, name: str) -> list[str]:
    """Delete the users' metrics and published rows of this name. Returns a line for each that there was."""
    lines = []
    for dataset in store.rows("SELECT id, name, record FROM datasets"):
        record = dataset["record"]
        metrics = [metric for metric in record["metrics"] if not metric.get("own") or metric["name"] != name]
        published = [row for row in record.get("published", ()) if row["method"] != name]
        if metrics != record["metrics"]:
            lines.append(f"the metric {name} on {dataset['name']}")
        if published != record.get("published", []):
            lines.append(f"the published scores of {name} on {dataset['name']}")
        store.update(
            "datasets", dataset["id"], {"record": record | {"metrics": metrics, "published": published}}
        )
    store.query("DELETE FROM measures WHERE name = ?", name)
    return lines


def prune_measures(store: Store) -> None:
    """Delete the values of metrics' older code."""
    records = [row["record"] for row in store.rows("SELECT record FROM datasets")]
    versions = [metric["version"] for record in records for metric in record["metrics"]]
    store.query(
        "DELETE FROM measures WHERE version NOT IN (SELECT value FROM json_each(?))", json.dumps(versions)
    )
