"""One method held against its rivals on the same pairs: the verdict, its sentence and its table."""

import math
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from segbench.papers.ddm.pairs import METRICS, printed
from segbench.papers.study import Difference, Exhibit, Study, Verdict, with_interval
from segbench.reports.render.tables import format_p, scale
from segbench.reports.statistics import FEW_UNITS


class Leads:
    """The pairs that share a value in the column ``unit`` count as one in the tests and intervals.

    Attributes
    ----------
    over : by rival, how much better the method is, with Holm's correction among the rivals.
    verdict : on the claim that it is better than them all.
    """

    def __init__(
        self, scores: pd.DataFrame, metric: str, method: str, rivals: Sequence[str], unit: str = "group"
    ) -> None:
        self.metric, self.method = METRICS[metric], method
        keys = list(dict.fromkeys([unit, "group", "case"]))
        table = scores.pivot(index=keys, columns="method", values=metric)[[method, *rivals]].dropna()
        better, units = table if self.metric.higher_is_better else -table, table.index.get_level_values(unit)
        found = Difference.corrected([Difference.of(better[method], better[name], units) for name in rivals])
        if units.nunique() < FEW_UNITS:  # an interval would mislead
            found = [replace(lead, low=math.nan, high=math.nan) for lead in found]
        self.means, self.over = table.mean(), dict(zip(rivals, found, strict=True))
        self.verdict = Verdict.of_all(map(Verdict.of_lead, found))

    @property
    def text(self) -> str:
        """The method against its strongest rival."""
        rival, lead = min(self.over.items(), key=lambda item: item[1].mean)
        ours, theirs = (printed(self.metric.name, self.means[name]) for name in (self.method, rival))
        strongest = ", the best of the others," if len(self.over) > 1 else ""
        return (
            f"{self.metric.title}: {self.method} has {ours} and {rival}{strongest} {theirs}, a lead of "
            f"{lead.text(self.metric.digits, scale(self.metric))}."
        )

    @property
    def rows(self) -> pd.DataFrame:
        """A row of text for each rival."""
        return pd.DataFrame(
            {
                "Measure": self.metric.title,
                "Method": self.method,
                "Rival": rival,
                "Method's": printed(self.metric.name, self.means[self.method]),
                "Rival's": printed(self.metric.name, self.means[rival]),
                "Lead": with_interval(lead, self.metric.digits, scale(self.metric)),
                "p": format_p(lead.p),
            }
            for rival, lead in self.over.items()
        )


def leads_table(study: Study, name: str, leads: Sequence[Leads], *, title: str, caption: str) -> Exhibit:
    """Every comparison as a row. The caption is to say what counts as one unit."""
    frame = pd.concat([item.rows for item in leads], ignore_index=True)
    note = "A lead has its 95 % interval, and p is corrected among one method's rivals."
    return study.table(name, frame, title=title, caption=f"{caption} {note}")
