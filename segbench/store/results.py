"""Reading a result folder."""

import json
import os
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from segbench.datasets.benchmark import Benchmark, Published
from segbench.errors import InputError
from segbench.store.codec import decode_array, decode_extras
from segbench.store.database import Store, reading
from segbench.tasks import get_task

IDENTIFIERS = ["task", "dataset", "group", "case", "method"]
_LEADING = [*IDENTIFIERS, "status", "seconds", "prepare_seconds"]
_DETAILS = ["reason", "traceback", "label", "protocol", "machine", "run", "inputs", "truth", "scorer"]
_OUTCOMES = """
SELECT outcomes.id, "case" AS case_id, entries.name AS method, status, seconds, prepare_seconds, metrics,
       label, protocol, reason, traceback, run, machines.name AS machine
FROM outcomes JOIN entries ON entries.id = entry JOIN machines ON machines.id = machine
"""
_ENTRIES = """
SELECT datasets.name, entries.name, key, entries.record FROM entries JOIN datasets ON datasets.id = dataset
"""
_CASES = """
SELECT cases.id AS case_id, datasets.name AS dataset, "group", cases.name AS "case", position, support,
       inputs, truth, scorer, attributes
FROM cases JOIN datasets ON datasets.id = dataset
"""


@dataclass(frozen=True)
class DatasetRecord:
    """A dataset in a result folder; see `segbench.datasets.base.Dataset`.

    ``size`` is how many cases the whole dataset has (None if no run got to its end). Results on fewer
    are partial.
    """

    task: str
    version: str
    generated: bool
    note: str
    paper: bool
    origin: str
    size: int | None
    reading: str = ""
    benchmark: Benchmark = field(default_factory=Benchmark)


@dataclass(frozen=True)
class MethodRecord:
    """A method as it ran on one dataset. ``parameters`` include the defaults."""

    key: str
    kind: str
    summary: str
    citation: str
    departures: list[str]
    parameters: dict[str, Any]
    libraries: dict[str, str]


