"""Draws the cases that reports show, while the data is at hand, so that a report needs only the store."""

import io
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np
import pandas as pd
from PIL import ExifTags, Image, UnidentifiedImageError

from segbench.runner.feed import Feed, Key
from segbench.store.ledger import read_prediction
from segbench.store.results import Results, outcome_of, read_case_pictures, read_pictures
from segbench.tasks.base import Metric, Task

#: So many cases are drawn for every method: fewer, down to two, where that would make too many pictures.
SHARED_CASES, SHARED_PICTURES = 12, 180


def worst_rows(task: Task, metric: Metric, rows: pd.DataFrame) -> list[int]:
    """The worst of one method's rows. Failures come first, but for those that were never tried."""
    losses = metric.as_loss(rows[metric.name])
    losses = losses.mask(~rows["status"].isin(["ok", "skipped"]), np.inf).dropna()
    return losses.index[list(task.gallery(losses.to_numpy()))].tolist() if len(losses) else []


def evenly(count: int, among: int) -> np.ndarray:
    """Up to ``count`` indices that are spread over so many, and in step with no regular grouping of them."""
    if among <= count:
        return np.arange(among)
    steps = np.arange(count)
    return np.unique(((steps + (steps * 0.618034 + 0.5) % 1) * among / count).astype(int))


def illustrate(feed: Feed, results: Results, metrics: Iterable[Metric]) -> None:
    """Store the pictures that a report by these metrics would lack, among the cases of this run."""
    ledger, task = feed.ledger, feed.task
    if not task.draws:
        return
    rows = results.scores[results.scores["dataset"] == feed.name]
    if feed.chosen is not None:
        rows = rows[pd.MultiIndex.from_frame(rows[["group", "case"]]).isin(feed.chosen)]
    chosen = _chosen(task, rows, [task.ranked_by] if task.categorical else list(dict.fromkeys(metrics)))
    drawn, with_case = read_pictures(ledger.store, chosen), read_case_pictures(ledger.store, chosen)
    wanted: dict[Key, list[int]] = {}
    for score in sorted(chosen - drawn.keys()):
        if ledger.can_be_scored(outcome_of(ledger.store, score)):
            wanted.setdefault((rows.at[score, "group"], rows.at[score, "case"]), []).append(score)
    for case in feed.dataset.cases if wanted else ():
        if missing := wanted.pop((case.group, case.name), None):
            sample = case.load()
            if missing[0] not in with_case and (picture := task.draw_case(sample)) is not None:
                ledger.add_case_picture(missing[0], _webp(picture))
            for score in missing:
                prediction, extras = read_prediction(ledger.store, outcome_of(ledger.store, score))
                remark = "" if prediction is None else task.remark(sample, prediction)
                ledger.add_picture(score, _webp(task.draw(sample, prediction, extras), remark))
        if not wanted:
            break


def remark_of(image: bytes) -> str:
    """The task's remark on a stored picture."""
    with suppress(UnidentifiedImageError), Image.open(io.BytesIO(image), formats=["WEBP"]) as picture:
        return str(picture.getexif().get(ExifTags.Base.ImageDescription, ""))
    return ""


def _chosen(task: Task, rows: pd.DataFrame, metrics: Sequence[Metric]) -> set[int]:
    """Each method's worst rows, and all the rows of some cases.

    Up to half of those cases are some method's very worst. The others are spread over the dataset.
    """
    if not len(rows):
        return set()
    methods = [own for _, own in rows.groupby("method")]
    worst = [worst_rows(task, metric, own) for metric in metrics for own in methods]
    cases = rows.groupby(["group", "case"], sort=False).ngroup()
    count = int(np.clip(SHARED_PICTURES // len(methods), 2, SHARED_CASES))
    shared = list(dict.fromkeys(cases[own[0]] for own in worst if own))[: count // 2]
    shared += evenly(count if cases.max() < count else count - count // 2, cases.max() + 1).tolist()
    return {*chain(*worst), *cases.index[cases.isin(shared)].tolist()}


def _webp(picture: np.ndarray, remark: str = "") -> bytes:
    buffer, exif = io.BytesIO(), Image.Exif()
    exif[ExifTags.Base.ImageDescription] = remark
    Image.fromarray(picture).save(buffer, "WEBP", quality=70, method=2, exif=exif if remark else b"")
    return buffer.getvalue()
