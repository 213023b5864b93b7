"""From the scores of one dataset to its leaderboard: means, intervals, ties, and what a reader must know."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from segbench.reports.statistics import (
    ALPHA,
    FEW_UNITS,
    Estimate,
    bootstrap,
    holm,
    paired_tests,
    units,
    units_needed,
)
from segbench.store.results import DatasetRecord, MethodRecord, Results
from segbench.tasks import get_task
from segbench.tasks.base import Metric, Task


@dataclass
class Standing:
    """One method on one dataset.

    Attributes
    ----------
    rows : its scores and their details, in the dataset's order.
    score : of the board's metric.
    aside : why it is not ranked with the others, if it is not.
    rank : shared by methods that the tests do not tell apart; None if it has none.
    places : for each place from the first, the share of bootstrap resamples that put it there.
    """

    method: str
    record: MethodRecord
    rows: pd.DataFrame
    score: Estimate = field(default_factory=lambda: Estimate(np.nan, np.nan, np.nan))
    aside: str = ""
    rank: int | None = None
    tied: bool = False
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
        return f"{self.method} {'†' * bool(self.failed)}{'‡' * bool(self.aside)}".removesuffix(" ")

    @property
    def rank_text(self) -> str:
        return "" if self.rank is None else f"{self.rank}{'=' * self.tied}"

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
    metrics : those that have values. The first is the board's score, but ranks only if it is the task's.
    cases : how many cases the ranked methods share; ``units`` of them are independent.
    p_values : Holm-corrected, between the ranked methods by name.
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
        return self.metrics[0] if self.metrics else self.task.ranked_by

    @property
    def ranked(self) -> list[Standing]:
        return [item for item in self.standings if item.rank is not None]

    @property
    def partial(self) -> bool:
        return self.record.size is None or self.cases < self.record.size

    @property
    def extent(self) -> str:
        """Such as "100 cases in 25 groups"."""
        of = f" of {self.record.size}" if self.partial and self.record.size else ""
        text = f"{self.cases}{of} case{'s' * (self.cases != 1 or bool(of))}"
        groups = self.standings[0].rows["group"].nunique()
        return text + f" in {groups} groups" * (groups > 1 and not self.task.categorical)

    @property
    def unit_name(self) -> str:
        """What is resampled."""
        return "cases" if self.task.categorical or self.standings[0].rows["group"].nunique() < 2 else "groups"

    @property
    def machines(self) -> list[str]:
        return sorted({machine for item in self.standings for machine in item.machines})

    def tied_with(self, standing: Standing) -> list[str]:
        """The methods that the tests do not tell apart from this one."""
        if standing.rank is None:
            return []
        p_values = self.p_values[standing.method]
        others = [item.method for item in self.ranked if item is not standing]
        return [name for name in others if p_values[name] >= ALPHA]

    def machine_mark(self, standing: Standing) -> str:
        """The numbers of the machines that timed a method, if the board has several."""
        machines = self.machines
        numbers = "+".join(str(machines.index(name) + 1) for name in standing.machines)
        return f" (M{numbers})" if len(machines) > 1 and numbers else ""

    def cautions(self) -> list[str]:
        """What must be said wherever these scores are shown."""
        notes = [f"Partial results: {self.extent}."] if self.partial else []
        if self.task.ranked_by not in self.metrics:
            notes.append(f"Not ranked: these cases lack the truth that {self.task.ranked_by.name} needs.")
        elif (scored := self.standings[0].rows[self.metric.name].count()) < self.cases:
            notes.append(f"Only {scored} of the cases have the truth that {self.metric.name} needs.")
        pairs = len(self.ranked) * (len(self.ranked) - 1) // 2
        if pairs and self.units < units_needed(pairs):
            notes.append(
                f"Too few {self.unit_name} ({self.units}) for any test to tell "
                f"{len(self.ranked)} methods apart; that takes {units_needed(pairs)}."
            )
        if 1 < self.units < FEW_UNITS and not self.task.categorical:
            notes.append(f"With only {self.units} {self.unit_name}, the intervals are too narrow to trust.")
        if any(item.failed for item in self.standings):
            notes.append("† Has failed cases. They score as misses, and it ranks below all that completed.")
        notes += [f"‡ {item.method} is not ranked: {item.aside}." for item in self.standings if item.aside]
        if len(self.machines) > 1:
            listed = "; ".join(f"M{number} is {name}" for number, name in enumerate(self.machines, 1))
            notes.append(f"Times come from different machines and are not comparable: {listed}.")
        return notes


def detailed(results: Results) -> pd.DataFrame:
    """The scores with their details, which displace any case attributes of the same names."""
    return results.scores.assign(**results.details)


def leaderboards(results: Results) -> list[Board]:
    """One board for each dataset, by task and name."""
    table = detailed(results)
    return [
        _board(
            name,
            results.datasets[name],
            [Standing(method, results.methods[name, method], own) for method, own in rows.groupby("method")],
        )
        for (_, name), rows in table.groupby(["task", "dataset"])
    ]


def split(board: Board, attribute: str) -> dict[str, Board]:
    """A board of its own for each value of a case attribute."""
    parts: dict[str, list[Standing]] = {}
    for item in board.standings:
        for value, rows in item.rows.groupby(attribute, sort=False):
            parts.setdefault(str(value), []).append(Standing(item.method, item.record, rows))
    return {value: _board(board.name, board.record, parts[value]) for value in sorted(parts)}


def _board(name: str, record: DatasetRecord, standings: list[Standing]) -> Board:
    task, cases = get_task(record.task), _set_aside(standings)
    rows = next(item.rows for item in standings if not item.aside)
    usual = [metric for metric in task.metrics if not metric.special]
    metrics = [metric for metric in usual if metric.name in rows and rows[metric.name].notna().any()]
    board = Board(name, record, task, metrics, standings, cases)
    _rank(board)
    return board


def _set_aside(standings: list[Standing]) -> int:
    """Mark the methods that ran on other cases, or by another protocol, than the rest. Returns the cases."""
    keys = [
        (item.protocol, frozenset(zip(item.rows["group"].tolist(), item.rows["case"].tolist(), strict=True)))
        for item in standings
    ]
    votes = Counter(keys)
    protocol, cases = max(votes, key=lambda key: (len(key[1]), not key[0], votes[key]))
    for item, (own_protocol, own_cases) in zip(standings, keys, strict=True):
        if own_cases != cases:
            other = "" if own_cases < cases else "other "
            plural = "s" * (len(own_cases) > 1)
            item.aside = f"it ran on {len(own_cases)} {other}case{plural}, the rest on {len(cases)}"
        elif own_protocol != protocol:
            item.aside = f"its protocol is {own_protocol}, not that of the rest"
    return len(cases)


def _rank(board: Board) -> None:
    metric, categorical = board.metric, board.task.categorical
    sign = -1 if metric.higher_is_better else 1
    peers = [item for item in board.standings if not item.aside]
    for item in board.standings:
        if item.aside and board.metrics and len(known := item.rows.dropna(subset=metric.name)):
            item.score = bootstrap([known[metric.name]], known["group"], categorical=categorical)[0][0]
    board.standings = peers + [item for item in board.standings if item.aside]
    if not board.metrics:
        return
    values = np.array([item.rows[metric.name] for item in peers])
    scored = np.isfinite(values).all(axis=0)
    if not scored.any():
        return
    values, groups = values[:, scored], peers[0].rows["group"][scored]
    board.units = units(None if categorical else groups, len(groups)).max() + 1
    estimates, resampled = bootstrap(values, groups, categorical=categorical)
    for item, score in zip(peers, estimates, strict=True):
        item.score = score
    if metric != board.task.ranked_by:
        return

    names = [item.method for item in peers]
    p_values = np.ones((len(peers), len(peers)))
    p_values[np.triu_indices(len(peers), 1)] = holm(paired_tests(values, groups, categorical=categorical))
    board.p_values = pd.DataFrame(np.minimum(p_values, p_values.T), names, names)
    failing = np.array([item.failed > 0 for item in peers])
    for kind in np.unique(failing):
        chosen = np.flatnonzero(failing == kind)
        losses = (sign * resampled[chosen]).astype(np.float32)  # so that rounding errors split no tie
        places = rankdata(losses, "min", axis=0).astype(int) - 1 + (~failing).sum() * kind
        for index, row in zip(chosen, places, strict=True):
            peers[index].places = np.bincount(row, minlength=len(peers)) / len(row)
    peers.sort(key=lambda item: (item.failed > 0, sign * item.score.mean))
    board.standings[: len(peers)] = peers
    _share_ranks(peers, board.p_values)


def _share_ranks(ordered: list[Standing], p_values: pd.DataFrame) -> None:
    """Going down the list, a method shares the rank above it unless it is apart from one who holds that."""
    first = 0
    for index, item in enumerate(ordered):
        if any(
            p_values.at[other.method, item.method] < ALPHA or bool(other.failed) != bool(item.failed)
            for other in ordered[first:index]
        ):
            first = index
        item.rank = first + 1
    for _, sharing in groupby(ordered, lambda item: item.rank):
        holders = list(sharing)
        for item in holders:
            item.tied = len(holders) > 1
