"""The commands that look after a result folder."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import segbench

Folder = Annotated[Path, Argument(metavar="DIR", help="A result folder.")]
DryRun = Annotated[bool, Option("--dry-run", help="Only say what would go.")]


def results(folder: Folder = Path("results")) -> None:
    """Show a folder's versions, seeds, sizes and failures."""
    echo(segbench.results(folder).text)


def remove(
    folder: Folder,
    name: Annotated[str, Argument(metavar="NAME", help="A method or a dataset, as reports call it.")],
    dry_run: DryRun = False,
) -> None:
    """Delete all results of a method, or on a dataset."""
    echo(segbench.remove(folder, name, dry_run=dry_run).text)


def rename(
    folder: Folder,
    old: Annotated[str, Argument(metavar="OLD", help="A method or a dataset, as reports call it.")],
    new: Annotated[str, Argument(metavar="NEW", help="Its new name.")],
) -> None:
    """Show a method or a dataset under another name."""
    segbench.rename(folder, old, new)
    echo(f"{old} is now called {new}.")


def prune(
    folder: Folder,
    predictions: Annotated[
        bool, Option("--predictions", help="Delete all predictions instead, and keep every score.")
    ] = False,
    dry_run: DryRun = False,
) -> None:
    """Delete older versions, and all else that no report shows."""
    echo(segbench.prune(folder, predictions=predictions, dry_run=dry_run).text)
