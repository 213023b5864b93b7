"""What a paper's chapter is written with. A chapter's part is a function ``reproduce(study) -> Section``:

    results = study.run("deform", ["ddm", "idm"], extras=["energy"], limit=4 if study.quick else None)
    found = intervals(results, "epe")
    frame = pd.DataFrame({"EPE": {name: with_interval(value, 2) for name, value in found.items()}})
    table = study.table("ddm-epe", frame.rename_axis("Method"), title="...", caption="...")
    study.explain({"EPE": "The mean end-point error, in pixels."})
    lead = Difference.between(results, "epe", "ddm", "idm")  # how much better ddm is
    claim = Claim(
        "DDM matches better than IDM.",
        "Abstract",
        Verdict.of_lead(lead, least=0.1),
        f"Its EPE is less by {lead.text(2)}.",
        paper="It gives no EPE.",
        exhibit="ddm-epe",
        cause=Cause(Blame.DATA, "On real silhouettes it leads by ...", "ddm-real"),
    )
    return [table, study.departures("matching", "ddm")], [claim]

The rules:

- Every number in a claim stands in an exhibit, and in the store: so measure through `Study.run` alone.
- Intervals come from `intervals` and `Difference`, which are the leaderboard's.
- Verdicts come from the class methods of `Verdict`, which say when one is inconclusive.
- A claim that can fail has a `Cause`, computed from an experiment as the verdict is.
- A figure with pictures of a public dataset is saved with ``real_pictures=True``.
- A part whose data is not at hand says so and goes on; see `open_real`.

``verdicts`` and ``measures`` define what is imported here; ``experiment`` and ``panels`` hold further shared
parts. The house style is in force while a chapter runs. ``segbench.paper("ddm.colour")`` runs a single part.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from segbench.datasets.base import Dataset
from segbench.datasets.registry import open_dataset
from segbench.errors import InputError
from segbench.methods.registry import builtin_methods
from segbench.papers.measures import Difference, extra_as_metric, intervals, p_value, with_interval
from segbench.papers.verdicts import Blame, Cause, Claim, Verdict
from segbench.reports.render.escaping import slug
from segbench.reports.render.files import Files
from segbench.reports.render.plots import render
from segbench.reports.render.tables import Table
from segbench.spec import split_spec
from segbench.store.results import Results

__all__ = [
    "Blame",
    "Cause",
    "Chapter",
    "Claim",
    "Difference",
    "Exhibit",
    "Section",
    "Study",
    "Verdict",
    "intervals",
    "joined",
    "open_real",
    "p_value",
    "with_interval",
]


@dataclass(frozen=True)
class Exhibit:
    """A saved figure, a saved ``table``, or a list of ``items``. Claims refer to it by its ``name``.

    ``stem`` is the path of its files without their suffixes, and ``size`` a figure's, in inches.
    """

    name: str
    title: str
    caption: str = ""
    stem: str = ""
    table: Table | None = None
    items: Sequence[str] = ()
    size: tuple[float, float] = (0, 0)
    real_pictures: bool = False


#: What one part of a paper adds to its chapter. A string among the exhibits is a paragraph of plain text.
Section = tuple[Sequence[Exhibit | str], Sequence[Claim]]


def joined(sections: Sequence[Section]) -> Section:
    """One section that holds these, in order."""
    exhibits = [exhibit for shown, _ in sections for exhibit in shown]
    return exhibits, [claim for _, claims in sections for claim in claims]


@dataclass(frozen=True)
class Chapter:
    """One paper. ``exhibits`` are shown in order, each with the claims that name it."""

    title: str
    introduction: str
    exhibits: Sequence[Exhibit | str]
    claims: Sequence[Claim]

    def __post_init__(self) -> None:
        names = [exhibit.name for exhibit in self.exhibits if isinstance(exhibit, Exhibit)]
        if len(set(names)) < len(names):
            raise ValueError(f"{self.title} has two exhibits of one name.")
        cited = {name for claim in self.claims for name in (claim.exhibit, claim.cause.exhibit)}
        if lacking := cited - {"", *names}:
            raise ValueError(f"{self.title} has no exhibit {', '.join(sorted(lacking))}.")

    @classmethod
    def of(cls, title: str, introduction: str, sections: Sequence[Section]) -> "Chapter":
        """The chapter that holds these sections, in order."""
        return cls(title, introduction, *joined(sections))


class Study:
    """The means to measure and to save. If ``quick``, a chapter cuts its work down to about half a minute."""

    def __init__(self, files: Files, runner: Callable[..., Results], *, quick: bool = False) -> None:
        self.quick = quick
        self._files, self._runner = files, runner
        #: What each call of `run` gave.
        self.measured: list[Results] = []
        #: What `explain` has been told.
        self.terms: dict[str, str] = {}

    def run(
        self,
        datasets: Any,
        methods: Any,
        *,
        limit: int | None = None,
        extras: Iterable[str] = (),
        metrics: Iterable[Callable[..., Any]] = (),
    ) -> Results:
        """As `segbench.run` on one dataset, into the paper's folder: cached, parallel and resumable.

        The dataset may also be a `segbench.datasets.base.Dataset` with a name of its own, and ``methods`` a
        dict from names to methods. `Results.prediction` gives what a method returned.

        Publishing drops predictions and their extras. So name the ``extras`` that an exhibit uses: these
        numbers become columns of the scores. So do ``metrics``, which are marked with `segbench.metric`
        and may take an argument ``extras``.
        """
        kept = [extra_as_metric(open_dataset(datasets).task, name) for name in extras]
        self.measured.append(self._runner(datasets, methods, limit=limit, metrics=[*kept, *metrics]))
        return self.measured[-1]

    def figure(
        self, name: str, figure: Figure, *, title: str, caption: str = "", real_pictures: bool = False
    ) -> Exhibit:
        """Save it as ``plots/NAME``. The title and caption are plain text, shown beside it.

        One with ``real_pictures``, which are not ours to hand out, is left out of the published copy.
        """
        stem = f"plots/{slug(name)}"
        self._files.figure(stem, "", lambda: render(figure))
        size = figure.get_figwidth(), figure.get_figheight()
        return Exhibit(name, title, caption, stem, size=size, real_pictures=real_pictures)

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
        return Exhibit(name, title, caption, stem, table)

    def departures(self, task: str, method: str) -> Exhibit:
        """The list of a built-in method's departures from its paper, named ``TASK-METHOD-departures``."""
        title = f"Where our {method} for {task} departs from its paper"
        return Exhibit(f"{task}-{method}-departures", title, items=builtin_methods()[task, method].departures)

    def explain(self, terms: Mapping[str, str]) -> None:
        """Add terms and their meanings to the page's glossary: any name that an exhibit uses unexplained."""
        self.terms |= terms


def open_real(spec: str) -> Dataset | str:
    """A dataset that needs files or, where they are not at hand, a paragraph that says so."""
    try:
        return open_dataset(spec)
    except InputError:
        name = split_spec(spec)[0]
        return f"{name} is not at hand, and is left out. `segbench run {name}` says what is missing."
