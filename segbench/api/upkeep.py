"""``segbench.remove``, ``segbench.rename`` and ``segbench.prune``."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from segbench.api.report import report
from segbench.reports.history import bytes_text
from segbench.reports.render.escaping import one_line
from segbench.spec import counted
from segbench.store import upkeep
from segbench.store.database import Store, reading, rehearsing, writing
from segbench.store.entries import read_entries
from segbench.store.locks import lock
from segbench.store.packing import refuse_packed

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Deleted:
    """What went, or with ``dry_run`` would: a line for each version that it came from, and the totals."""

    lines: list[str]
    scores: int
    predictions: int
    bytes: int
    dry_run: bool

    @property
    def text(self) -> str:
        if not self.lines:
            return "There is nothing to delete."
        if not (self.scores or self.predictions):
            return f"{'This would delete' if self.dry_run else 'Deleted'} {'; '.join(self.lines)}."
        what = f"{counted(self.scores, 'score')} and {counted(self.predictions, 'prediction')}"
        total = (
            f"This would delete {what}."
            if self.dry_run
            else f"Deleted {what}, which freed {bytes_text(self.bytes)}."
        )
        return "\n".join([*self.lines, total])

    def __str__(self) -> str:
        return self.text


def remove(folder: Folder, name: str, *, dry_run: bool = False) -> Deleted:
    """Delete a method, with all its versions on every dataset; or a dataset, with all results on it.

    The name may also be that of a user's metric, or of a method whose published scores a user added.
    """
    return _change(folder, partial(upkeep.remove, name=name), dry_run)


def rename(folder: Folder, old: str, new: str) -> None:
    """Show a method or a dataset under another name. Later runs of it go there too."""
    _change(folder, partial(upkeep.rename, old=old, new=new), False)


def prune(folder: Folder, *, predictions: bool = False, dry_run: bool = False) -> Deleted:
    """Delete what no report shows: older versions, replaced outcomes, and cases that are gone or changed.

    With ``predictions``, delete all predictions and extras instead, and keep every score. Those scores are
    still reused, but another truth or metric then needs the method to run again.
    """
    return _change(folder, upkeep.prune_predictions if predictions else upkeep.prune, dry_run)


def _change(folder: Folder, change: Callable[[Store], list[str] | None], dry_run: bool) -> Deleted:
    path = Path(folder).expanduser()
    refuse_packed(path)
    with reading(path):
        pass  # a wrong folder is refused before anything is created
    if dry_run:
        with rehearsing(path) as store:
            return _losses(store, change, dry_run)
    with lock(path), writing(path) as store:
        deleted = _losses(store, change, dry_run)
        if deleted.lines:
            upkeep.compact(store)
    if (path / ".report.json").exists():
        report(path)
    return deleted


def _losses(store: Store, change: Callable[[Store], list[str] | None], dry_run: bool) -> Deleted:
    before, size = upkeep.holdings(store), upkeep.stored_bytes(store)
    entries = read_entries(store, {row["id"] for row in before})
    with store.transaction():
        lines = list(map(one_line, change(store) or ()))
    after = {(row["id"], row["seed"]): row for row in upkeep.holdings(store)}
    totals = {"score": 0, "prediction": 0}
    for row in before:
        lost = {
            noun: row[f"{noun}s"] - after.get((row["id"], row["seed"]), {}).get(f"{noun}s", 0)
            for noun in totals
        }
        if what := " and ".join(counted(count, noun) for noun, count in lost.items() if count):
            which = f"{row['method']} (version {entries[row['id']].record.version}, seed {row['seed']})"
            lines.append(one_line(f"{which} on {row['dataset']}: {what}"))
            totals = {noun: totals[noun] + lost[noun] for noun in totals}
    freed = 0 if dry_run else max(0, size - upkeep.stored_bytes(store))
    return Deleted(lines, totals["score"], totals["prediction"], freed, dry_run)
