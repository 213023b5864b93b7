"""Scores and differences with their intervals, by the leaderboard's rules, and how a claim prints them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segbench.reports.averages import ranked_by, weights
from segbench.reports.boards import Board
from segbench.reports.leaderboard import leaderboards
from segbench.reports.render.tables import format_p
from segbench.reports.statistics import Estimate, estimate, holm, paired_test, units
from segbench.store.results import Results
from segbench.tasks.base import Extras
from segbench.tasks.own_metrics import metric as mark_metric


def intervals(results: Results, metric: str) -> dict[str, Estimate]:
    """Each method's score on one dataset with its 95 % interval, as the leaderboard has them, best first.

    Values are as stored: an error rate is a fraction. For some of the cases, pass `Results.select` of them.
    """
    return {item.method: item.score for item in _board(results, metric).standings}


@dataclass(frozen=True)
class Difference(Estimate):
    """A paired difference with its interval and its p-value, over so many independent ``units``.

    ``tests`` is the number of those that ``p`` has been corrected among; see `corrected`.
    """

    p: float
    units: int
    tests: int = 1

    @classmethod
    def of(
        cls,
        first: ArrayLike,
        second: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        shares: ArrayLike = 1,
        categorical: bool = False,
    ) -> "Difference":
        """``first`` less ``second``, case by case. The cases of a group count as one unit."""
        groups, change = None if categorical else groups, np.subtract(first, second, dtype=float)
        found = estimate(change, groups, weights=shares)
        p = paired_test(first, second, groups, weights=shares)
        return cls(found.mean, found.low, found.high, p, int(units(groups, len(change)).max()) + 1)

    @classmethod
    def between(cls, results: Results, metric: str, method: str, rival: str) -> "Difference":
        """How much better ``method`` is than ``rival``: positive if it is, whichever way the metric runs."""
        board = _board(results.select(results.scores["method"].isin([method, rival])), metric)
        rows = {item.method: item.rows.dropna(subset=metric) for item in board.standings}
        higher, lower = (method, rival) if board.metric.higher_is_better else (rival, method)
        return cls.of(
            rows[higher][metric].to_numpy(),
            rows[lower][metric].to_numpy(),
            rows[method]["group"],
            shares=weights(rows[method], board.metric, board.average),
            categorical=board.task.categorical,
        )

    @staticmethod
    def corrected(family: Sequence["Difference"]) -> list["Difference"]:
        """The same differences, with Holm's correction for a claim that rests on them all."""
        adjusted = holm([item.p for item in family])
        return [
            replace(item, p=float(p), tests=len(family)) for item, p in zip(family, adjusted, strict=True)
        ]

    def text(self, digits: int = 3, factor: float = 1) -> str:
        """Such as "0.012 [0.004, 0.021], p = 0.003"."""
        return f"{with_interval(self, digits, factor)}, {p_value(self.p)}"


def with_interval(value: Estimate, digits: int = 3, factor: float = 1) -> str:
    """Such as "0.912 [0.890, 0.931]". A ``factor`` of 100 gives percent."""
    mean, low, high = (f"{factor * number:z.{digits}f}" for number in (value.mean, value.low, value.high))
    return mean if np.isnan(value.low) else f"{mean} [{low}, {high}]"


def p_value(p: float) -> str:
    """A p-value as a claim gives it."""
    text = format_p(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def extra_as_metric(task: str, name: str) -> Callable[..., Any]:
    """A metric whose value is the method's extra of this name. Like a time or an energy, less is better."""

    def value(truth: Any, prediction: Any, extras: Extras) -> Any:
        """A number that the method reports of itself."""
        return extras.get(name)

    return mark_metric(task, higher_is_better=False, name=name)(value)


def _board(results: Results, metric: str) -> Board:
    (board,) = leaderboards(ranked_by(results, metric))
    return board
