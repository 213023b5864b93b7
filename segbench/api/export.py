"""``segbench.export``."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from segbench.datasets.registry import open_dataset
from segbench.datasets.writing import write_folder
from segbench.errors import InputError
from segbench.formats.files import PathLike, writing
from segbench.ranges import check_whole
from segbench.runner.selection import fair_sample


def export(dataset: Any, folder: PathLike, *, limit: int | None = None) -> Path:
    """Write a dataset as pictures, masks and flow files in its task's folder layout, and return the folder.

    The folder is a dataset itself, with the same cases, attributes and scores.

    Parameters
    ----------
    dataset : anything that `segbench.open_dataset` takes.
    folder : must be new or empty, so nothing is ever overwritten. A failed export leaves nothing in it.
    limit : write a fair sample of this many cases, as `segbench.run` takes.
    """
    if limit is not None:
        check_whole("limit", limit, 1)
    place = Path(folder).expanduser()
    existed = place.exists()
    if existed and not (place.is_dir() and not any(place.iterdir())):
        raise InputError(f"{place}: already exists and is not an empty folder. Export never overwrites.")
    opened = open_dataset(dataset)
    if opened.origin and place.resolve().is_relative_to(opened.origin):
        raise InputError(
            f"{place}: lies inside the dataset that is being exported. Choose a place outside it."
        )
    cases, note = opened.cases, opened.note
    if limit is not None:
        if next(iter(cases)).load().exclude is not None:
            raise InputError(
                "under leave-one-out every training image is a case, so an export takes no limit."
            )
        chosen = fair_sample(opened, limit)
        cases = (case for case in opened.cases if (case.group, case.name) in chosen)
        marks = opened.benchmark.marks(len(chosen), sum(1 for _ in opened.cases))
        subset = " of ".join(marks[key] for key in ("partial", "subset") if key in marks)
        opened = replace(opened, benchmark=replace(opened.benchmark, subset=subset))
        note = f"{len(chosen)} of the cases of {opened.name}. {note}".strip()
    with writing(place):
        place.mkdir(exist_ok=True)
    try:
        write_folder(opened, cases, place, note)
    except BaseException:
        for made in list(place.iterdir()) if existed else [place]:
            shutil.rmtree(made) if made.is_dir() else made.unlink()
        raise
    return place
