"""Has anything got worse between two sets of results?"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from segbench.datasets.benchmark import mark_sentences, marked
from segbench.errors import InputError
from segbench.reports.averages import average, detailed, reported_metrics, was_measured, weights, without_gaps
from segbench.reports.render.escaping import one_line, shortened
from segbench.reports.render.tables import format_p, format_score, scale
from segbench.reports.render.terminal import columns, wrapped
from segbench.reports.statistics import ALPHA, holm, paired_test, unit_differences, units, units_needed
from segbench.store.merging import TOLERANCE
from segbench.store.records import DatasetRecord
from segbench.store.results import Results
from segbench.tasks.base import Metric

#: A drop that cannot be tested passes up to this share of the old score; for a percentage, of 100 %.
UNTESTED_DROP = 0.01
_CASE = ["group", "case"]


@dataclass
class Change:
    """One method on one dataset. ``old`` and ``new`` are its scores on the cases that both have.

    Attributes
    ----------
    p_value : corrected for all the changes of a comparison.
    moved : how many of the ``units`` changed by at least a tenth as much as the score did.
    needed : how many must, for the test to be able to confirm a change.
    max_drop : the tolerance that the user set, in the units that tables print.
    """

    dataset: str
    method: str
    metric: Metric
    old: float = np.nan
    new: float = np.nan
    p_value: float = np.nan
    units: int = 0
    new_failures: int = 0
    vanished: int = 0
    reason: str = ""
    moved: int = 0
    needed: int = 0
    max_drop: float | None = None
    marks: dict[str, str] = field(default_factory=dict)

    @property
    def drop(self) -> float:
        """How much worse the score has become."""
        return self.old - self.new if self.metric.higher_is_better else self.new - self.old

    @property
    def untested(self) -> bool:
        """Whether the score changed markedly, in too few units for any test to confirm it."""
        slight = UNTESTED_DROP * (1 if self.metric.percent else abs(self.old))
        few = self.p_value >= ALPHA and self.moved < self.needed
        return few and abs(self.drop) > slight and not self.new_failures

    @property
    def worse(self) -> bool:
        if self.max_drop is not None:
            return self.drop * scale(self.metric) > self.max_drop + 1e-9
        return self.drop > 0 and (self.p_value < ALPHA or self.untested)

    @property
    def ok(self) -> bool:
        return not (self.worse or self.new_failures or self.vanished)

    @property
    def verdict(self) -> str:
        found = []
        if self.worse:
            found.append("WORSE (untested)" if self.untested else "WORSE")
        elif self.p_value < ALPHA or self.untested:
            found.append(f"worse, within {self.max_drop:g}" if self.drop > 0 else "better")
            found += ["untested"] if self.untested else []
        found += [f"{self.new_failures} NEWLY FAILED"] if self.new_failures else []
        found += [f"{self.vanished} VANISHED"] if self.vanished else []
        if found or not self.units:
            return ", ".join(found) or "not scored"
        return "same" if self.old == self.new else "tied" if self.units >= self.needed else "close, untested"


@dataclass(frozen=True)
class Comparison:
    """``ok`` unless a method lost accuracy, failed on new cases, or lacks cases that it had."""

    changes: list[Change]
    notes: list[str]

    @property
    def ok(self) -> bool:
        return all(change.ok for change in self.changes)

    @property
    def text(self) -> str:
        """The comparison for a terminal."""
        lines = []
        for dataset in dict.fromkeys(change.dataset for change in self.changes):
            changes = [change for change in self.changes if change.dataset == dataset]
            rows = [
                [
                    shortened(item.method, 30),
                    format_score(item.old, item.metric),
                    format_score(item.new, item.metric),
                    format_p(item.p_value) if item.units else "",
                    item.verdict,
                ]
                for item in changes
            ]
            marks = {mark: text for item in changes for mark, text in item.marks.items()}
            lines.append(one_line(f"{marked(dataset, marks)}: {changes[0].metric.title}"))
            lines += columns([["method", "old", "new", "p", "verdict"], *rows], left=(0, 4))
            notes = list(dict.fromkeys(note for item in changes for note in mark_sentences(item.marks)))
            notes += [f"{item.method}: {shortened(item.reason, 200)}" for item in changes if item.reason]
            lines += [*(line for note in notes for line in wrapped(note)), ""]
        lines += [line for note in self.notes for line in wrapped(note, "")]
        bad = sum(not change.ok for change in self.changes)
        passed = "no significant loss" if self.changes[0].max_drop is None else "no loss beyond the tolerance"
        return "\n".join(
            [*lines, f"FAILED: {bad} of {len(self.changes)} got worse." if bad else f"OK: {passed}."]
        )

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return self.ok


def compare_results(old: Results, new: Results, max_drop: float | None = None) -> Comparison:
    """Compare each method of ``old`` with its namesake in ``new``, on the cases of ``old``.

    The metric and the average are those that ``old`` declares.
    """
    if not old.methods:
        raise InputError(f"{old.folder} holds no results to compare with.")
    before, after = _entries(old), _entries(new)
    changes, notes = [], []
    for (dataset, method), rows in before.items():
        record, later = old.datasets[dataset], new.datasets.get(dataset)
        refusal = f"cannot compare {dataset} of {new.folder} with that of {old.folder}"
        if later and (later.task, later.version) != (record.task, record.version):
            raise InputError(
                f"{refusal}: it is version {later.version} for {later.task}, "
                f"not version {record.version} for {record.task}."
            )
        others = after.get((dataset, method), rows.iloc[:0])
        shared = rows.index[rows.index.isin(others.index)]
        first, second = rows.loc[shared], others.loc[shared]
        both_ok = (first["status"] == "ok") & (second["status"] == "ok")
        for key, what in (
            ("inputs", "other inputs"),
            ("truth", "another truth"),
            ("protocol", "another protocol"),
        ):
            if (differs := (first[key] != second[key]) & (both_ok | (key != "protocol"))).any():
                raise InputError(f"{refusal}: case {'/'.join(filter(None, differs.idxmax()))} has {what}.")
        ranking = reported_metrics(record)[0].name
        if later and len({m.version for m in (*record.metrics, *later.metrics) if m.name == ranking}) > 1:
            notes.append(f"{dataset} was scored by two versions of {ranking}; a change may be the metric's.")
        change = _change(record, dataset, method, first.reset_index(), second.reset_index(), len(before))
        change.vanished, change.max_drop = len(rows) - len(shared), max_drop
        change.marks = record.benchmark.marks(len(shared) or len(rows), record.size)
        changes.append(change)

    tested = [change for change in changes if change.units]
    for change, p_value in zip(tested, holm([change.p_value for change in tested]), strict=True):
        change.p_value, change.needed = float(p_value), units_needed(len(tested))
        if change.units < change.needed:
            notes.append(
                f"{change.dataset} has too few groups or cases to test: {change.units}, where it takes "
                f"{change.needed}."
            )
    if max_drop is None and any(change.worse and change.untested for change in changes):
        notes.append(
            f"A drop of over {UNTESTED_DROP:.0%} fails where too few groups or cases changed to test it. "
            "--max-drop sets another tolerance."
        )
    if added := [f"{method} on {dataset}" for dataset, method in after if (dataset, method) not in before]:
        notes.append(f"New, with nothing to compare: {', '.join(added)}.")
    return Comparison(changes, list(dict.fromkeys(notes)))


def _entries(results: Results) -> dict[tuple[str, str], pd.DataFrame]:
    table = detailed(results).set_index(_CASE)
    return dict(iter(table.groupby(["dataset", "method"])))


def _change(
    record: DatasetRecord, dataset: str, method: str, old: pd.DataFrame, new: pd.DataFrame, tests: int
) -> Change:
    metrics, how = reported_metrics(record), record.benchmark.average
    scored = [metric for metric in metrics if metric.name in old and old[metric.name].notna().any()]
    metric = (scored or metrics)[0]
    change = Change(dataset, method, metric)
    broken = new[(new["status"] != "ok") & (old["status"] == "ok")]
    if len(broken):
        change.new_failures = len(broken)
        change.reason = (broken["status"] + ": " + broken["reason"]).mode().iloc[0]
    if not scored:
        return change
    if metric.name not in new or (
        metric.own and not (was_measured(old, metric) and was_measured(new, metric))
    ):
        raise InputError(
            f"{method} on {dataset} lacks {metric.name} in one folder. Score both with the same metrics."
        )
    if lost := int((new[metric.name].isna() & old[metric.name].notna() & (new["status"] == "ok")).sum()):
        change.new_failures += lost
        change.reason = change.reason or f"{lost} of its cases no longer have a value of {metric.name}"
    first, second = without_gaps([old, new], metric)
    second = second.mask(np.isclose(first, second, rtol=TOLERANCE, atol=1e-9), first)
    old, new = (
        old.assign(**{metric.name: first})[first.notna()],
        new.assign(**{metric.name: second})[first.notna()],
    )
    if metric.weight in old and metric.weight in new:  # published folders round these too
        same = np.isclose(old[metric.weight], new[metric.weight], rtol=TOLERANCE)
        new[metric.weight] = new[metric.weight].mask(same, old[metric.weight])
    change.old, change.new = average(old, metric, how), average(new, metric, how)
    groups = None if record.description.categorical else old["group"]
    values, shares = (
        [old[metric.name], new[metric.name]],
        [weights(old, metric, how), weights(new, metric, how)],
    )
    change.units = int(units(groups, len(old)).max()) + 1
    change.p_value = paired_test(values[0], values[1], groups, weights=shares, among=tests)
    (parts,) = unit_differences(values, groups, shares, False)
    change.moved = int((np.abs(parts) > abs(parts.sum()) / change.units / 10).sum())
    return change
