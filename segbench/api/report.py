"""``segbench.report``."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from segbench.errors import InputError
from segbench.reports.averages import ranked_by
from segbench.reports.notebook import RankedResults
from segbench.reports.published import read_published
from segbench.reports.render.files import check_free
from segbench.reports.write import write_report
from segbench.store.additions import add_published
from segbench.store.database import Store, reading, writing
from segbench.store.locks import lock
from segbench.store.merging import Part, merge
from segbench.store.packing import is_packed, refuse_packed, unpacked
from segbench.store.publishing import publishing
from segbench.store.results import load_results, read_results

Folder = str | os.PathLike[str]
#: Where several folders are merged, unless another place is named.
MERGED = "merged"


def report(
    folders: Folder | Iterable[Folder],
    out: Folder | None = None,
    *,
    publish: bool = False,
    rank_by: str | None = None,
    published: Folder | None = None,
) -> RankedResults:
    """Write the report of result folders again, or merge them, without running anything.

    Parameters
    ----------
    folders : one result folder, or several. Unless it is ``out``, a folder is only read.
    out : by default the folder itself, or ``merged`` for several. Results that it holds are added to.
    publish : make ``out`` small and fit to hand out: it gets no predictions, no paths, and no pictures but
        those of generated data. This replaces what was published there before.
    rank_by : the metric that ranks in this report, in place of each dataset's own.
    published : a CSV file of others' scores, with the columns ``method``, ``source``, one for each metric
        and, among several, ``dataset``. They are kept in ``out``, and shown beside a whole benchmark.

    Returns
    -------
    All the results in ``out``.

    Raises
    ------
    InputError : if the folders differ in a dataset's version, cases or truth, or its ranking metric's
        version.
    """
    given = [folders] if isinstance(folders, str | os.PathLike) else list(folders)
    paths = list({path.resolve(): path for path in (Path(item).expanduser() for item in given)}.values())
    if not paths:
        raise InputError("name a result folder.")
    if out is None and publish:
        raise InputError("publishing needs a folder of its own: name one as out.")
    folder = Path(out).expanduser() if out is not None else paths[0] if len(paths) == 1 else Path(MERGED)
    others = [path for path in paths if path.resolve() != folder.resolve()]
    notes: list[str] = []

    def add(store: Store) -> None:
        if published is not None:
            rows, said = read_published(Path(published).expanduser(), read_results(store))
            add_published(store, rows)
            notes.extend(said)

    with ExitStack() as stack:
        parts = [Part(stack.enter_context(unpacked(path)), path) for path in paths]
        for part in parts:
            with reading(part.folder):
                pass  # a wrong folder is refused before anything is created
        check_free(folder)
        if publish or others or published or is_packed(folder):  # else a run may go on writing the store
            stack.enter_context(lock(folder))
        stack.enter_context(lock(folder, "report"))
        if publish or (is_packed(folder) and not others):
            with publishing(parts, folder, edit=add) as (results, packed):
                results = ranked_by(results, rank_by)
                write_report(results, folder, packed=packed, publishing=True)
            return replace(RankedResults(**vars(results)), folder=folder, notes=tuple(notes))
        refuse_packed(folder)
        if others:
            merge([part for part in parts if part.shown in others], folder)
        if published is not None:
            with writing(folder) as store:
                add(store)
        results = ranked_by(load_results(folder), rank_by)
        write_report(results, folder)
        return replace(RankedResults(**vars(results)), notes=tuple(notes))
