"""Has anything got worse between two sets of results?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from segbench.errors import InputError
from segbench.reports.leaderboard import detailed
from segbench.reports.render.escaping import one_line, shortened
from segbench.reports.render.tables import format_p, format_score
from segbench.reports.render.terminal import columns, wrapped
from segbench.reports.statistics import ALPHA, holm, paired_tests, units, units_needed
from segbench.store.merging import TOLERANCE
from segbench.store.results import Results
from segbench.tasks import get_task
from segbench.tasks.base import Metric, Task

_CASE = ["group", "case"]


@dataclass
class Change:
    """One method on one dataset. ``old`` and ``new`` are means over the cases that both have scored.

    ``p_value`` is corrected for all the changes of a comparison.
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

    @property
    def worse(self) -> bool:
        return self.p_value < ALPHA and (self.new < self.old) == self.metric.higher_is_better

    @property
    def ok(self) -> bool:
        return not (self.worse or self.new_failures or self.vanished)

    @property
    def verdict(self) -> str:
        found = ["WORSE" if self.worse else "better"] if self.p_value < ALPHA else []
        found += [f"{self.new_failures} NEWLY FAILED"] * bool(self.new_failures)
        found += [f"{self.vanished} VANISHED"] * bool(self.vanished)
        return ", ".join(found) or (
            "not scored" if not self.units else "same" if self.old == self.new else "tied"
        )


@dataclass(frozen=True)
class Comparison:
    """``ok`` unless a method lost accuracy significantly, failed on new cases, or lacks cases that it had."""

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
            lines.append(one_line(f"{dataset}: {changes[0].metric.title}"))
            lines += columns([["method", "old", "new", "p", "verdict"], *rows], left=(0, 4))
            reasons = [f"{item.method}: {shortened(item.reason, 200)}" for item in changes if item.reason]
            lines += [*(line for reason in reasons for line in wrapped(reason)), ""]
        lines += [line for note in self.notes for line in wrapped(note, "")]
        bad = sum(not change.ok for change in self.changes)
        verdict = f"FAILED: {bad} of {len(self.changes)} got worse." if bad else "OK: no significant loss."
        return "\n".join([*lines, verdict])

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return self.ok


def compare_results(old: Results, new: Results) -> Comparison:
    """Compare each method of ``old`` with its namesake in ``new``, on the cases of ``old``."""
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
        if (first["scorer"] != second["scorer"]).any():
            notes.append(f"{dataset} was scored by different code; a change may be the metric's.")
        change = _change(get_task(record.task), dataset, method, first, second, len(before))
        change.vanished = len(rows) - len(shared)
        changes.append(change)

    tested = [change for change in changes if change.units]
    for change, p_value in zip(tested, holm([change.p_value for change in tested]), strict=True):
        change.p_value = float(p_value)
        if change.units < (needed := units_needed(len(tested))):
            notes.append(
                f"{change.dataset} has too few groups or cases ({change.units}) for a loss of accuracy to "
                f"show; that takes {needed}."
            )
    if added := [f"{method} on {dataset}" for dataset, method in after if (dataset, method) not in before]:
        notes.append(f"New, with nothing to compare: {', '.join(added)}.")
    return Comparison(changes, list(dict.fromkeys(notes)))


def _entries(results: Results) -> dict[tuple[str, str], pd.DataFrame]:
    table = detailed(results).set_index(_CASE)
    return dict(iter(table.groupby(["dataset", "method"])))


def _change(
    task: Task, dataset: str, method: str, old: pd.DataFrame, new: pd.DataFrame, tests: int
) -> Change:
    scored = [m for m in task.metrics if m.name in old and m.name in new and old[m.name].notna().any()]
    change = Change(dataset, method, (scored or task.metrics)[0])
    broken = new[(new["status"] != "ok") & (old["status"] == "ok")]
    if len(broken):
        change.new_failures = len(broken)
        change.reason = (broken["status"] + ": " + broken["reason"]).mode().iloc[0]
    values = np.array([old[change.metric.name], new[change.metric.name]]) if scored else np.empty((2, 0))
    known = np.isfinite(values).all(axis=0)
    if known.any():
        first, second = values[:, known]
        np.copyto(second, first, where=np.isclose(first, second, rtol=TOLERANCE, atol=1e-9))
        groups = None if task.categorical else old.index.get_level_values("group")[known]
        change.old, change.new = float(first.mean()), float(second.mean())
        change.units = int(units(groups, len(first)).max()) + 1
        change.p_value = float(
            paired_tests([first, second], groups, categorical=task.categorical, among=tests)[0]
        )
    return change
