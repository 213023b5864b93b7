"""The commands that turn results into reports."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

import segbench
from segbench.cli.options import Jobs, Out, RankBy, Scheduler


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
    which: Annotated[str | None, Argument(metavar="mcac|ddm", help="By default, both.")] = None,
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
