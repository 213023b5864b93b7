"""``segbench.score``."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from segbench.api.run import carry_out
from segbench.datasets.registry import open_dataset
from segbench.errors import InputError
from segbench.formats.files import PathLike
from segbench.formats.masks.reading import Value, listed
from segbench.ranges import check_whole
from segbench.reports.notebook import RankedResults
from segbench.runner.contenders import Saved
from segbench.runner.evaluate import Options
from segbench.tasks import get_layout
from segbench.tasks.base import Case, Sample
from segbench.tasks.layout import Listed
from segbench.workers.backends import InProcess


@dataclass(frozen=True)
class Scored(RankedResults):
    """Results, with the ``strays``: files, or rows of a CSV, that belong to no case."""

    strays: list[str] = field(default_factory=list)


def score(
    dataset: Any,
    predictions: PathLike,
    *,
    name: str,
    out: PathLike = "results",
    limit: int | None = None,
    object: Value = None,
    threshold: float | None = None,
    polarity: str | None = None,
    channels: str | None = None,
    order: str | None = None,
    report: bool = True,
    progress: bool = True,
) -> Scored:
    """Score predictions that were made elsewhere, and add them to the results in ``out``.

    A case without a prediction is ``missing``, and one whose file cannot be used is ``invalid``. Both score
    as misses.

    Parameters
    ----------
    dataset : anything that `segbench.open_dataset` takes.
    predictions : a folder of ``GROUP/CASE.png`` (segmentation) or ``[GROUP/]CASE.flo`` (matching), or a CSV
        file with the columns ``case`` and ``label`` (recognition).
    name : what the leaderboard calls the method.
    object, threshold, polarity : how to read masks, if not as the dataset's.
        See `segbench.formats.masks.settle_masks`.
    channels, order : how arrays hold flow, if not as the dataset's: "last" or "first", and "xy" or "yx".
    limit, report, progress : as in `segbench.run`.
    """
    path = Path(predictions).expanduser()
    if not name.strip():
        raise InputError("name must not be empty: it is what the leaderboard calls these predictions.")
    if limit is not None:
        check_whole("limit", limit, 1)
    if not path.exists():
        raise InputError(f"{path}: no such folder or file.")
    opened = open_dataset(dataset)
    layout = get_layout(opened.task)
    given = {
        "object": object,
        "threshold": threshold,
        "polarity": polarity,
        "channels": channels,
        "order": order,
    }
    options = {key: value for key, value in given.items() if value is not None}
    for key in options.keys() - layout.saved_options:
        raise InputError(f"the option {key} does not apply to predictions for {opened.task}.")
    cases = [Listed((case.group, case.name), case.filed_as, case.reading) for case in opened.cases]
    saved = layout.saved(path, cases, options)
    if cases and not saved.readers:
        group, example = cases[0].key
        found = f" It holds {listed(saved.strays)}" if saved.strays else ""
        raise InputError(
            f"{path}: has no prediction for any case of {opened.name}, such as {example!r} in the group "
            f"{group!r}.{found}"
        )

    def read(case: Case, sample: Sample) -> np.ndarray | None:
        reader = saved.readers.get((case.group, case.name))
        return None if reader is None else reader(sample)

    plan = [(opened, [Saved(opened.task, name, path, read, saved.reading)])]
    results = carry_out(plan, out, InProcess(), Options(limit, progress=progress), report=report)
    return Scored(**vars(results), strays=saved.strays)
