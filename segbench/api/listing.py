"""``segbench.available``."""

from dataclasses import dataclass

from segbench.catalog import Builtin, read_catalog
from segbench.datasets.registry import plug_in_datasets
from segbench.methods.registry import builtin_methods, plug_ins
from segbench.tasks import PLUG_IN_TASKS


@dataclass(frozen=True)
class Available:
    """The built-in datasets and methods, and where each plug-in's method, dataset and task lies, by name."""

    datasets: list[Builtin]
    methods: list[Builtin]
    plug_ins: dict[str, str]
    plug_in_datasets: dict[str, str]
    plug_in_tasks: dict[str, str]


def available() -> Available:
    """All that can be asked for by name, sorted. None of it is imported."""
    return Available(
        sorted(read_catalog("datasets"), key=lambda item: item.name),
        [builtin_methods()[key] for key in sorted(builtin_methods())],
        {name: entry.value for name, entry in sorted(plug_ins().items())},
        {name: entry.value for name, entry in sorted(plug_in_datasets().items())},
        PLUG_IN_TASKS,
    )
