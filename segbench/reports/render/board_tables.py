"""The tables of one dataset."""

from dataclasses import replace

import pandas as pd

from segbench.datasets.benchmark import Published
from segbench.methods.registry import builtin_methods
from segbench.reports.averages import group_averages
from segbench.reports.boards import Board, Standing
from segbench.reports.leaderboard import split
from segbench.reports.render.escaping import slug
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
from segbench.spec import split_spec
from segbench.tasks.base import Metric

#: With more values than this, ``family`` is taken for something else than a family.
MANY_FAMILIES = 12


def board_tables(board: Board) -> dict[str, Table]:
    """A report's tables of a board, by the ending of their file names. All but the first are just CSV."""
    tables = {}
    rows = board.standings[0].rows
    if board.metrics:
        tables[ending_of(board.metric)] = by_group(board, board.metric)
    if board.metrics and "family" in rows and 1 < rows["family"].nunique() <= MANY_FAMILIES:
        tables["families"] = by_family(board)
    if board.tested:
        tables["tests"] = paired(board)
    details = {ending: replace(table, formats=("csv",)) for ending, table in tables.items()}
    return {"leaderboard": leaderboard(board), **details}


def ending_of(metric: Metric) -> str:
    """The ending of a metric's table by group, which no other table has."""
    taken = metric.name in ("leaderboard", "families", "tests", "confusion")
    return f"{metric.name}-by-group" if taken else slug(metric.name)


def means(board: Board) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The printed average of each metric (columns) for each standing (rows), and which of them are best."""
    values, bold = {}, {}
    for metric in board.metrics:
        column = pd.DataFrame([[item.averages[metric.name] * scale(metric) for item in board.standings]])
        failed = pd.DataFrame([[item.failed + item.gaps.get(metric.name, 0) for item in board.standings]])
        eligible = column.where(_eligible(board, failed))
        values[metric.title] = column.iloc[0]
        bold[metric.title] = best(
            eligible, higher_is_better=metric.higher_is_better, digits=metric.digits
        ).iloc[0]
    return pd.DataFrame(values, range(len(board.standings))), pd.DataFrame(bold)


def leaderboard(board: Board) -> Table:
    """The methods by rank, and under a rule the published scores."""
    values, bold = means(board)
    items = board.standings
    frame = pd.DataFrame(
        {"Rank": [item.rank_text for item in items], "Method": [item.label for item in items]}
    )
    frame = frame.join(values.iloc[:, :1])
    frame["95% interval"] = [format_interval(item.score, board.metric) for item in items]
    if any(len(item.record.seeds) > 1 for item in items):
        frame["SD over seeds"] = [format_score(board.spread(item), board.metric) for item in items]
    if board.tested:
        frame["Ties"] = [item.letters for item in items]
    frame = frame.join(values.iloc[:, 1:])
    frame["Time"] = [format_seconds(item.seconds) + board.machine_mark(item) for item in items]
    frame["Prepare"] = [format_seconds(item.prepare_seconds) for item in items]
    frame["Failed"] = pd.Series([item.failed for item in items], dtype=object)
    frame["Kind"] = [_kind(board, item) for item in items]
    data = pd.DataFrame([record_of(board, item) for item in items])
    notes = [board.significance] if board.tested else []
    if published := board.published:
        sources = list(dict.fromkeys(row.source for row in published))
        rows = [_published_row(board, row, sources.index(row.source) + 1) for row in published]
        frame = pd.concat([frame, pd.DataFrame(rows)], ignore_index=True)
        records = [
            {"method": row.method, **row.scores, "kind": "published", "source": row.source}
            for row in published
        ]
        data = pd.concat([data, pd.DataFrame(records)], ignore_index=True)[[*data, "source"]]
        listed = "; ".join(f"[{number}] {source.rstrip('.')}" for number, source in enumerate(sources, 1))
        notes.append(f"Published scores were not measured here, and are not ranked. Their sources: {listed}.")
    return Table(
        frame,
        f"{board.title}: leaderboard",
        _caption(board, board.averaging, "Times are means per case.", *notes),
        {metric.title: metric.digits for metric in board.metrics},
        bold=bold.reindex(frame.index, fill_value=False),
        footer=len(published),
        figures=["95% interval", "SD over seeds", "Time", "Prepare"],
        data=data,
        marks=board.marks,
        notes=[*notes, *board.cautions()],
        keys=2,
        unprinted=["Prepare", "Failed", *(() if published else ["Kind"])],
    )


def by_group(board: Board, metric: Metric) -> Table:
    """Groups down, methods across, and the dataset's average below."""
    scores, failures = {}, {}
    for number, item in enumerate(board.standings):
        scores[number] = group_averages(item.rows, metric, board.average)
        failures[number] = (item.rows["status"] != "ok").groupby(item.rows["group"], sort=False).sum()
    values = pd.concat(scores, axis="columns", sort=False)
    if board.task.categorical:
        values = values.loc[in_label_order(values.index)]
    groups = [name or "(no group)" for name in values.index]
    failed = pd.concat(failures, axis="columns").loc[values.index].reset_index(drop=True)
    values = values.reset_index(drop=True)
    values.loc[len(values)] = [item.averages[metric.name] for item in board.standings]
    failed.loc[len(failed)] = failed.sum() + [item.gaps.get(metric.name, 0) for item in board.standings]
    values *= scale(metric)
    bold = best(
        values.where(_eligible(board, failed)), higher_is_better=metric.higher_is_better, digits=metric.digits
    )
    values.columns = bold.columns = [item.label for item in board.standings]
    values.insert(0, _free("Group", values), [*groups, "Pooled" if board.average == "pooled" else "Mean"])
    data = values.set_axis([values.columns[0], *(item.method for item in board.standings)], axis="columns")
    return Table(
        values,
        f"{board.title}: {metric.title} by group",
        _caption(board, "The best of each row is bold.", board.averaging),
        metric.digits,
        bold=bold,
        footer=1,
        data=data,
        marks=board.marks,
        notes=[f"{metric.title}; the best of each row is bold.", *board.cautions()],
    )


