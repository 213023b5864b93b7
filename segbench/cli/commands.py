"""The commands. Each imports what it needs when it is called, so that help is instant."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option, echo

import segbench

if TYPE_CHECKING:
    from segbench.runner.results import Results

app = typer.Typer(
    help="Benchmarks for one-example segmentation, deformable matching and digit recognition.",
    epilog="Start with `segbench run`, which needs no data and no network.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

_DATASET = "NAME[:key=value,...], a folder, or a .py file."
_METHOD = "NAME[:key=value,...], a .py or .toml file, or a folder of those."
Dataset = Annotated[str, Argument(help=_DATASET, show_default=False)]
Method = Annotated[str, Option("--method", "-m", metavar="METHOD", help=_METHOD)]
Out = Annotated[Path, Option("--out", "-o", metavar="DIR", help="The result folder.")]
Jobs = Annotated[
    int | None, Option("--jobs", "-j", metavar="N", help="Workers; by default one for each core.")
]
Limit = Annotated[int | None, Option(metavar="N", help="Take N cases, round-robin over the groups.")]
Timeout = Annotated[float, Option(metavar="S", help="Kill a call of a method after S seconds.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        echo(f"segbench {version('segbench')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    datasets: Annotated[list[str] | None, Argument(help=_DATASET, show_default=False)] = None,
    methods: Annotated[list[str] | None, Option("--method", "-m", metavar="METHOD", help=_METHOD)] = None,
    out: Out = Path("results"),
    jobs: Jobs = None,
    limit: Limit = None,
    timeout: Timeout = 600,
    scheduler: Scheduler = None,
    force: Annotated[bool, Option("--force", help="Compute again what could be reused.")] = False,
    seed: Annotated[int, Option(metavar="N", help="Seeds randomised methods.")] = 0,
    threads: Annotated[int, Option(metavar="N", help="Threads that a worker may use.")] = 1,
    memory: Annotated[float | None, Option(metavar="GB", help="Kill a worker that holds more.")] = None,
    isolate: Annotated[bool, Option(help="Without isolation, prints and debuggers work.")] = True,
) -> None:
    """Run methods on datasets, and write the leaderboard.

    Without datasets, a quick offline suite of all tasks runs. Without -m, each task's usual methods do.
    """
    settings = {"force": force, "seed": seed, "threads": threads, "memory": memory, "isolate": isolate}
    _conclude(
        segbench.run(
            datasets,
            methods,
            out=out,
            jobs=jobs,
            limit=limit,
            timeout=timeout,
            scheduler=scheduler,
            **settings,
        )
    )


@app.command("list")
def list_(
    name: Annotated[str | None, Argument(help="A task, dataset or method.", show_default=False)] = None,
) -> None:
    """List the datasets and methods, or describe one."""
    from segbench.cli.listing import details, overview
    from segbench.tasks import TASK_NAMES

    echo("\n".join(overview(name) if name is None or name in TASK_NAMES else details(name)).rstrip())


def _conclude(results: "Results") -> None:
    """Print the leaderboard, and exit 1 if cases failed."""
    from segbench.reports.terminal import summary

    echo(summary(results))
    echo(f"\n{results.computed} computed, {results.reused} reused. Report: {results.folder / 'index.html'}")
    if len(results.failures):
        raise typer.Exit(1)
