"""The text of ``segbench list``."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from textwrap import fill, indent

from segbench.api.listing import available
from segbench.errors import unknown
from segbench.spec import Parameter, format_value
from segbench.tasks import TASK_NAMES


def overview(task: str | None = None) -> Iterator[str]:
    """A line for each dataset and method, task by task."""
    found = available()
    for name in [task] if task else TASK_NAMES:
        yield f"{name.capitalize()} datasets"
        yield from (_row(f"  {item.name:<18}", item.summary) for item in found.datasets if item.task == name)
        yield f"\n{name.capitalize()} methods"
        for info in (info for info in found.methods if info.task == name):
            hint = info.install_hint()
            yield _row(
                f"  {info.name:<18}{info.kind:<18}", info.summary + f" Not installed: {hint}." * bool(hint)
            )
        yield ""
    if found.plug_ins:
        yield "Methods from plug-ins"
        yield from (f"  {name:<17} {place}" for name, place in found.plug_ins.items())
        yield ""
    yield "`segbench list NAME` gives the parameters. Set them as NAME:key=value,key=value."


def details(name: str) -> Iterator[str]:
    """The documentation of every dataset and method with this name, or of the methods in a user's file."""
    found = available()
    if name not in (names := {item.name for item in found.datasets} | {item.name for item in found.methods}):
        if name not in found.plug_ins and not Path(name).exists():
            raise unknown("task, dataset or method", name, [*TASK_NAMES, *sorted(names), *found.plug_ins])
        from segbench.plan.recipes import describe

        for own in describe(name):
            yield from _entry(f"{own.name}: a {own.task} method", own.summary, own.parameters)
    for item in found.datasets:
        if item.name == name:
            yield from _entry(f"{name}: a {item.task} dataset", item.doc, item.parameters)
    for info in found.methods:
        if info.name == name:
            notes = [info.citation, *(f"Departure: {text}" for text in info.departures), info.install_hint()]
            doc = "\n\n".join([info.doc, *(_row("", note) for note in notes if note)])
            yield from _entry(f"{name}: a {info.task} method ({info.kind})", doc, info.parameters)


def _entry(title: str, doc: str, parameters: Mapping[str, Parameter]) -> Iterator[str]:
    yield f"{title}\n\n{indent(doc, '  ')}\n"
    if parameters:
        yield "  Defaults:"
        for name, parameter in parameters.items():
            choices = f"  ({' | '.join(map(str, parameter.choices))})" if parameter.choices else ""
            yield f"    {name}={format_value(parameter.default)}{choices}"
        yield ""


def _row(start: str, text: str) -> str:
    width = max(shutil.get_terminal_size((120, 0)).columns, 70)
    return fill(text, width, initial_indent=start, subsequent_indent=" " * len(start)) or start
