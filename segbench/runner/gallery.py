"""Draws the cases that reports show, while the data is at hand, so that a report needs only the store."""

import io
import json

import numpy as np
from PIL import Image

from segbench.store.codec import decode_array, decode_extras
from segbench.store.ledger import Ledger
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


def illustrate(ledger: Ledger, only: set[tuple[str, str]] | None = None) -> None:
    """Store the picture of every pick that has none, among the cases ``only`` if given."""
    store, task = ledger.store, ledger.task
    wanted: dict[tuple[str, str], list[int]] = {}
    for (entry,) in store.query("SELECT id FROM entries WHERE dataset = ?", ledger.id):
        rows = store.query(
            'SELECT outcomes.id, "group", name, metrics FROM cases JOIN outcomes ON "case" = cases.id '
            "WHERE dataset = ? AND entry = ? ORDER BY position",
            *(ledger.id, entry),
        )
        scores = json.loads(f"[{','.join(row[3] for row in rows)}]")
        values = {m.name: np.array([item.get(m.name, np.nan) for item in scores]) for m in task.metrics}
        for outcome, group, name, _ in {rows[index] for _, index in picks(task, values)}:
            drawn = store.query("SELECT 1 FROM pictures WHERE outcome = ?", outcome)
            if not drawn and (only is None or (group, name) in only):
                wanted.setdefault((group, name), []).append(outcome)
    for case in ledger.dataset.cases if wanted else ():
        if outcomes := wanted.pop((case.group, case.name), None):
            sample = case.load()
            for outcome in outcomes:
                found = store.query("SELECT array, extras FROM predictions WHERE outcome = ?", outcome)
                prediction, extras = (
                    (decode_array(found[0][0]), decode_extras(found[0][1])) if found else (None, {})
                )
                if found or store.query("SELECT 1 FROM outcomes WHERE id = ? AND status != 'ok'", outcome):
                    image = _webp(task.draw(sample, prediction, extras))
                    store.insert("pictures", {"outcome": outcome, "image": image})
        if not wanted:
            break


def _webp(picture: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, "WEBP", quality=75, method=2)
    return buffer.getvalue()
