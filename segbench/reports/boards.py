"""A dataset's leaderboard, each method's standing on it, and what a reader must know of them."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from segbench.datasets.benchmark import MARKS, Average, Published, mark_sentences, marked
from segbench.reports.averages import (
    DESCRIPTIONS,
    average,
    reported_metrics,
    was_measured,
)
from segbench.reports.render.tables import format_score
from segbench.reports.statistics import (
    ALPHA,
    FEW_UNITS,
    Estimate,
    units_needed,
)
from segbench.spec import counted
from segbench.store.additions import problem_column
from segbench.store.records import AbsentTask, DatasetRecord, MethodRecord
from segbench.tasks.base import Metric, Task

_PROBLEMS = 2


@dataclass
class Standing:
    """One method on one dataset.

    Attributes
    ----------
    rows : its scores and their details, in the dataset's order.
    by_seed : the same for each of its seeds, if it has several.
    score : of the board's metric.
    averages : of each of the board's metrics, by name.
    gaps : by metric, how many of its cases have no value of their own, and were given the worst.
    aside : why it is not ranked with the others, if it is not.
    rank : its place by score, which only equal scores share; None if it has none.
    letters : methods share one if, and only if, the tests do not tell them apart.
    places : for each place from the first, the share of bootstrap resamples that put it there.
    """

    method: str
    record: MethodRecord
    rows: pd.DataFrame
    by_seed: pd.DataFrame = field(default_factory=pd.DataFrame)
    score: Estimate = field(default_factory=lambda: Estimate(np.nan, np.nan, np.nan))
    averages: dict[str, float] = field(default_factory=dict)
    gaps: dict[str, int] = field(default_factory=dict)
    aside: str = ""
    rank: int | None = None
    letters: str = ""
    places: np.ndarray = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        succeeded = self.rows["status"] == "ok"
        self.failed = int((~succeeded).sum())
        self.seconds = float(self.rows.loc[succeeded, "seconds"].mean())
        self.prepare_seconds = float(self.rows.loc[succeeded, "prepare_seconds"].mean())
        self.machines = tuple(sorted(set(self.rows.loc[self.rows["seconds"].notna(), "machine"])))
        self.protocol = ", ".join(sorted(set(self.rows["protocol"]) - {""}))

    @property
    def label(self) -> str:
        """The name, with a dagger for failed cases and a double dagger if it is set aside."""
        signs = ("†" if self.failed else "") + ("‡" if self.aside else "")
        return " ".join(filter(None, [self.method, signs, "(outdated)" if self.record.outdated else ""]))

    @property
    def rank_text(self) -> str:
        return "" if self.rank is None else str(self.rank)

    @property
    def place_range(self) -> str:
        """The places that it takes in the middle 95 % of resamples."""
        if not len(self.places):
            return ""
        first, last = np.searchsorted(self.places.cumsum(), [ALPHA / 2, 1 - ALPHA / 2]) + 1
        return str(first) if first == last else f"{first}\N{EN DASH}{last}"

    def reasons(self) -> list[tuple[str, str, int]]:
        """Its failures as (status, reason, count), the commonest first."""
        failed = self.rows[self.rows["status"] != "ok"]
        counts = Counter(zip(failed["status"], failed["reason"], strict=True))
        return [(status, reason, count) for (status, reason), count in counts.most_common()]


@dataclass
class Board:
    """The leaderboard of one dataset.

    Attributes
    ----------
    metrics : those that have values. The first is the board's score, but ranks only if it is the dataset's.
    cases : how many cases the ranked methods share; ``units`` of them are independent.
    p_values : corrected, between the ranked methods by name. Empty where units are too few to test.
    """

    name: str
    record: DatasetRecord
    task: Task
    metrics: list[Metric]
    standings: list[Standing]
    cases: int
    units: int = 0
    p_values: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def metric(self) -> Metric:
        return self.metrics[0] if self.metrics else self.ranked_by

    @property
    def ranked_by(self) -> Metric:
        return reported_metrics(self.record)[0]

    @property
    def average(self) -> Average:
        return self.record.benchmark.average

    @property
    def averaging(self) -> str:
        """The way of averaging, as a sentence."""
        text = f"A score is {DESCRIPTIONS[self.average]}."
        plain = [metric.title for metric in self.metrics if not metric.weight]
        if plain and self.average.startswith("pooled"):
            return f"{text} Cases weigh alike in {', '.join(plain)}."
        return text

    @property
    def ranked(self) -> list[Standing]:
        return [item for item in self.standings if item.rank is not None]

    @property
    def marks(self) -> dict[str, str]:
        return self.record.benchmark.marks(self.cases, self.record.size)

    @property
    def tags(self) -> list[str]:
        return [MARKS[mark][0] for mark in self.marks]

    @property
    def title(self) -> str:
        """The name with its marks, as in "kitti (subset, tuned on)"."""
        return marked(self.name, self.marks)

    @property
    def whole(self) -> bool:
        """Whether these are scores on the whole benchmark."""
        return not self.marks.keys() & {"subset", "partial"}

    @property
    def published(self) -> list[Published]:
        """Others' scores that may stand beside these, the best first."""
        names, sign = {metric.name for metric in self.metrics}, -1 if self.metric.higher_is_better else 1
        rows = [row for row in self.record.benchmark.published if self.whole and names & row.scores.keys()]
        return sorted(rows, key=lambda row: sign * row.scores.get(self.metric.name, sign * np.inf))

    @property
    def extent(self) -> str:
        """Such as "100 cases in 25 groups"."""
        text = self.marks.get("partial") or counted(self.cases, "case")
        groups = self.standings[0].rows["group"].nunique()
        return f"{text} in {groups} groups" if groups > 1 and not self.task.categorical else text

    @property
    def tested(self) -> bool:
        return not self.p_values.empty

    @property
    def few_units(self) -> bool:
        """Whether there are intervals, but too narrow ones."""
        return 1 < self.units < FEW_UNITS and not self.task.categorical

    @property
    def significance(self) -> str:
        """What the letters mean, or why there are none; nothing where fewer than two methods are ranked."""
        if self.tested:
            return "Ties: the tests do not tell apart methods that share a letter."
        if len(self.ranked) < 2:
            return ""
        return f"There are too few {self.unit_name} to test: {self.units}, where it takes {units_needed(1)}."

    @property
    def unit_name(self) -> str:
        """What is resampled."""
        return "cases" if self.task.categorical or self.standings[0].rows["group"].nunique() < 2 else "groups"

    @property
    def machines(self) -> list[str]:
        return sorted({machine for item in self.standings for machine in item.machines})

    def tied_with(self, standing: Standing) -> list[str]:
        """The methods that the tests do not tell apart from this one."""
        if standing.rank is None or not self.tested:
            return []
        p_values = self.p_values[standing.method]
        others = [item.method for item in self.ranked if item is not standing]
        return [name for name in others if p_values[name] >= ALPHA]

    def machine_mark(self, standing: Standing) -> str:
        """The numbers of the machines that timed a method, if the board has several."""
        machines = self.machines
        numbers = "+".join(str(machines.index(name) + 1) for name in standing.machines)
        return f" (M{numbers})" if len(machines) > 1 and numbers else ""

    def seed_scores(self, standing: Standing) -> pd.DataFrame:
        """A method's ``score`` and number of ``cases`` under each of its seeds, if it has several."""
        groups = standing.by_seed.groupby("seed") if len(standing.by_seed) and self.metrics else ()
        rows = {seed: (average(own, self.metric, self.average), len(own)) for seed, own in groups}
        return pd.DataFrame.from_dict(rows, "index", columns=["score", "cases"])

    def spread(self, standing: Standing) -> float:
        """The standard deviation of a method's score over the seeds that it is the mean of."""
        return float(self.seed_scores(standing)["score"].reindex(standing.record.seeds).std())

    def _seed_note(self, standing: Standing) -> str:
        text = partial(format_score, metric=self.metric)
        seeds, scores = standing.record.seeds, self.seed_scores(standing)
        each = [
            f"seed {row.Index}: {text(row.score)}"
            + ("" if row.cases == len(standing.rows) else f" on {counted(row.cases, 'case')}")
            for row in scores.itertuples()
        ]
        listed = "; ".join(each[:10]) + ("; ..." if len(each) > 10 else "")
        if len(seeds) == 1:
            return f"{standing.method} is shown with seed {seeds[0]} ({listed})."
        mean = f"{text(standing.score.mean)} ± {text(self.spread(standing))}"
        return (
            f"{standing.method}: {mean}, the mean and standard deviation over {len(seeds)} seeds ({listed})."
        )

    def _own_notes(self, metric: Metric) -> list[str]:
        """What went wrong in a user's metric, and who has not been scored with it."""
        rows = pd.concat(
            [item.rows[["method", "group", "case", problem_column(metric)]] for item in self.standings]
        )
        rows = rows.set_axis(["method", "group", "case", "problem"], axis="columns")
        kinds = sorted(rows[rows["problem"] != ""].groupby("problem"), key=lambda kind: -len(kind[1]))
        notes = [
            f"The metric {metric.name} {problem} ({counted(len(alike), 'time')}, first for "
            f"{alike['method'].iloc[0]} on {'/'.join(filter(None, alike.iloc[0, 1:3]))})."
            for problem, alike in kinds[:_PROBLEMS]
        ]
        if rest := sum(len(alike) for _, alike in kinds[_PROBLEMS:]):
            notes.append(f"The metric {metric.name} had other problems {counted(rest, 'time')}.")
        if lacking := [item.method for item in self.standings if not was_measured(item.rows, metric)]:
            notes.append(
                f"{metric.name}, as it is now, has not been computed on all cases of "
                f"{', '.join(lacking)}. A run with --metric does that, given the predictions."
            )
        return notes

    def cautions(self) -> list[str]:
        """What must be said wherever these scores are shown."""
        notes = mark_sentences(self.marks)
        if self.ranked_by not in self.metrics:
            cause = (
                "no method has all its values of {}"
                if self.ranked_by.own
                else "these cases lack the truth that {} needs"
            )
            notes.append(f"Not ranked: {cause.format(self.ranked_by.name)}.")
        elif (scored := self.standings[0].rows[self.metric.name].count()) < self.cases:
            notes.append(f"Only {scored} of the cases have a value of {self.metric.name}.")
        if not self.tested and self.significance:
            notes.append(self.significance)
        if self.few_units:
            notes.append(f"With only {self.units} {self.unit_name}, the intervals are too narrow to trust.")
        if any(item.failed for item in self.standings):
            notes.append("† Has failed cases. They score as misses, and it ranks below all that completed.")
        notes += [
            f"{item.method} has no {name} on {counted(count, 'case')}, where it gets the board's worst."
            for item in self.standings
            for name, count in item.gaps.items()
            if count > item.failed
        ]
        notes += [
            note for metric in reported_metrics(self.record) if metric.own for note in self._own_notes(metric)
        ]
        if isinstance(self.task, AbsentTask):
            notes.append(f"The task {self.task.name} is not installed, so its pictures are not shown.")
        notes += [f"‡ {item.method} is not ranked: {item.aside}." for item in self.standings if item.aside]
        notes += [self._seed_note(item) for item in self.standings if len(item.by_seed) and self.metrics]
        if len(self.machines) > 1:
            listed = "; ".join(f"M{number} is {name}" for number, name in enumerate(self.machines, 1))
            notes.append(f"Times come from different machines and are not comparable: {listed}.")
        if self.record.benchmark.published and not self.whole:
            notes.append("Published scores are for the whole benchmark, and are not shown.")
        return notes
