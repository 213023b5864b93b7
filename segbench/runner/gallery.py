"""Draws the cases that reports show, while the data is at hand, so that a report needs only the store."""

import io

import numpy as np
from PIL import Image

from segbench.runner.feed import Feed, Key
from segbench.store.ledger import read_prediction
from segbench.store.results import Results, outcome_of, read_pictures
from segbench.tasks.base import Task


def picks(task: Task, values: dict[str, np.ndarray]) -> list[tuple[str, int]]:
    """The gallery of one method as (caption, index), given each metric's values in the dataset's order."""
    for metric in task.metrics:
        column = values.get(metric.name, np.empty(0))
        known = np.flatnonzero(np.isfinite(column))
        if len(known):
            losses = -column[known] if metric.higher_is_better else column[known]
            return [(caption, int(known[index])) for caption, index in task.gallery(losses)]
    return []


def illustrate(feed: Feed, results: Results) -> None:
    """Store the picture of every pick that has none, among the cases of this run."""
    ledger, task, scores = feed.ledger, feed.task, results.scores
    wanted: dict[Key, list[int]] = {}
    for _, rows in scores[scores["dataset"] == feed.name].groupby("method"):
        values = {metric.name: rows[metric.name].to_numpy() for metric in task.metrics}
        chosen = {int(rows.index[index]) for _, index in picks(task, values)}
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
