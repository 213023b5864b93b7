"""From the scores of one dataset to its leaderboard: averages, ranks and ties."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from segbench.datasets.benchmark import Average
from segbench.reports.averages import (
    average,
    detailed,
    reported_metrics,
    was_measured,
    weights,
    without_gaps,
)
from segbench.reports.boards import Board, Standing
from segbench.reports.statistics import (
    ALPHA,
    bootstrap,
    corrected_tests,
    estimate,
    units,
    units_needed,
)
from segbench.reports.ties import letters
from segbench.spec import counted
from segbench.store.records import DatasetRecord
from segbench.store.results import Results
from segbench.tasks.base import Metric

_PROBLEMS = 2


def leaderboards(results: Results) -> list[Board]:
    """One board for each dataset, by task and name."""
    table, by_seed = detailed(results), dict(iter(results.by_seed.groupby(["dataset", "method"])))
    return [
        _board(
            name,
            results.datasets[name],
            [
                Standing(
                    method, results.methods[name, method], own, by_seed.get((name, method), pd.DataFrame())
                )
                for method, own in rows.groupby("method")
            ],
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
    cases, reported = _set_aside(standings), reported_metrics(record)
    for metric in reported:
        lacking = [item for item in standings if not was_measured(item.rows, metric)]
        for item in lacking if metric.own or len(lacking) < len(standings) else ():
            item.rows = item.rows.assign(**{metric.name: np.nan})
            if metric == reported[0] and len(lacking) < len(standings) and not item.aside:
                item.aside = f"it has not been scored with {metric.name} as that is now"
    peers, aside = ([item for item in standings if bool(item.aside) == kind] for kind in (False, True))
    metrics = [
        metric
        for metric in reported
        if any(metric.name in item.rows and item.rows[metric.name].notna().any() for item in peers or aside)
    ]
    board = Board(name, record, record.description, metrics, peers + aside, cases)
    for metric in metrics:
        # One that was scored before this metric, or its version, existed has no value, and not the worst.
        measured = [item for item in peers if metric == metrics[0] or was_measured(item.rows, metric)]
        for alike in (
            measured,
            *([item] for item in standings if all(item is not other for other in measured)),
        ):
            _take_averages(alike, metric, board.average)
    if metrics:
        for item in aside:
            if len(known := item.rows.dropna(subset=board.metric.name)):
                shares = weights(known, board.metric, board.average)
                item.score = estimate(
                    known[board.metric.name],
                    known["group"],
                    weights=shares,
                    categorical=board.task.categorical,
                )
        if peers:
            _rank(board, peers)
    return board


def _take_averages(peers: list[Standing], metric: Metric, how: Average) -> None:
    for item, values in zip(peers, without_gaps([item.rows for item in peers], metric), strict=True):
        if gaps := int(values.count() - item.rows[metric.name].count()):
            item.gaps[metric.name] = gaps
        if gaps or metric.own:
            item.rows = item.rows.assign(**{metric.name: values})
        item.averages[metric.name] = average(item.rows, metric, how)


def _set_aside(standings: list[Standing]) -> int:
    """Mark the methods that are outdated, or ran on other cases or by another protocol. Returns the cases."""
    keys = [
        (item.protocol, frozenset(zip(item.rows["group"].tolist(), item.rows["case"].tolist(), strict=True)))
        for item in standings
    ]
    votes = Counter(
        key for key, item in zip(keys, standings, strict=True) if not item.record.outdated
    ) or Counter(keys)
    protocol, cases = max(votes, key=lambda key: (len(key[1]), not key[0], votes[key]))
    for item, (own_protocol, own_cases) in zip(standings, keys, strict=True):
        if item.record.outdated:
            item.aside = f"it is outdated, since {item.record.outdated} after it ran"
        elif own_cases != cases:
            other = "" if own_cases < cases else "other "
            item.aside = f"it ran on {counted(len(own_cases), other + 'case')}, the rest on {len(cases)}"
        elif own_protocol != protocol:
            item.aside = f"its protocol is {own_protocol}, not that of the rest"
    return len(cases)


def _rank(board: Board, peers: list[Standing]) -> None:
    metric, categorical = board.metric, board.task.categorical
    scored = peers[0].rows[metric.name].notna().to_numpy()
    values = np.array([item.rows[metric.name].to_numpy()[scored] for item in peers])
    shares = np.array([weights(item.rows, metric, board.average)[scored] for item in peers])
    groups = peers[0].rows["group"][scored]
    board.units = units(None if categorical else groups, len(groups)).max() + 1
    estimates, resampled = bootstrap(values, groups, weights=shares, categorical=categorical)
    for item, score in zip(peers, estimates, strict=True):
        item.score = score
    if metric != board.ranked_by:
        return

    if len(peers) > 1 and board.units >= units_needed(1):
        names = [item.method for item in peers]
        p_values = corrected_tests(values, groups, weights=shares, categorical=categorical)
        board.p_values = pd.DataFrame(p_values, names, names)
    failing = np.array([bool(item.failed or item.gaps.get(metric.name)) for item in peers])
    scores = np.column_stack([[item.score.mean for item in peers], resampled])
    losses = (-scores if metric.higher_is_better else scores).astype(np.float32)  # rounding splits no tie
    for kind in np.unique(failing):
        chosen = np.flatnonzero(failing == kind)
        places = rankdata(losses[chosen], "min", axis=0).astype(int) + (~failing).sum() * kind
        for index, (rank, *others) in zip(chosen, places.tolist(), strict=True):
            peers[index].rank = rank
            peers[index].places = np.bincount(others, minlength=len(peers) + 1)[1:] / len(others)
    board.standings[: len(peers)] = sorted(peers, key=lambda item: item.rank or 0)
    if board.tested:
        names = [item.method for item in board.ranked]
        tied = board.p_values.loc[names, names].to_numpy() >= ALPHA
        for item, own in zip(board.ranked, letters(tied), strict=True):
            item.letters = own
