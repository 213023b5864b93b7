"""What the pages show of single cases: pictures, failures and confusions."""

import base64
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from segbench.reports.boards import Board, Standing
from segbench.reports.render.escaping import shortened
from segbench.reports.render.files import Files
from segbench.reports.render.tables import Table, in_label_order
from segbench.runner.gallery import remark_of, worst_rows
from segbench.store.packing import INLINE_BYTES, picture_file
from segbench.store.results import Results

#: With more classes than this, the commonest confusions are listed in place of the matrix.
MATRIX_CLASSES = 30
#: Of one dataset, besides each method's worst cases. Pictures gather in a store as runs come and go.
MAX_PICTURES = 400
_LISTED, _OUTPUT_LINES = 10, 12

Key = tuple[str, str]


@dataclass(frozen=True)
class Picture:
    """``source`` is its address from a page under ``pages/``."""

    source: str
    remark: str = ""


@dataclass(frozen=True)
class Gallery:
    """The pictures of one dataset.

    Attributes
    ----------
    worst : each method's worst rows, whether or not they have pictures.
    outputs : by row of the scores.
    cases : of the inputs and the truth, by group and case.
    pictured : the cases that have any picture, those with the most first.
    shared : how many of them have one for every method.
    """

    worst: dict[str, list[int]]
    outputs: dict[int, Picture]
    cases: dict[Key, Picture]
    pictured: list[Key]
    shared: int


@dataclass(frozen=True)
class Failure:
    """The cases on which a method failed for one reason. ``output`` is the last that the first printed."""

    count: int
    status: str
    reason: str
    first: Key
    output: str


def write_gallery(results: Results, board: Board, files: Files) -> Gallery:
    """Write the files of a board's pictures."""
    images = results.pictures([row for item in board.standings for row in item.rows.index.tolist()])
    worst = {item.method: _worst(board, item, images) for item in board.standings}
    rows = results.scores.loc[results.scores.index.isin(list(images)), ["group", "case"]]
    alike = rows.groupby(["group", "case"], sort=False)
    rows = rows.iloc[np.lexsort([alike.ngroup(), -alike["case"].transform("size")])]
    wanted = rows.index.isin([row for own in worst.values() for row in own])
    rows = rows[wanted | ((~wanted).cumsum() <= MAX_PICTURES)]
    keys = dict(zip(rows.index.tolist(), zip(rows["group"], rows["case"], strict=True), strict=True))
    one_row = {key: row for row, key in keys.items()}
    return Gallery(
        worst,
        {row: _picture(images[row], files) for row in keys},
        {keys[row]: _picture(image, files) for row, image in results.case_pictures(one_row.values()).items()},
        list(one_row),
        sum(count == len(board.standings) for count in Counter(keys.values()).values()),
    )


def failures(item: Standing) -> list[Failure]:
    """A method's commonest reasons for failing."""
    failed = item.rows[item.rows["status"] != "ok"].drop_duplicates(["status", "reason"])
    examples = failed.set_index(["status", "reason"])[["group", "case", "output"]].sort_index()
    found = []
    for status, reason, count in item.reasons()[:_LISTED]:
        group, case, output = examples.loc[(status, reason)]
        found.append(Failure(count, status, shortened(reason, 500), (group, case), last_lines(output)))
    return found


def last_lines(output: str) -> str:
    return "\n".join(shortened(line.expandtabs(), 200) for line in output.splitlines()[-_OUTPUT_LINES:])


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


def _worst(board: Board, item: Standing, drawn: Collection[int]) -> list[int]:
    """Of equally bad rows, those with pictures come first."""
    metric = board.task.ranked_by if board.task.categorical else board.metric
    if metric.name not in item.rows:
        return []
    order = np.argsort(~item.rows.index.isin(list(drawn)), kind="stable")
    return worst_rows(board.task, metric, item.rows[[metric.name, "status"]].iloc[order])


def _picture(image: bytes, files: Files) -> Picture:
    if len(image) <= INLINE_BYTES:
        return Picture(f"data:image/webp;base64,{base64.b64encode(image).decode()}", remark_of(image))
    files.write(name := picture_file(image), image)
    return Picture(f"../{name}", remark_of(image))
