"""Reading a result folder."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from segbench.datasets.benchmark import MARKS
from segbench.errors import InputError
from segbench.store.additions import problem_column, read_measures
from segbench.store.codec import decode_extras
from segbench.store.database import Store, reading
from segbench.store.entries import read_entries
from segbench.store.ledger import read_prediction
from segbench.store.packing import unpacked
from segbench.store.records import DatasetRecord, MethodRecord, metric_versions
from segbench.store.schema import SHOWN_ENTRIES

IDENTIFIERS = ["task", "dataset", "group", "case", "method"]
_LEADING = [*IDENTIFIERS, "status", "seconds", "prepare_seconds"]
_DETAILS = ["reason", "traceback", "output", "label", "protocol", "machine", "run", "seed", "inputs", "truth"]
#: The names that no metric may have.
COLUMNS = (*_LEADING, *_DETAILS, *MARKS)
_SCORES = {
    "id": "s.id",
    "case_id": '"case"',
    "seed": "s.seed",
    "outcome": "outcome",
    "machine": "m.name",
    **{name: name for name in ("entry", "scorer", "metrics", "status", "seconds", "prepare_seconds", "run")},
    **{name: name for name in ("label", "protocol", "reason", "traceback", "output")},
}
_CASES = ["case_id", "dataset", "group", "case", "position", "support", "inputs", "truth", "attributes"]


@dataclass(frozen=True)
class Results:
    """Scores, and all that is known about them.

    Attributes
    ----------
    scores : the rows of ``scores.csv``, one per dataset, method and case, from each method's newest version.
        Over several seeds, a row is their mean. The columns ``subset``, ``partial`` and ``tuned_on`` mark
        scores that are not a benchmark's, and exist only where some row is marked.
    details : for the same index: a failure's ``reason`` and ``traceback``; the method's printed ``output``;
        the predicted ``label``; the ``protocol`` if not the dataset's; the ``machine``, ``run`` and ``seed``;
        the digests of the case's ``inputs`` and ``truth``; the weights of pooled metrics; and what
        went wrong in each of the user's metrics, as ``NAME problem``.
    by_seed : the scores with their details, one row per seed, for the methods that have several.
    datasets : by name.
    methods : by (dataset, method).
    runs : the provenance of each run, by id.
    computed, reused : how many outcomes the call that returned these results made, and found still valid.
    notes : what that call has to say, such as how an edit moved a score.
    """

    folder: Path
    scores: pd.DataFrame = field(repr=False)
    details: pd.DataFrame = field(repr=False)
    datasets: dict[str, DatasetRecord] = field(repr=False)
    methods: dict[tuple[str, str], MethodRecord] = field(repr=False)
    runs: dict[int, dict[str, Any]] = field(repr=False)
    by_seed: pd.DataFrame = field(repr=False)
    computed: int = 0
    reused: int = 0
    notes: tuple[str, ...] = field(default=(), repr=False)

    @property
    def failures(self) -> pd.DataFrame:
        """The failed cases, each with its status, reason, traceback and printed output."""
        failed = self.scores.loc[self.scores["status"] != "ok", [*IDENTIFIERS, "status"]]
        return failed.join(self.details[["reason", "traceback", "output"]])

    @property
    def metric_failures(self) -> pd.DataFrame:
        """The cases on which a user's ``metric`` raised or returned nonsense, each with the ``reason``."""
        own = {m.name: m for record in self.datasets.values() for m in record.metrics if m.own}
        parts = [self.scores[IDENTIFIERS].iloc[:0].assign(metric="", reason="")]
        for name, metric in own.items():
            reasons = self.details[problem_column(metric)].fillna("")
            failed = (reasons != "") & (self.scores[name].isna() if name in self.scores else True)
            parts.append(self.scores.loc[failed, IDENTIFIERS].assign(metric=name, reason=reasons[failed]))
        return pd.concat(parts)

    def select(self, rows: Any) -> "Results":
        """The results of just some rows, given a bool for each row of ``scores``."""
        scores = _marked(self.scores[rows], self.datasets)
        entries = set(scores[["dataset", "method"]].drop_duplicates().itertuples(index=False, name=None))
        return replace(
            self,
            scores=scores.drop(columns=[c for c in scores if c not in _LEADING and scores[c].isna().all()]),
            details=self.details.loc[scores.index],
            datasets={name: item for name, item in self.datasets.items() if name in {d for d, _ in entries}},
            methods={key: item for key, item in self.methods.items() if key in entries},
            by_seed=self.by_seed[_keys(self.by_seed).isin(_keys(scores))]
            if len(self.by_seed)
            else self.by_seed,
        )

    def prediction(self, row: int) -> tuple[np.ndarray, dict[str, Any]]:
        """The prediction and the extras behind the row of ``scores``, or of ``by_seed``, with this index."""
        with unpacked(self.folder) as folder, reading(folder) as store:
            prediction, extras = read_prediction(store, outcome_of(store, row))
        if prediction is None:
            raise InputError(f"{self.folder} holds no prediction for row {row}.")
        return prediction, extras

    def extras(self) -> pd.DataFrame:
        """The extras that are numbers or text, such as energies and stage times, indexed like ``scores``."""
        with unpacked(self.folder) as folder, reading(folder) as store:
            rows = store.query(
                "SELECT id, extras FROM scores JOIN predictions USING (outcome) WHERE extras != '' "
                "AND id IN (SELECT value FROM json_each(?))",
                json.dumps(self.scores.index.tolist()),
            )
        table = pd.DataFrame(
            [decode_extras(text, arrays=False) for _, text in rows], [row for row, _ in rows]
        )
        return table.dropna(axis="columns", how="all").reindex(self.scores.index)

    def pictures(self, rows: Collection[int]) -> dict[int, bytes]:
        """The stored gallery pictures (WebP) of those rows that have one."""
        with unpacked(self.folder) as folder, reading(folder) as store:
            return read_pictures(store, rows)

    def case_pictures(self, rows: Collection[int]) -> dict[int, bytes]:
        """For those rows whose case has one, the picture of its inputs and truth."""
        with unpacked(self.folder) as folder, reading(folder) as store:
            return read_case_pictures(store, rows)


