"""The commands that turn results into reports."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

import segbench
from segbench.cli.options import Jobs, Out, RankBy, Scheduler

Methods = Annotated[
    list[str] | None, Option("--method", "-m", metavar="METHOD", help="Just these methods, in this order.")
]
Names = Annotated[list[str] | None, Option("--name", metavar="OLD=NEW", help="Show it under another name.")]
Width = Annotated[float, Option(metavar="PT", help="The width to fit, in points.")]


def report(
    folders: Annotated[list[Path], Argument(metavar="DIR", help="Result folders.")],
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="DIR", help="By default DIR itself, or merged/ for several."),
    ] = None,
    publish: Annotated[
        bool, Option("--publish", help="Leave out predictions, paths and pictures of real data.")
    ] = False,
    rank_by: RankBy = None,
    published: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Add others' scores: method, source, and metrics.")
    ] = None,
) -> None:
    """Rebuild or merge reports, without running anything."""
    from segbench.reports.render.terminal import summary

    results = segbench.report(folders, out, publish=publish, rank_by=rank_by, published=published)
    echo("\n\n".join([summary(results), *results.notes, f"Report: {results.folder / 'index.html'}"]))


def table(
    folders: Annotated[list[Path], Argument(metavar="DIR", help="Result folders.")],
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="FILE", help="A .tex, .md or .csv file. Else it is printed."),
    ] = None,
    datasets: Annotated[
        list[str] | None, Option("--dataset", "-d", metavar="DATASET", help="Just these, in this order.")
    ] = None,
    methods: Methods = None,
    metrics: Annotated[
        list[str] | None,
        Option("--metric", metavar="NAME", help="Metrics, or time. By default, each dataset's ranking one."),
    ] = None,
    names: Names = None,
    ablation: Annotated[
        str | None, Option(metavar="METHOD", help="Its variants, with a column for each parameter.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="group|ATTRIBUTE", help="By group, or by an attribute such as family.")
    ] = None,
    tests: Annotated[bool, Option("--tests", help="The p-value of each pair of methods instead.")] = False,
    intervals: Annotated[bool, Option("--intervals", help="Add the 95% intervals.")] = False,
    published: Annotated[bool, Option("--published", help="Add others' published scores.")] = False,
    width: Width = 330,
) -> None:
    """Write a paper's table: methods by datasets, the best in bold."""
    chosen = {"datasets": datasets, "methods": methods, "metrics": metrics, "ablation": ablation}
    form = {"by": by, "tests": tests, "intervals": intervals, "published": published, "width": width}
    made = segbench.table(folders, out, names=names, **chosen, **form)
    echo(f"Wrote {', '.join(map(str, made.files))}" if out else made.markdown().rstrip())


def show(
    folder: Annotated[Path, Argument(metavar="DIR", help="A result folder.")],
    dataset: Annotated[str, Argument(metavar="DATASET", help="Its name there, or what the run was given.")],
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="A .pdf, .png, .svg or .jpg file.")],
    methods: Methods = None,
    cases: Annotated[list[str] | None, Option("--case", metavar="GROUP/CASE", help="These cases.")] = None,
    worst: Annotated[
        int | None, Option(metavar="N", help="The N worst of the first -m, or else of all on average.")
    ] = None,
    loses_to: Annotated[
        str | None, Option(metavar="METHOD", help="The cases where the first -m loses most to this one.")
    ] = None,
    metric: Annotated[
        str | None, Option("--metric", metavar="NAME", help="Choose and caption by this metric.")
    ] = None,
    views: Annotated[
        list[str] | None, Option("--view", metavar="NAME", help="Just these panels, such as a flow's error.")
    ] = None,
    names: Names = None,
    data: Annotated[str | None, Option(metavar="PATH", help="The dataset, if it has moved.")] = None,
    width: Width = 330,
) -> None:
    """Draw a paper's figure: the same cases across methods."""
    chosen = {"methods": methods, "cases": cases, "worst": worst, "loses_to": loses_to, "metric": metric}
    shown = segbench.show(folder, dataset, out, views=views, names=names, data=data, width=width, **chosen)
    echo(f"Cases: {', '.join(shown.cases)}\nCaption: {shown.caption}\nWrote {shown.file}")


def compare(
    old: Annotated[Path, Argument(metavar="OLD_DIR", help="The results to hold on to.")],
    new: Annotated[Path, Argument(metavar="NEW_DIR", help="The results to judge.")],
    max_drop: Annotated[
        float | None,
        Option(metavar="X", help="Fail if, and only if, a score as tables print it gets worse by more."),
    ] = None,
    rank_by: RankBy = None,
) -> None:
    """Exit 1 on a loss of accuracy, a new failure or a vanished case."""
    comparison = segbench.compare(old, new, max_drop=max_drop, rank_by=rank_by)
    echo(comparison.text)
    raise Exit(0 if comparison.ok else 1)


def paper(
    which: Annotated[
        str | None, Argument(metavar="mcac|ddm", help="By default, both. One part: mcac.batch.")
    ] = None,
    out: Out = Path("results/paper"),
    quick: Annotated[bool, Option("--quick", help="Few cases: only to see that everything runs.")] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    publish: Annotated[Path | None, Option(metavar="DIR", help="Also write a copy fit to hand out.")] = None,
) -> None:
    """Measure the two papers' tables and figures."""
    done = segbench.paper(which, out=out, quick=quick, jobs=jobs, scheduler=scheduler, publish=publish)
    echo(f"{done.text}\n\nReport: {done.page}")
    raise Exit(1 if len(done.failures) else 0)
