"""What the page shows of single cases: pictures, failures and confusions."""

import base64
from dataclasses import dataclass

import pandas as pd

from segbench.reports.leaderboard import Board, Standing
from segbench.reports.render.escaping import shortened
from segbench.reports.render.files import Files
from segbench.reports.render.tables import Table, format_score, in_label_order
from segbench.runner.gallery import picks
from segbench.store.packing import INLINE_BYTES, picture_file
from segbench.store.results import Results

#: With more classes than this, the commonest confusions are listed in place of the matrix.
MATRIX_CLASSES = 30
_LISTED = 10


@dataclass(frozen=True)
class Picture:
    """``source`` is its address on the page, and ``reason`` says why the case failed, if it did."""

    source: str
    pick: str
    case: str
    score: str
    reason: str


def pictures(results: Results, board: Board, item: Standing, files: Files) -> list[Picture]:
    """The picks of one method that the store has pictures of. Their files are written.

    They follow the board's metric or, where that was chosen after the run, the first whose picks were drawn.
    """
    task, rows = board.task, results.scores.loc[item.rows.index]
    options = {
        m: picks(task, m, rows[m.name])
        for m in ([task.ranked_by] if task.categorical else board.metrics)
        if m.name in rows
    }
    images = results.pictures({row for chosen in options.values() for _, row in chosen})
    drawn = [
        metric for metric, chosen in options.items() if chosen and all(row in images for _, row in chosen)
    ]
    metric, shown = (drawn or [board.metric])[0], []
    for caption, index in options.get(metric, ()):
        row = item.rows.loc[index]
        if (image := images.get(row.name)) is None:
            continue
        if len(image) <= INLINE_BYTES:
            source = f"data:image/webp;base64,{base64.b64encode(image).decode()}"
        else:
            files.write(source := picture_file(image), image)
        if board.task.categorical:
            score = f"{row['group']} → {row['label'] or row['status']}"
        else:
            score = format_score(row[metric.name], metric) + (
                "" if metric == board.metric else f" ({metric.title})"
            )
        reason = "" if row["status"] == "ok" else f"{row['status']}: {shortened(row['reason'], 300)}"
        shown.append(Picture(source, caption, _case_name(row["group"], row["case"]), score, reason))
    return shown


def failures(board: Board) -> Table | None:
    """The commonest reasons of each method, each with a case that shows it."""
    rows = []
    for item in board.standings:
        failed = item.rows[item.rows["status"] != "ok"].drop_duplicates(["status", "reason"])
        examples = failed.set_index(["status", "reason"])[["group", "case"]].sort_index()
        reasons = item.reasons()
        for status, reason, count in reasons[:_LISTED]:
            example = _case_name(*examples.loc[(status, reason)])
            rows.append((item.method, count, status, shortened(reason, 500), example))
        if rest := sum(count for _, _, count in reasons[_LISTED:]):
            rows.append((item.method, rest, "", "other reasons", ""))
    frame = pd.DataFrame(rows, columns=["Method", "Cases", "Status", "Reason", "First case"])
    return Table(frame) if rows else None


def confusions(board: Board) -> pd.DataFrame:
    """How often each method gave each label to each true class. The label of a failed case is empty."""
    rows = pd.concat([item.rows[["method", "group", "label"]] for item in board.standings])
    counts = rows.groupby(["method", "group", "label"]).size().reset_index()
    return counts.set_axis(["method", "truth", "predicted", "count"], axis="columns")


def confusion_matrix(counts: pd.DataFrame) -> pd.DataFrame | None:
    """One method's `confusions` with the true classes down, or None if there are too many to show."""
    labels = in_label_order([*counts["truth"], *counts["predicted"]])
    if len(labels) > MATRIX_CLASSES:
        return None
    matrix = counts.set_index(["truth", "predicted"])["count"].unstack(fill_value=0)
    return matrix.reindex([name for name in labels if name in matrix.index], columns=labels, fill_value=0)


def commonest_confusions(counts: pd.DataFrame) -> Table:
    wrong = counts.loc[counts["truth"] != counts["predicted"], ["truth", "predicted", "count"]]
    return Table(wrong.nlargest(_LISTED, "count").rename(columns=str.capitalize))


def _case_name(group: str, case: str) -> str:
    return f"{group}/{case}" if group else case
