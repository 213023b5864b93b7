"""Draws the cases that reports show, while the data is at hand, so that a report needs only the store."""

import io
from collections.abc import Iterable

import numpy as np
import pandas as pd
from PIL import Image

from segbench.runner.feed import Feed, Key
from segbench.store.ledger import read_prediction
from segbench.store.results import Results, outcome_of, read_pictures
from segbench.tasks.base import Metric, Task


def picks(task: Task, metric: Metric, values: pd.Series) -> list[tuple[str, int]]:
    """The gallery of one method as (caption, row), given a metric's values in the dataset's order."""
    known = values.dropna()
    losses = -known.to_numpy() if metric.higher_is_better else known.to_numpy()
    return (
        [(caption, int(known.index[index])) for caption, index in task.gallery(losses)] if len(known) else []
    )


def illustrate(feed: Feed, results: Results, metrics: Iterable[Metric]) -> None:
    """Store the picture of every pick by these metrics that has none, among the cases of this run."""
    ledger, task, scores = feed.ledger, feed.task, results.scores
    metrics = {task.ranked_by} if task.categorical else set(metrics)
    wanted: dict[Key, list[int]] = {}
    for _, rows in scores[scores["dataset"] == feed.name].groupby("method"):
        chosen = {row for metric in metrics for _, row in picks(task, metric, rows[metric.name])}
        for score in chosen - read_pictures(ledger.store, chosen).keys():
            key = rows.at[score, "group"], rows.at[score, "case"]
            if (feed.chosen is None or key in feed.chosen) and ledger.can_be_scored(
                outcome_of(ledger.store, score)
            ):
                wanted.setdefault(key, []).append(score)
    for case in feed.dataset.cases if wanted else ():
        if missing := wanted.pop((case.group, case.name), None):
            sample = case.load()
            for score in missing:
                prediction, extras = read_prediction(ledger.store, outcome_of(ledger.store, score))
                ledger.add_picture(score, _webp(task.draw(sample, prediction, extras)))
        if not wanted:
            break


def _webp(picture: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, "WEBP", quality=75, method=2)
    return buffer.getvalue()