@dataclass(frozen=True)
class Results:
    """Scores, and all that is known about them.

    Attributes
    ----------
    scores : the rows of ``scores.csv``, one per dataset, method and case, indexed by the outcome's id.
    details : for the same index: a failure's ``reason`` and ``traceback``; the predicted ``label``; the
        ``protocol`` if not the dataset's; the ``machine`` and ``run``; and the digests of the case's
        ``inputs``, its ``truth`` and the ``scorer``.
    datasets : by name.
    methods : by (dataset, method).
    runs : the provenance of each run, by id.
    computed, reused : how many outcomes the call that returned these results made, and found still valid.
    """

    folder: Path
    scores: pd.DataFrame = field(repr=False)
    details: pd.DataFrame = field(repr=False)
    datasets: dict[str, DatasetRecord] = field(repr=False)
    methods: dict[tuple[str, str], MethodRecord] = field(repr=False)
    runs: dict[int, dict[str, Any]] = field(repr=False)
    computed: int = 0
    reused: int = 0

    @property
    def failures(self) -> pd.DataFrame:
        """The failed cases, each with its status, reason and traceback."""
        failed = self.scores["status"] != "ok"
        return self.scores.loc[failed, [*IDENTIFIERS, "status"]].join(self.details[["reason", "traceback"]])

    def select(self, rows: Any) -> "Results":
        """The results of just some rows, given a bool for each row of ``scores``."""
        scores = self.scores[rows]
        entries = set(scores[["dataset", "method"]].drop_duplicates().itertuples(index=False, name=None))
        return replace(
            self,
            scores=scores.drop(columns=[c for c in scores if c not in _LEADING and scores[c].isna().all()]),
            details=self.details.loc[scores.index],
            datasets={name: item for name, item in self.datasets.items() if name in {d for d, _ in entries}},
            methods={key: item for key, item in self.methods.items() if key in entries},
        )

    def prediction(self, row: int) -> tuple[np.ndarray, dict[str, Any]]:
        """The prediction and the extras behind the row of ``scores`` with this index."""
        with reading(self.folder) as store:
            found = store.query("SELECT array, extras FROM predictions WHERE outcome = ?", int(row))
        if not found:
            raise InputError(f"{self.folder} holds no prediction for row {row}.")
        return decode_array(found[0][0]), decode_extras(found[0][1])

    def extras(self) -> pd.DataFrame:
        """The extras that are numbers or text, such as energies and stage times, indexed like ``scores``."""
        with reading(self.folder) as store:
            rows = store.query("SELECT outcome, extras FROM predictions WHERE extras != ''")
        found = {row: decode_extras(text, arrays=False) for row, text in rows if row in self.scores.index}
        table = pd.DataFrame(list(found.values()), index=list(found))
        return table.dropna(axis="columns", how="all").reindex(self.scores.index)

    def pictures(self, rows: Collection[int]) -> dict[int, bytes]:
        """The stored gallery pictures (WebP) of those rows that have one."""
        with reading(self.folder) as store:
            sql = "SELECT outcome, image FROM pictures WHERE outcome = ?"
            return dict(pair for row in rows for pair in store.query(sql, int(row)))


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Everything in a result folder. No code from it runs."""
    with reading(Path(folder)) as store:
        return read_results(store, Path(folder))


def read_results(store: Store, folder: Path) -> Results:
    """Everything in an open store."""
    datasets = {
        name: _dataset_record(json.loads(record))
        for name, record in store.query("SELECT name, record FROM datasets ORDER BY name")
    }
    methods = {
        (row[0], row[1]): MethodRecord(row[2], **json.loads(row[3])) for row in sorted(store.query(_ENTRIES))
    }
    runs = {run: json.loads(record) for run, record in store.query("SELECT id, record FROM runs")}

    cases = store.table(_CASES).set_index("case_id")
    cases["task"] = cases["dataset"].map({name: item.task for name, item in datasets.items()})
    cases["sharing"] = cases.groupby(["dataset", "support"])["support"].transform("size")
    table = store.table(_OUTCOMES).set_index("id").rename_axis(None).join(cases, on="case_id")
    table = table.sort_values(["task", "dataset", "method", "position"])
    table["seconds"] = table["seconds"].astype(float)
    table["prepare_seconds"] = table["prepare_seconds"].astype(float) / table["sharing"]

    names = [metric.name for task in table["task"].unique() for metric in get_task(task).metrics]
    values = _expand(table["metrics"]).astype(float)
    metrics = values.reindex(columns=list(dict.fromkeys(names)))
    details = table[_DETAILS].join(values.drop(columns=names, errors="ignore"))
    attributes = _expand(cases["attributes"]).reindex(table["case_id"]).set_axis(table.index)
    attributes = attributes.rename(
        columns=lambda name: f"case_{name}" if name in (*_LEADING, *names) else name
    )
    scores = pd.concat([table[_LEADING], metrics, attributes], axis="columns")
    present = set(table[["dataset", "method"]].drop_duplicates().itertuples(index=False, name=None))
    datasets = {name: item for name, item in datasets.items() if any(name == key[0] for key in present)}
    methods = {key: item for key, item in methods.items() if key in present}
    return Results(folder, scores, details, datasets, methods, runs)


def _dataset_record(fields: dict[str, Any]) -> DatasetRecord:
    declared = fields.get("benchmark", {})
    published = tuple(Published(**row) for row in declared.get("published", ()))
    benchmark = Benchmark(
        **declared
        | {key: tuple(declared.get(key, ())) for key in ("metrics", "unweighted")}
        | {"published": published}
    )
    return replace(DatasetRecord(**fields), benchmark=benchmark)


def _expand(column: pd.Series) -> pd.DataFrame:
    return pd.DataFrame(json.loads(f"[{','.join(column)}]"), index=column.index)
