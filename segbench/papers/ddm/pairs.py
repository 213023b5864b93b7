"""Matching methods run on one dataset: their scores, their order, and pictures of what they did."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from segbench.imaging import drawing
from segbench.papers.experiment import Experiment
from segbench.papers.panels import panels, show
from segbench.papers.study import Verdict, p_value
from segbench.reports.render.tables import format_score
from segbench.reports.statistics import ALPHA, holm, paired_test, units, units_needed
from segbench.tasks import get_task
from segbench.tasks.base import Sample

METRICS = {metric.name: metric for metric in get_task("matching").metrics}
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


def beats(scores: pd.DataFrame, metric: str, method: str, rivals: Sequence[str]) -> tuple[Verdict, str]:
    """Whether a method is significantly better than every rival, and the evidence.

    A lead over too few groups for any test to confirm is not comparable.
    """
    table = scores.pivot(index=["group", "case"], columns="method", values=metric)
    groups, means = table.index.get_level_values("group"), table.mean()
    corrected = holm([paired_test(table[method], table[rival], groups) for rival in rivals])
    sign = 1 if METRICS[metric].higher_is_better else -1
    leads = bool((sign * (means[method] - means[list(rivals)]) > 0).all())
    against = ", ".join(
        f"{rival} {printed(metric, means[rival])} ({p_value(p)})"
        for rival, p in zip(rivals, corrected, strict=True)
    )
    evidence = f"{METRICS[metric].title}: {method} {printed(metric, means[method])}, against {against}."
    count = units(groups, len(table)).max() + 1
    if leads and count < units_needed(len(rivals)):
        return Verdict.NOT_COMPARABLE, f"{evidence} {count} groups are too few to confirm a lead."
    return Verdict.of(leads and corrected.max() < ALPHA), evidence
