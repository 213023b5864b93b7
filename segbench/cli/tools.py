"""The commands that work on single methods, datasets and pictures."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, echo

import segbench
from segbench.cli.options import (
    METHOD_HELP,
    Dataset,
    Limit,
    Method,
    Object,
    Polarity,
    Range,
    Threshold,
    Timeout,
    advising_flags,
)

if TYPE_CHECKING:
    from segbench.api.apply import Applied


def segment(
    template: Annotated[Path, Argument(metavar="TEMPLATE", help="A picture of the object.")],
    mask: Annotated[Path, Argument(metavar="MASK", help="Its mask in that picture.")],
    images: Annotated[list[Path], Argument(metavar="IMAGE", help="Pictures, or folders of them.")],
    out: Annotated[Path, Option("--out", "-o", metavar="PATH", help="A folder; or one picture's mask file.")],
    method: Method = "affine-vote",
    object: Object = None,
    void: Annotated[str | None, Option(metavar="VALUE", help="MASK's value for uncertain pixels.")] = None,
    threshold: Threshold = None,
    polarity: Polarity = None,
    range: Range = None,
    timeout: Timeout = 600,
) -> None:
    """Find an object in your own pictures; write masks and overlays."""
    reading = {"object": object, "void": void, "threshold": threshold, "polarity": polarity, "range": range}
    with advising_flags():
        results = segbench.segment(template, mask, images, out, method=method, timeout=timeout, **reading)
    _tell(results)


def match(
    reference: Annotated[Path, Argument(metavar="REFERENCE", help="The picture whose pixels move.")],
    target: Annotated[Path, Argument(metavar="TARGET", help="The picture that they move into.")],
    out: Annotated[Path, Option("--out", "-o", metavar="FLOW.flo", help="The flow's file, or a folder.")],
    method: Method = "arap",
    kind: Annotated[str, Option(metavar="auto|silhouette|picture", help="How to read the pair.")] = "auto",
    polarity: Polarity = None,
    range: Range = None,
    timeout: Timeout = 600,
) -> None:
    """Match your own pair; write the flow and pictures of it."""
    reading = {"kind": kind, "polarity": polarity, "range": range}
    with advising_flags():
        result = segbench.match(reference, target, out, method=method, timeout=timeout, **reading)
    _tell([result])


def check(
    method: Annotated[str, Argument(metavar="METHOD", help=METHOD_HELP)],
    task: Annotated[str | None, Option("--task", metavar="TASK", help="Only methods for this task.")] = None,
    timeout: Timeout = 60,
) -> None:
    """Try a method on small cases with known answers, and name common mistakes."""
    checks = segbench.check(method, task=task, timeout=timeout)
    for checked in checks:
        verdict = "not checked" if not checked.tried else "ok" if checked.ok else "FAILED"
        echo(f"{checked.method} ({checked.task}): {verdict}")
        for line in [*checked.slips, *(f"Note: {note}" for note in checked.notes)]:
            echo(f"  {line}")
    raise Exit(0 if all(checked.ok for checked in checks) else 1)


def list_(
    name: Annotated[
        str | None, Argument(metavar="NAME", help="A task, dataset, method or method file.")
    ] = None,
) -> None:
    """List the datasets and methods, or describe one."""
    from segbench.cli.listing import details, overview
    from segbench.tasks import BUILTIN_TASKS

    echo("\n".join(overview(name) if name is None or name in BUILTIN_TASKS else details(name)).rstrip())


def fetch(
    dataset: Annotated[str, Argument(metavar="DATASET", help="Such as davis, pf-willow or mnist.")],
    out: Annotated[Path | None, Option("--out", "-o", metavar="DIR", help="By default, your cache.")] = None,
    url: Annotated[str | None, Option("--url", metavar="URL", help="A mirror of the files' folder.")] = None,
    archive: Annotated[
        Path | None,
        Option("--archive", metavar="FILE", help="Your own download; for several files, their folder."),
    ] = None,
) -> None:
    """Download and unpack a dataset."""
    echo(f"{dataset} is in {segbench.fetch(dataset, out, url=url, archive=archive)}")


def export(
    dataset: Dataset,
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    limit: Limit = None,
) -> None:
    """Write a dataset as ordinary files."""
    echo(f"Wrote {segbench.export(dataset, folder, limit=limit)}")


def _tell(results: "list[Applied]") -> None:
    """Print a line for each picture, and exit 1 if the method failed on any."""
    echo(f"Read as: {results[0].reading}")
    for applied in results:
        if applied.status != "ok":
            echo(f"{applied.picture}: {applied.status}: {applied.reason}")
            continue
        echo(f"{applied.picture} -> {', '.join(map(str, applied.files))} ({applied.seconds:.2f} s)")
        for name, value in applied.extras.items():
            echo(f"  {name}: {value:.3g}" if isinstance(value, float) else f"  {name}: {value}")
    raise Exit(0 if all(applied.status == "ok" for applied in results) else 1)
