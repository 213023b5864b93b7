"""The commands, in the order that help shows them."""

from typing import Annotated

import typer

from segbench.cli import measuring, reporting, tools, upkeep

app = typer.Typer(
    epilog="Start with `segbench run`, which needs no data and no network.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"segbench {version('segbench')}")
        raise typer.Exit


@app.callback()
def segbench(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Benchmarks for one-example segmentation, deformable matching and digit recognition."""


for command in (
    *(measuring.run, measuring.sweep, measuring.score),
    *(reporting.report, reporting.table, reporting.show, reporting.compare, reporting.paper),
    *(upkeep.results, upkeep.remove, upkeep.rename, upkeep.prune),
    *(tools.segment, tools.match, tools.check, tools.list_, tools.fetch, tools.export),
):
    app.command(command.__name__.rstrip("_"))(command)