def by_family(board: Board) -> Table:
    """Each family of cases, ranked on its own."""
    metric, names = board.metric, [item.method for item in board.standings]
    frame, bold = pd.DataFrame({"Method": [item.label for item in board.standings]}, names), {}
    records, untested = [], []
    for family, part in split(board, "family").items():
        title = f"{family} ({part.extent.split()[0]} cases)"
        shown = [item for item in part.standings if part.metrics and part.metric == metric]
        cells = {
            item.method: f"{format_score(item.score.mean, metric)} {format_interval(item.score, metric)}"
            for item in shown
        }
        frame[title] = pd.Series(cells, dtype=object)
        ranks = {item.method: f"{item.rank_text} {item.letters}".strip() for item in shown}
        frame[f"Rank: {family}"] = pd.Series(ranks, dtype=object)
        if part.significance and not part.tested:
            untested.append(family)
        bold[title] = pd.Series({item.method: item.rank == 1 for item in shown}, dtype=object)
        records += [{"family": family, **record_of(part, item)} for item in part.standings]
    notes = [
        "Each family is ranked and tested on its own; brackets hold the 95% interval.",
        "The tests do not tell apart methods that share a letter.",
        f"There are too few {board.unit_name} to test in {', '.join(untested)}." if untested else "",
    ]
    return Table(
        frame,
        f"{board.title}: {metric.title} by family",
        _caption(board, *notes),
        bold=pd.DataFrame(bold),
        figures=list(frame.columns[1:]),
        data=pd.DataFrame(records),
        marks=board.marks,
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
    text = (
        f"Permutation tests of {board.metric.title} over {board.unit_name}, corrected for all pairs by max-T."
    )
    notes = [text, "Bold pairs are apart at the 5% level; the others are tied."]
    return Table(
        frame,
        f"{board.title}: which methods are apart",
        _caption(board, *notes),
        bold=p_values < ALPHA,
        figures=names,
        data=data,
        marks=board.marks,
        notes=[*notes, *board.cautions()],
    )


def record_of(board: Board, item: Standing) -> dict[str, object]:
    """A standing as a row of a CSV file, in the units of ``scores.csv``."""
    scores = list(item.averages.items())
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
        "kind": _kind(board, item),
        "ties": item.letters
        if board.tested or not board.significance
        else f"too few {board.unit_name} to test",
        "tied_with": "; ".join(board.tied_with(item)),
        "average": board.average,
        "seeds": len(item.record.seeds),
        "sd_over_seeds": board.spread(item),
        "not_ranked": item.aside,
        "machine": "; ".join(item.machines),
    }


def _kind(board: Board, item: Standing) -> str:
    """In a user's paper, "ours" would claim segbench's own methods."""
    built_in = (board.task.name, split_spec(item.method)[0]) in builtin_methods()
    return "segbench" if built_in and item.record.kind == "ours" else item.record.kind


def _published_row(board: Board, row: Published, source: int) -> dict[str, object]:
    scores = {m.title: row.scores[m.name] * scale(m) for m in board.metrics if m.name in row.scores}
    return {"Rank": "", "Method": row.method, **scores, "Kind": f"published [{source}]"}


def _eligible(board: Board, failed: pd.DataFrame) -> pd.DataFrame:
    """Who may be marked best in each row: failing never pays, and nor does running on other cases."""
    peers = failed.notna() & [not item.aside for item in board.standings]
    complete = peers & (failed == 0)
    return complete.where(complete.any(axis="columns"), peers, axis="index")


def _caption(board: Board, *notes: str) -> str:
    extent = "" if "partial" in board.marks else f"{board.extent}."
    return " ".join(filter(None, [extent, *notes, board.record.note, *board.cautions()]))


def _free(heading: str, frame: pd.DataFrame) -> str:
    """A heading that no method has taken."""
    return _free(f"{heading} ", frame) if heading in frame.columns else heading
