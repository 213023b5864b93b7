"""``segbench.paper``."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

import pandas as pd

from segbench.api.report import report
from segbench.api.run import run
from segbench.errors import InputError, unknown
from segbench.papers.page import DATA_NOTE, tally, write_page
from segbench.papers.study import Chapter, Exhibit, Study
from segbench.reports.render.files import Files, check_free, front_page
from segbench.reports.render.plots import style
from segbench.reports.render.terminal import wrapped
from segbench.reports.write import write_scores
from segbench.store.locks import lock
from segbench.store.merging import Part
from segbench.store.packing import refuse_packed
from segbench.store.publishing import publishing
from segbench.store.results import load_results

PAPERS = ("mcac", "ddm")


@dataclass(frozen=True)
class Reproduction:
    """The chapters by paper, the path of their page, and the cases that failed."""

    chapters: dict[str, Chapter] = field(repr=False)
    page: Path
    failures: pd.DataFrame = field(repr=False)

    @property
    def text(self) -> str:
        """The verdicts, for a terminal."""
        lines = []
        for chapter in self.chapters.values():
            lines += wrapped(chapter.title, "")
            for claim in chapter.claims:
                lines += wrapped(f"{claim.statement} ({claim.where})", f"  {claim.verdict:<16}", " " * 18)
            lines.append("")
        failed = f" {len(self.failures)} cases failed." if len(self.failures) else ""
        return "\n".join(lines + wrapped(f"{tally(self.chapters)}.{failed} {DATA_NOTE}", ""))

    def __str__(self) -> str:
        return self.text


def paper(
    which: str | Iterable[str] | None = None,
    *,
    out: str | os.PathLike[str] = "results/paper",
    quick: bool = False,
    jobs: int | None = None,
    publish: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Reproduction:
    """Measure the papers' tables and figures, judge their claims, and write a page of it all into ``out``.

    Parameters
    ----------
    which : "mcac" or "ddm"; by default both. One part of a paper is named as in "mcac.batch".
    out : a result folder. An interrupted call goes on where it stopped.
    quick : measure only a few cases, to check that everything runs.
    publish : a second folder, for a copy that is small and fit to hand out; see `segbench.report`.
    jobs, options : as for `segbench.run`.
    """
    names = list(dict.fromkeys([which] if isinstance(which, str) else which or PAPERS))
    writers = {name: _writer(name) for name in names}
    folder, public = Path(out).expanduser(), None if publish is None else Path(publish).expanduser()
    refuse_packed(folder)
    if public:
        check_free(public)
        if public.resolve() == folder.resolve():
            raise InputError(f"publishing needs a folder of its own, not {folder}.")

    # Each paper has a manifest of its own, so that measuring one keeps the other's figures.
    parts, chapters, measured = {}, {}, []
    terms: dict[str, str] = {}
    for name in names:
        parts[name] = Files(folder, name)
        study = Study(parts[name], partial(run, out=folder, jobs=jobs, report=False, **options), quick=quick)
        with style():
            chapters[name] = writers[name](study)
        parts[name].finish()
        measured += study.measured
        terms |= study.terms

    write = partial(write_page, chapters, measured, terms, quick=quick)
    with lock(folder), lock(folder, "report"):
        failed = pd.concat([results.failures for results in measured] or [pd.DataFrame()]).drop_duplicates()
        files = Files(folder, "paper")
        scores_file = write_scores(load_results(folder), files) if measured else ""
        page = write(files, failed, scores_file=scores_file)
        files.finish()
        if public:
            with (
                lock(public),
                publishing([Part(folder, folder)], public, pictures=False) as (results, packed),
            ):
                files = Files(public, "paper")
                for name, part in parts.items():
                    shown = [item for item in chapters[name].exhibits if isinstance(item, Exhibit)]
                    files.copy(part, without=[item.stem for item in shown if item.real_pictures])
                scores_file = write_scores(results, files, packed=packed)
                write(files, results.failures, scores_file=scores_file)
                files.finish()
    for place in filter(None, [folder, public]):
        _link_from_leaderboard(place.resolve())
    return Reproduction(chapters, page, failed)


def _writer(name: str) -> Callable[[Study], Chapter]:
    """What writes a paper's chapter, or a chapter of just one of its parts."""
    whole, _, part = name.partition(".")
    if whole not in PAPERS:
        raise unknown("paper", whole, PAPERS)
    package = import_module(f"segbench.papers.{whole}")
    if not part:
        return package.reproduce
    modules = (import_module(f"{package.__name__}.{found.name}") for found in iter_modules(package.__path__))
    parts = {module.__name__.rpartition(".")[2]: module for module in modules if hasattr(module, "reproduce")}
    if part not in parts:
        raise unknown(f"part of {whole}", part, parts)
    return lambda study: Chapter.of(f"{whole.upper()}: {part}", "", [parts[part].reproduce(study)])


def _link_from_leaderboard(folder: Path) -> None:
    """A report links to the page in its ``paper/``. One that was written before that is written again."""
    front = front_page(folder.parent, "report")
    if front and folder.name == "paper" and b'href="paper/' not in front.read_bytes():
        with suppress(InputError):  # as where a run is writing it, and will add the link
            report(folder.parent)
