"""What a paper's chapter is written with. A chapter is a function ``reproduce(study) -> Chapter``:

    results = study.run("leaves:tier=paper", ["mcac", "gs-gac"], limit=4 if study.quick else None)
    figure, axes = new_figure()
    boxplot(axes, dict(list(results.scores.groupby("method")["jaccard"])), "Jaccard")
    shown = study.figure("mcac-fig25", figure, title="Fig. 25: comparison", caption="...")
    return Chapter("MCAC", "Citation and scope.", [shown], [Claim("...", "Fig. 25", Verdict.of(ok), "...")])

``experiment`` and ``panels`` here, `segbench.reports.statistics` and `segbench.reports.render` hold the
shared parts. The house style is in force while a chapter runs. Published figures show generated data only.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from segbench.reports.render.escaping import slug
from segbench.reports.render.files import Files
from segbench.reports.render.plots import render
from segbench.reports.render.tables import Table, format_p
from segbench.store.results import Results


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    NOT_REPRODUCED = "not reproduced"
    NOT_COMPARABLE = "not comparable"

    @classmethod
    def of(cls, holds: Any) -> "Verdict":
        """The verdict on a computed condition; None means that it cannot be compared."""
        return cls.NOT_COMPARABLE if holds is None else cls.REPRODUCED if holds else cls.NOT_REPRODUCED


@dataclass(frozen=True)
class Claim:
    """What the paper says, where it does, the verdict computed from the scores, and the figures behind it."""

    statement: str
    where: str
    verdict: Verdict
    evidence: str


def p_value(p: float) -> str:
    """A p-value as the evidence of a claim gives it."""
    text = format_p(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


@dataclass(frozen=True)
class Exhibit:
    """A saved figure, or a saved ``table``. ``stem`` is the path of its files, without their suffixes."""

    stem: str
    title: str
    caption: str
    table: Table | None = None
    size: tuple[float, float] = (0, 0)


#: What one section of a paper adds to its chapter.
Section = tuple[Sequence[Exhibit | str], Sequence[Claim]]


@dataclass(frozen=True)
class Chapter:
    """One paper. ``exhibits`` are shown in order, and a string among them is a paragraph of plain text."""

    title: str
    introduction: str
    exhibits: Sequence[Exhibit | str]
    claims: Sequence[Claim]

    @classmethod
    def of(cls, title: str, introduction: str, sections: Sequence[Section]) -> "Chapter":
        """The chapter that holds these sections, in order."""
        exhibits = [exhibit for shown, _ in sections for exhibit in shown]
        return cls(title, introduction, exhibits, [claim for _, claims in sections for claim in claims])


class Study:
    """The means to measure and to save. If ``quick``, a chapter cuts its work down to about half a minute."""

    def __init__(self, files: Files, runner: Callable[..., Results], *, quick: bool = False) -> None:
        self.quick = quick
        self._files, self._runner = files, runner
        #: What each call of `run` gave.
        self.measured: list[Results] = []

    def run(self, datasets: Any, methods: Any, *, limit: int | None = None) -> Results:
        """As `segbench.run`, into the paper's folder: cached, parallel and resumable.

        A dataset may also be a `segbench.datasets.base.Dataset` with a name of its own, and ``methods`` a
        dict from names to methods. `Results.prediction` and `Results.extras` give what a method returned.
        """
        self.measured.append(self._runner(datasets, methods, limit=limit))
        return self.measured[-1]

    def figure(self, name: str, figure: Figure, *, title: str, caption: str = "") -> Exhibit:
        """Save ``plots/NAME.png`` and ``.pdf``. The title and caption are plain text, shown beside it."""
        stem = f"plots/{slug(name)}"
        self._files.figure(stem, "", lambda: render(figure))
        return Exhibit(stem, title, caption, size=(figure.get_figwidth(), figure.get_figheight()))

    def table(
        self,
        name: str,
        frame: pd.DataFrame,
        *,
        title: str,
        caption: str = "",
        digits: int | Mapping[str, int] = 3,
        paper: Collection[str] = (),
        bold: pd.DataFrame | None = None,
        footer: int = 0,
    ) -> Exhibit:
        """Save ``tables/NAME.md``, ``.tex`` and ``.csv``; see `Table`. A named index is the first column."""
        if any(frame.index.names):
            frame = frame.reset_index().set_axis(frame.index)
        table = Table(frame, title, caption, digits, paper, pd.DataFrame() if bold is None else bold, footer)
        stem = f"tables/{slug(name)}"
        self._files.table(stem, table)
        return Exhibit(stem, title, caption, table)
