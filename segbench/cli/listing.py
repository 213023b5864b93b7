"""The text of ``segbench list``."""

import shutil
from collections.abc import Iterator, Mapping
from inspect import cleandoc
from pathlib import Path
from textwrap import fill, indent

from segbench.api.listing import available
from segbench.catalog import parameters_of
from segbench.datasets.registry import load_plug_in, plug_in_datasets
from segbench.errors import unknown
from segbench.spec import Parameter, format_value
from segbench.tasks import BUILTIN_TASKS, get_task


def overview(task: str | None = None) -> Iterator[str]:
    """A line for each dataset and method, task by task."""
    found = available()
    for name in [task] if task else BUILTIN_TASKS:
        yield f"{name.capitalize()} datasets"
        yield from (_row(f"  {item.name:<20} ", item.summary) for item in found.datasets if item.task == name)
        yield f"\n{name.capitalize()} methods"
        for info in (info for info in found.methods if info.task == name):
            hint = info.install_hint()
            yield _row(
                f"  {info.name:<20} {info.kind:<18}",
                f"{info.summary} Not installed: {hint}." if hint else info.summary,
            )
        yield ""
    for title, places in (
        ("Tasks", found.plug_in_tasks),
        ("Datasets", found.plug_in_datasets),
        ("Methods", found.plug_ins),
    ):
        if places:
            yield f"{title} from plug-ins"
            yield from (f"  {name:<20} {place}" for name, place in places.items())
            yield ""
    yield "`segbench list NAME` gives the parameters. Set them as NAME:key=value,key=value."


def details(name: str) -> Iterator[str]:
    """The documentation of all that has this name, or of the methods in a user's file."""
    found = available()
    builtins = {item.name for item in [*found.datasets, *found.methods]}
    names = builtins | found.plug_in_datasets.keys() | found.plug_in_tasks.keys()
    if name not in names and name not in found.plug_ins and not Path(name).exists():
        raise unknown("task, dataset or method", name, [*BUILTIN_TASKS, *sorted(names), *found.plug_ins])
    if name in found.plug_in_tasks:
        task = get_task(name)
        metrics = ", ".join(metric.name for metric in task.metrics)
        text = f"A method takes {', '.join(task.arguments)}. The metrics are {metrics}."
        yield from _entry(f"{name}: a task", f"{cleandoc(task.__doc__ or '')}\n{text}".strip(), {})
    if name in found.plug_in_datasets:
        function = load_plug_in(plug_in_datasets()[name])
        title = f"{name}: a {function.segbench_dataset[0]} dataset"
        yield from _entry(title, cleandoc(function.__doc__ or ""), parameters_of(function))
    if name not in names or (name in found.plug_ins and name not in builtins):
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