def outcome_of(store: Store, score: int) -> int:
    return store.value("SELECT outcome FROM scores WHERE id = ?", int(score)) or 0


def read_pictures(store: Store, scores: Collection[int]) -> dict[int, bytes]:
    sql = "SELECT score, image FROM pictures WHERE score IN (SELECT value FROM json_each(?))"
    return dict(store.query(sql, json.dumps(list(map(int, scores)))))


def read_case_pictures(store: Store, scores: Collection[int]) -> dict[int, bytes]:
    sql = """SELECT id, image FROM scores JOIN pictures ON score = -"case"
        WHERE id IN (SELECT value FROM json_each(?))"""
    return dict(store.query(sql, json.dumps(list(map(int, scores)))))


def load_results(folder: Path) -> Results:
    """Each name's newest version in a result folder. No code from it runs."""
    with reading(folder) as store:
        return read_results(store)


def read_results(store: Store, chosen: Mapping[int, Sequence[int]] | None = None) -> Results:
    """The results of the entries that reports show, or of those ``chosen``, each with its seeds if given."""
    if chosen is None:
        chosen = {entry: () for (entry,) in store.query(SHOWN_ENTRIES)}
    entries = read_entries(store, chosen)
    rows = store.rows("SELECT name, record FROM datasets ORDER BY name")
    datasets = {row["name"]: DatasetRecord.decode(row["record"]) for row in rows}
    table, cases = _read_tables(store, list(chosen), {entry.dataset for entry in entries.values()})
    table["method"] = table["entry"].map({key: entry.name for key, entry in entries.items()})
    table["task"] = table["dataset"].map({name: item.task for name, item in datasets.items()})
    table = table.sort_values(["task", "dataset", "method", "position", "seed"])
    datasets = {name: datasets[name] for name in sorted(table["dataset"].unique())}

    by_task = sorted(datasets.values(), key=lambda item: item.task)
    known = [
        *(m for item in by_task for m in item.description.metrics),
        *(m for item in by_task for m in item.metrics),
    ]
    names = list(dict.fromkeys(metric.name for metric in known))
    values = _current_values(store, table, datasets)
    problems = _add_own_values(store, table, datasets, values)
    attributes = _expand(cases["attributes"]).reindex(table["case_id"]).set_axis(table.index)
    attributes = attributes.rename(
        columns=lambda name: f"case_{name}" if name in (*_LEADING, *MARKS, *names) else name
    )
    scores = pd.concat([table[_LEADING], values.reindex(columns=names), attributes], axis="columns")
    details = table[_DETAILS].join(values.drop(columns=names, errors="ignore")).join(problems)

    counts = table.groupby(["entry", "seed"]).size()
    seeds = {
        key: chosen[key] or _shown_seeds(counts[key], entries[key].seeds) for key in table["entry"].unique()
    }
    several = table["entry"].isin([key for key in seeds if len(counts[key]) > 1])
    by_seed = _marked(scores[several], datasets, details["seed"][several]).assign(**details[several])
    if len(by_seed):
        wanted = pd.MultiIndex.from_frame(table[["entry", "seed"]]).isin(
            [(k, s) for k in seeds for s in seeds[k]]
        )
        scores, details = _mean_over_seeds(
            table[wanted], scores[wanted], details[wanted], list(values), list(problems)
        )
    methods = {
        (entries[k].dataset, entries[k].name): replace(entries[k].record, seeds=tuple(seeds[k]))
        for k in seeds
    }
    runs = {row["id"]: row["record"] for row in store.rows("SELECT id, record FROM runs")}
    return Results(
        store.folder,
        _marked(scores, datasets),
        details,
        datasets,
        dict(sorted(methods.items())),
        runs,
        by_seed,
    )


