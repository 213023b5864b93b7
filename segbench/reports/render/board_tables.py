"""The tables of one dataset."""

import pandas as pd

from segbench.reports.leaderboard import Board, Standing, split
from segbench.reports.render.tables import (
    Table,
    best,
    format_interval,
    format_p,
    format_score,
    format_seconds,
    in_label_order,
    scale,
)
from segbench.reports.statistics import ALPHA
from segbench.tasks.base import Metric

#: With more groups than this, only the board's own metric gets a table by group.
MANY_GROUPS = 200
#: With more values than this, ``family`` is taken for something else than a family.
MANY_FAMILIES = 12


def board_tables(board: Board) -> dict[str, Table]:
    """Every table of a board, by the ending of its file name."""
    tables = {"leaderboard": leaderboard(board)}
    rows = board.standings[0].rows
    for metric in board.metrics[: 1 if rows["group"].nunique() > MANY_GROUPS else None]:
        tables[metric.name] = by_group(board, metric)
    if board.metrics and "family" in rows and 1 < rows["family"].nunique() <= MANY_FAMILIES:
        tables["families"] = by_family(board)
    if len(board.ranked) > 1:
        tables["tests"] = paired(board)
    return tables


def means(board: Board) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The printed mean of each metric (columns) for each standing (rows), and which of them are best."""
    values = pd.DataFrame(
        {m.title: [item.rows[m.name].mean() * scale(m) for item in board.standings] for m in board.metrics},
        index=range(len(board.standings)),
    )
    eligible = values[_eligible(board, pd.DataFrame([[item.failed for item in board.standings]])).iloc[0]]
    bold = {
        m.title: best(eligible[[m.title]].T, higher_is_better=m.higher_is_better, digits=m.digits).iloc[0]
        for m in board.metrics
    }
    return values, pd.DataFrame(bold)


def leaderboard(board: Board) -> Table:
    values, bold = means(board)
    items = board.standings
    frame = pd.DataFrame(
        {"Rank": [item.rank_text for item in items], "Method": [item.label for item in items]}
    )
    frame = frame.join(values.iloc[:, :1])
    frame["95% interval"] = [format_interval(item.score, board.metric) for item in items]
    frame = frame.join(values.iloc[:, 1:])
    frame["Time"] = [format_seconds(item.seconds) + board.machine_mark(item) for item in items]
    frame["Prepare"] = [format_seconds(item.prepare_seconds) for item in items]
    frame["Failed"] = [item.failed for item in items]
    frame["Kind"] = [item.record.kind for item in items]
    data = pd.DataFrame([_record(board, item) for item in items])
    ties = "Ranks with = are tied. " * any(item.tied for item in items)
    return Table(
        frame,
        f"{board.name}: leaderboard",
        _caption(board, f"{ties}Times are means per case."),
        {metric.title: metric.digits for metric in board.metrics},
        bold=bold,
        figures=["95% interval", "Time", "Prepare"],
        data=data,
    )


def by_group(board: Board, metric: Metric) -> Table:
    """Groups down, methods across, and the mean over cases below."""
    scores, failures = {}, {}
    for number, item in enumerate(board.standings):
        rows = item.rows.assign(failed=item.rows["status"] != "ok").groupby("group", sort=False)
        scores[number], failures[number] = rows[metric.name].mean(), rows["failed"].sum()
    values = pd.concat(scores, axis="columns", sort=False)
    if board.task.categorical:
        values = values.loc[in_label_order(values.index)]
    groups = [name or "(no group)" for name in values.index]
    failed = pd.concat(failures, axis="columns").loc[values.index].reset_index(drop=True)
    values = values.reset_index(drop=True)
    values.loc[len(values)] = [item.rows[metric.name].mean() for item in board.standings]
    failed.loc[len(failed)] = failed.sum()
    values *= scale(metric)
    bold = best(
        values.where(_eligible(board, failed)), higher_is_better=metric.higher_is_better, digits=metric.digits
    )
    values.columns = bold.columns = [item.label for item in board.standings]
    values.insert(0, _free("Group", values), [*groups, "Mean"])
    data = values.set_axis([values.columns[0], *(item.method for item in board.standings)], axis="columns")
    return Table(
        values,
        f"{board.name}: {metric.title} by group",
        _caption(board, "The best of each row is bold. The mean is over cases."),
        metric.digits,
        bold=bold,
        footer=1,
        data=data,
    )


def by_family(board: Board) -> Table:
    """Each family of cases, ranked on its own."""
    metric, names = board.metric, [item.method for item in board.standings]
    frame, bold = pd.DataFrame({"Method": [item.label for item in board.standings]}, names), {}
    records = []
    for family, part in split(board, "family").items():
        title = f"{family} ({part.extent.split()[0]} cases)"
        shown = [item for item in part.standings if part.metrics and part.metric == metric]
        cells = {
            item.method: f"{format_score(item.score.mean, metric)} {format_interval(item.score, metric)}"
            for item in shown
        }
        frame[title] = pd.Series(cells, dtype=object)
        frame[f"Rank: {family}"] = pd.Series({item.method: item.rank_text for item in shown}, dtype=object)
        bold[title] = pd.Series({item.method: item.rank == 1 for item in shown}, dtype=object)
        records += [{"family": family, **_record(part, item)} for item in part.standings]
    return Table(
        frame,
        f"{board.name}: {metric.title} by family",
        _caption(board, "Each family is ranked on its own; brackets hold the 95% interval."),
        bold=pd.DataFrame(bold),
        figures=list(frame.columns[1:]),
        data=pd.DataFrame(records),
    )


def paired(board: Board) -> Table:
    """The corrected p-value of each pair of ranked methods."""
    names = [item.method for item in board.ranked]
    p_values = board.p_values.loc[names, names]
    frame, data = p_values.map(format_p), p_values.copy()
    for name in names:
        frame.loc[name, name] = ""
    for table in (frame, data):
        table.insert(0, _free("Method", table), names)
    test = "Exact McNemar tests" if board.task.categorical else f"Permutation tests over {board.unit_name}"
    return Table(
        frame,
        f"{board.name}: which methods are apart",
        f"{test}, with Holm's correction. Bold pairs are apart at the 5% level; the others are tied.",
        bold=p_values < ALPHA,
        figures=names,
        data=data,
    )


def _record(board: Board, item: Standing) -> dict[str, object]:
    """A standing as a row of a CSV file, in the units of ``scores.csv``."""
    scores = [(metric.name, item.rows[metric.name].mean()) for metric in board.metrics]
    return {
        "rank": item.rank,
        "method": item.method,
        **dict(scores[:1]),
        "low": item.score.low,
        "high": item.score.high,
        **dict(scores[1:]),
        "seconds": item.seconds,
        "prepare_seconds": item.prepare_seconds,
        "cases": len(item.rows),
        "failed": item.failed,
        "kind": item.record.kind,
        "tied_with": "; ".join(board.tied_with(item)),
        "not_ranked": item.aside,
        "machine": "; ".join(item.machines),
    }


def _eligible(board: Board, failed: pd.DataFrame) -> pd.DataFrame:
    """Who may be marked best in each row: failing never pays, and nor does running on other cases."""
    peers = failed.notna() & [not item.aside for item in board.standings]
    complete = peers & (failed == 0)
    return complete.where(complete.any(axis="columns"), peers, axis="index")


def _caption(board: Board, text: str) -> str:
    extent = [] if board.partial else [f"{board.extent}."]
    return " ".join(filter(None, [*extent, text, board.record.note, *board.cautions()]))


def _free(heading: str, frame: pd.DataFrame) -> str:
    """A heading that no method has taken."""
    return _free(f"{heading} ", frame) if heading in frame.columns else heading
