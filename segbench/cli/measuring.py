"""The commands that add scores to a result folder."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, echo

import segbench
from segbench.cli.options import (
    DATASET_HELP,
    METHOD_HELP,
    Dataset,
    Jobs,
    Limit,
    Method,
    Metrics,
    Object,
    Out,
    Polarity,
    RankBy,
    Scheduler,
    Threshold,
    Timeout,
    advising_flags,
)
from segbench.errors import InputError
from segbench.spec import listed

if TYPE_CHECKING:
    from segbench.store.results import Results


def run(
    datasets: Annotated[list[str] | None, Argument(metavar="DATASET", help=DATASET_HELP)] = None,
    methods: Annotated[list[str] | None, Option("--method", "-m", metavar="METHOD", help=METHOD_HELP)] = None,
    out: Out = Path("results"),
    jobs: Jobs = None,
    limit: Limit = None,
    cases: Annotated[
        list[str] | None, Option("--case", metavar="GROUP/CASE", help="Run just this case again.")
    ] = None,
    worst: Annotated[
        int | None, Option(metavar="N", help="Run just each method's N worst cases again.")
    ] = None,
    metrics: Metrics = None,
    rank_by: RankBy = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would run, and why.")] = False,
    timeout: Timeout = 600,
    scheduler: Scheduler = None,
    devices: Annotated[
        str | None, Option(metavar="LIST", help="A GPU for each worker that uses one, as in 0,0,1; or cpu.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Compute again what could be reused.")] = False,
    seed: Annotated[int, Option(metavar="N", help="Seeds randomised methods.")] = 0,
    seeds: Annotated[int, Option(metavar="N", help="Run N seeds; report their mean and spread.")] = 1,
    give_up: Annotated[bool, Option(help="Stop trying a method that fails on everything.")] = True,
    threads: Annotated[int, Option(metavar="N", help="Threads that a worker may use.")] = 1,
    memory: Annotated[float | None, Option(metavar="GB", help="Kill a worker that holds more.")] = None,
    isolate: Annotated[bool, Option(help="Without isolation, prints and debuggers work.")] = True,
) -> None:
    """Run methods on datasets, and write the leaderboard.

    Without datasets, a quick offline suite of all tasks runs. Without -m, each task's usual methods do.
    """
    where = {"out": out, "jobs": jobs, "scheduler": scheduler, "devices": devices, "isolate": isolate}
    limits = {"limit": limit, "timeout": timeout, "threads": threads, "memory": memory}
    what: dict[str, Any] = {
        "cases": cases or (),
        "worst": worst,
        "force": force,
        "seed": seed,
        "seeds": seeds,
    }
    what |= {"metrics": metrics, "rank_by": rank_by}
    done = segbench.run(datasets, methods, give_up=give_up, dry_run=dry_run, **what, **where, **limits)
    if dry_run:
        echo("\n".join(done.notes))
        echo(f"\n{done.computed} would be computed, {done.reused} reused. Nothing was run or written.")
    else:
        _conclude(done)


def sweep(
    dataset: Dataset,
    method: Method,
    vary: Annotated[list[str], Option(metavar="KEY=A,B", help="A parameter's values. Repeat it for a grid.")],
    test: Annotated[str | None, Option(metavar="DATASET", help="Where to report the pick.")] = None,
    out: Out = Path("results"),
    jobs: Jobs = None,
    limit: Limit = None,
    timeout: Timeout = 600,
    scheduler: Scheduler = None,
    metrics: Metrics = None,
    rank_by: RankBy = None,
) -> None:
    """Try a method's parameters on dev, and report the best on test."""
    grid: dict[str, list[str]] = {}
    for item in vary:
        key, _, values = item.partition("=")
        if not values:
            raise InputError(f"--vary takes KEY=A,B,... but got {item!r}.")
        grid.setdefault(key.strip(), []).extend(value.strip() for value in values.split(","))
    options = {"out": out, "jobs": jobs, "limit": limit, "timeout": timeout, "scheduler": scheduler}
    done = segbench.sweep(dataset, method, grid, test=test, metrics=metrics, rank_by=rank_by, **options)
    echo(f"{done.text}\n\nPlot: {done.plot}")
    raise Exit(1 if len(done.failures) else 0)


def score(
    dataset: Dataset,
    predictions: Annotated[
        Path, Option(metavar="PATH", help="A folder of masks or flows, or a CSV of labels.")
    ],
    name: Annotated[str, Option("--name", metavar="NAME", help="What the leaderboard calls the method.")],
    out: Out = Path("results"),
    limit: Limit = None,
    object: Object = None,
    threshold: Threshold = None,
    polarity: Polarity = None,
    channels: Annotated[str | None, Option(metavar="last|first", help="Where arrays keep x and y.")] = None,
    order: Annotated[str | None, Option(metavar="xy|yx", help="Which of the two comes first.")] = None,
) -> None:
    """Score predictions that were made elsewhere. They are read as the dataset's truth is, unless you say."""
    masks, flows = (
        {"object": object, "threshold": threshold, "polarity": polarity},
        {"channels": channels, "order": order},
    )
    with advising_flags():
        results = segbench.score(dataset, predictions, name=name, out=out, limit=limit, **masks, **flows)
    if results.strays:
        shown = listed(results.strays, most=10)
        echo(f"{len(results.strays)} stray, belonging to no case: {shown}\n")
    _conclude(results)


def _conclude(results: "Results") -> None:
    """Print the leaderboard, and exit 1 if cases or a user's metric failed."""
    from segbench.reports.render.terminal import summary, wrapped

    echo(summary(results))
    notes = list(results.notes)
    if len(results.failures):
        notes.append(f"`segbench results {results.folder}` shows the failures with tracebacks and output.")
    if notes:
        echo("\n".join(["", *(line for note in notes for line in wrapped(note, "", "  "))]))
    echo(f"\n{results.computed} computed, {results.reused} reused. Report: {results.folder / 'index.html'}")
    raise Exit(1 if len(results.failures) or len(results.metric_failures) else 0)