def _read_tables(store: Store, entries: list[int], datasets: set[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The entries' latest scores on the current cases, with those cases' columns; and the cases."""
    found = store.query(
        """SELECT c.id, d.name, "group", c.name, position, support, inputs, truth, attributes FROM cases c
        JOIN datasets d ON d.id = dataset WHERE current AND d.name IN (SELECT value FROM json_each(?))""",
        json.dumps(list(datasets)),
    )
    cases = pd.DataFrame(found, columns=_CASES).set_index("case_id")
    cases["sharing"] = cases.groupby(["dataset", "support"])["support"].transform("size")
    found = store.query(
        f"""SELECT {", ".join(_SCORES.values())} FROM scores s JOIN outcomes o ON o.id = outcome
        JOIN machines m ON m.id = machine WHERE entry IN (SELECT value FROM json_each(?)) ORDER BY s.id""",
        json.dumps(entries),
    )
    table = pd.DataFrame(found, columns=list(_SCORES)).set_index("id").rename_axis(None)
    table = table.drop_duplicates(["case_id", "entry", "seed"], keep="last").join(
        cases, on="case_id", how="inner"
    )
    table["seconds"] = table["seconds"].astype(float)
    table["prepare_seconds"] = table["prepare_seconds"].astype(float) / table["sharing"]
    return table, cases


def _current_values(store: Store, table: pd.DataFrame, datasets: Mapping[str, DatasetRecord]) -> pd.DataFrame:
    """The metrics and weights. One that was measured by another version than the dataset's is left empty."""
    values = _expand(table["metrics"]).astype(float)
    scorers = {row: json.loads(name) for row, name in store.query("SELECT id, name FROM scorers")}
    for (dataset, scorer), rows in table.groupby(["dataset", "scorer"]).groups.items():
        current = metric_versions(datasets[dataset].metrics)
        if stale := [
            name
            for name, version in scorers[scorer].items()
            if name in values and current.get(name) != version
        ]:
            values.loc[rows, stale] = np.nan
    return values


def _add_own_values(
    store: Store, table: pd.DataFrame, datasets: Mapping[str, DatasetRecord], values: pd.DataFrame
) -> pd.DataFrame:
    """Put users' metrics among the ``values``, and return their problems."""
    problems: dict[str, list[pd.Series]] = {}
    for name, record in datasets.items():
        for metric in (metric for metric in record.metrics if metric.own):
            found = read_measures(store, metric, table[table["dataset"] == name])
            values.loc[found.index, metric.name] = found["value"]
            problems.setdefault(problem_column(metric), []).append(found["problem"])
    return pd.DataFrame({column: pd.concat(parts) for column, parts in problems.items()}, table.index)


def _marked(scores: pd.DataFrame, datasets: Mapping[str, DatasetRecord], *by: pd.Series) -> pd.DataFrame:
    """The scores with a column for each mark that some of them bear."""
    columns: dict[str, np.ndarray] = {}
    for (dataset, *_), rows in scores.groupby(["dataset", "method", *by]).indices.items():
        for mark, text in datasets[dataset].benchmark.marks(len(rows), datasets[dataset].size).items():
            if mark not in columns:
                columns[mark] = np.full(len(scores), None)
            columns[mark][rows] = text
    return scores.assign(**{mark: columns[mark] for mark in MARKS if mark in columns})


def _shown_seeds(counts: pd.Series, asked: Sequence[int]) -> list[int]:
    """Those of the last run, unless another seed has more cases: a short try does not hide a whole result."""
    fullest = [int(seed) for seed in counts.index[counts == counts.max()]]
    return [seed for seed in fullest if seed in asked] or fullest[:1]


def _mean_over_seeds(
    table: pd.DataFrame, scores: pd.DataFrame, details: pd.DataFrame, numbers: list[str], problems: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One row for each case: that of its first failure or first seed, with the means of all.

    A value that a user's metric lacks under one seed is lacking in the mean too, and its problem is kept.
    """
    case = table.groupby(["entry", "case_id"], sort=False).ngroup()
    first = (table["status"] == "ok").groupby(case).idxmin()
    for column in problems:
        name, texts = column.removesuffix(" problem"), details[column]
        scores = scores.assign(
            **{name: scores[name].mask(scores[name].isna().groupby(case).transform("any"))}
        )
        worst = (
            texts.mask(texts == "").groupby(case).transform("first").where(lambda found: found.notna(), "")
        )
        details = details.assign(**{column: worst.mask(texts.isna().groupby(case).transform("any"))})
    means = []
    for frame in (scores, details):
        columns = [name for name in (*numbers, "seconds", "prepare_seconds") if name in frame]
        means.append(frame.assign(**frame[columns].groupby(case).transform("mean")).loc[first])
    return means[0], means[1]


def _keys(scores: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(scores[IDENTIFIERS])


def _expand(column: pd.Series) -> pd.DataFrame:
    return pd.DataFrame(json.loads(f"[{','.join(column)}]"), index=column.index)
