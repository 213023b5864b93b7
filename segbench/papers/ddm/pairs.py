"""Matching methods run on one dataset: their scores, and pictures of what they did."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from segbench.imaging import drawing
from segbench.papers.experiment import Experiment
from segbench.papers.panels import panels, show
from segbench.reports.render.tables import format_score, scale
from segbench.tasks import get_task
from segbench.tasks.base import Metric, Sample

#: The task's metrics, and the further columns that this chapter gives its scores.
METRICS = {
    metric.name: metric
    for metric in (
        *get_task("matching").metrics,
        Metric("broken", "Folded or collapsed (%)", higher_is_better=False, digits=1, percent=True),
        Metric("energy", "Eq. 13", higher_is_better=False, digits=1),
        Metric("energy_expansion", "Eq. 13 after the first stage", higher_is_better=False, digits=1),
        Metric("eq13", "Eq. 13", higher_is_better=False, digits=1),
        Metric("eq13_relaxed", "Eq. 13, relaxed", higher_is_better=False, digits=1),
    )
}
DIGITS = {metric.title: metric.digits for metric in METRICS.values()}
Key = tuple[str, str]


class Pairs(Experiment):
    """Matching methods run on one dataset."""

    @cached_property
    def samples(self) -> dict[Key, Sample]:
        """The pairs that were measured, by group and case."""
        measured = set(zip(self.scores["group"], self.scores["case"], strict=True))
        return {key: case.load() for key, case in self.cases.items() if key in measured}

    def distorted(
        self, keys: Sequence[Key], methods: Sequence[str], note: Callable[[pd.Series], str]
    ) -> Figure:
        """A row for each pair: the reference, the reference as each method distorts it, and the target."""
        figure, grid = panels(len(keys), len(methods) + 2, width=min(1.65, 9.6 / (len(methods) + 2)))
        rows = self.scores.reset_index(names="row").set_index(["group", "case", "method"])
        for key, axes in zip(keys, grid, strict=True):
            reference, target = self.samples[key].support[0], self.samples[key].query
            show(axes[0], reference, key[0])
            show(axes[-1], target, "target")
            for method, panel in zip(methods, axes[1:-1], strict=True):
                row = rows.loc[(*key, method)]
                if row["status"] != "ok":
                    show(panel, np.zeros_like(target), f"{method} failed")
                    continue
                flow = self.results.prediction(row["row"])[0]
                show(panel, drawing.warped(reference, flow, target.shape) / 255, f"{method} {note(row)}")
        return figure


def printed(metric: str, value: float) -> str:
    """A score as tables print it."""
    return format_score(value, METRICS[metric])


def means(scores: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """Each method's means in the units of their titles, the best by the first metric first."""
    found = scores.groupby("method")[list(metrics)].mean()
    found = found.sort_values(metrics[0], ascending=not METRICS[metrics[0]].higher_is_better)
    return pd.DataFrame({METRICS[name].title: found[name] * scale(METRICS[name]) for name in metrics})


def ratios(scores: pd.DataFrame, rows: str) -> pd.DataFrame:
    """Each method's mean P in percent, with a row for each value of the column ``rows``."""
    return 100 * scores.pivot_table("matching_ratio", rows, "method", sort=False)


def as_truth(scores: pd.DataFrame) -> pd.DataFrame:
    """The columns ``true_METRIC``, which all methods share, as the scores of a method called truth."""
    rows = scores[scores["method"] == "ddm"]
    own = {name.removeprefix("true_"): rows[name] for name in rows if name.startswith("true_")}
    return rows.drop(columns=list(METRICS), errors="ignore").assign(method="truth", epe=0.0, **own)
