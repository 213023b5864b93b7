"""Which metrics a dataset is reported in, and how its cases' scores become one number."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from segbench.datasets.benchmark import Average
from segbench.errors import unknown
from segbench.store.additions import problem_column
from segbench.store.records import DatasetRecord
from segbench.store.results import Results
from segbench.tasks.base import Metric

#: Each completes "A score is ...".
DESCRIPTIONS = {
    "case": "the mean over cases",
    "group": "the mean of the groups' means",
    "pooled": "pooled over all cases",
    "pooled-by-group": "pooled within each group, then averaged over the groups",
}
_HEADINGS = ("Rank", "Method", "95% interval", "SD over seeds", "Ties", "Time", "Prepare", "Failed", "Kind")


def detailed(results: Results) -> pd.DataFrame:
    """The scores with their details and weights, which displace any case attributes of the same names."""
    return results.scores.assign(**results.details)


def average(rows: pd.DataFrame, metric: Metric, how: Average) -> float:
    """A method's score from its rows of `detailed`. Cases without a value are left out."""
    shares = weights(rows, metric, how)
    if not shares.any():
        return np.nan
    return float(np.average(np.nan_to_num(rows[metric.name].to_numpy(float)), weights=shares))


def weights(rows: pd.DataFrame, metric: Metric, how: Average) -> np.ndarray:
    """What each row weighs in `average`, which is 0 without a value."""
    known = np.isfinite(rows[metric.name].to_numpy(float))
    own = known.astype(float)
    if how.startswith("pooled") and metric.weight in rows:
        given = rows[metric.weight].astype(float)
        # A failure may lack its weight, and must not count for less because of that.
        own *= given.fillna(given.max()).fillna(1).to_numpy()
    if not how.endswith("group"):
        return own if own.any() else known.astype(float)
    group = pd.factorize(rows["group"])[0]
    own = np.where(
        np.bincount(group, own)[group] > 0, own, known
    )  # as where all of a group's masks are empty
    return np.divide(own, np.bincount(group, own)[group], out=np.zeros(len(own)), where=own > 0)


def group_averages(rows: pd.DataFrame, metric: Metric, how: Average) -> pd.Series:
    """The score of each group, in the rows' order."""
    shares = weights(rows, metric, "pooled-by-group" if how.startswith("pooled") else "group")
    return (rows[metric.name] * shares).groupby(rows["group"], sort=False).sum(min_count=1)


def without_gaps(peers: Sequence[pd.DataFrame], metric: Metric) -> list[pd.Series]:
    """The values of methods that ran on the same cases, where having no value never pays.

    A case that has a value for another method, or that all failed on, gets the worst value of them all.
    A user's metric may well favour an empty answer, so a failed case gets no better than that in it.
    """
    values = np.array([rows[metric.name] for rows in peers], float)
    gaps = np.isnan(values)
    if (gaps.any() or metric.own) and not gaps.all():
        failed = np.array([rows["status"] != "ok" for rows in peers])
        worst = np.nanmin(values) if metric.higher_is_better else np.nanmax(values)
        values[gaps & (~gaps.all(axis=0) | failed.all(axis=0))] = worst
        if metric.own:
            values[failed & ~gaps] = worst
    return [pd.Series(row, rows.index) for row, rows in zip(values, peers, strict=True)]


def was_measured(rows: pd.DataFrame, metric: Metric) -> bool:
    """Whether a method has been scored with a metric, whatever came of that.

    It has not if it came before the metric did, or its version, and has not been scored again since.
    """
    if metric.own:
        return problem_column(metric) in rows and bool(rows[problem_column(metric)].notna().all())
    return metric.name in rows and bool(rows[metric.name].notna().any() or (rows["status"] != "ok").all())


def known_metrics(record: DatasetRecord) -> dict[str, Metric]:
    """The task's and the user's by name, weighted as the dataset declares. No two have one title."""
    known = {
        metric.name: replace(metric, weight="") if metric.name in record.benchmark.unweighted else metric
        for metric in record.description.metrics
    }
    for metric in (metric for metric in record.metrics if metric.own and metric.name not in known):
        taken = metric.title in (*_HEADINGS, *(other.title for other in known.values()))
        known[metric.name] = replace(metric, title=f"{metric.title} ({metric.name})") if taken else metric
    return known


def reported_metrics(record: DatasetRecord) -> list[Metric]:
    """Those that a dataset's tables show: its own, and the user's. The first ranks."""
    known = known_metrics(record)
    declared = [name for name in record.benchmark.metrics if name in known]
    usual = declared or [name for name, metric in known.items() if not metric.special]
    return [known[name] for name in dict.fromkeys([*usual, *(name for name in known if known[name].own)])]


def leading_metric(record: DatasetRecord, rows: pd.DataFrame) -> Metric | None:
    """The first reported metric that these rows have values of."""
    return next((m for m in reported_metrics(record) if m.name in rows and rows[m.name].notna().any()), None)


def ranked_by(results: Results, name: str | None, *, lenient: bool = False) -> Results:
    """The same results, in which this metric ranks every dataset that has values of it.

    If none has, that is an error or, if ``lenient``, a note.
    """
    if name is None:
        return results
    counts = results.scores.groupby("dataset").count()
    having = {
        dataset: [key for key in known_metrics(record) if key in counts and counts.at[dataset, key]]
        for dataset, record in results.datasets.items()
    }
    if not any(name in names for names in having.values()):
        if lenient:
            return replace(
                results, notes=(*results.notes, f"No case has a value of {name}, so it does not rank.")
            )
        raise unknown("metric", name, dict.fromkeys(key for names in having.values() for key in names))
    datasets = dict(results.datasets)
    for dataset, record in results.datasets.items():
        if name in having[dataset]:
            order = tuple(dict.fromkeys([name, *(metric.name for metric in reported_metrics(record))]))
            datasets[dataset] = replace(record, benchmark=replace(record.benchmark, metrics=order))
    return replace(results, datasets=datasets)
