"""From what a user types to an opened dataset."""

from dataclasses import replace
from functools import cache
from typing import Any

from segbench.catalog import Declaration, declarations
from segbench.datasets.base import Dataset
from segbench.errors import unknown
from segbench.spec import bind, label, split_spec


@cache
def builtin_datasets() -> dict[str, Declaration]:
    """The built-in datasets by name. Nothing is imported."""
    return {item.name: item for item in declarations("datasets", "dataset")}


def open_dataset(spec: Any) -> Dataset:
    """Open ``NAME[:key=value,...]``. A `Dataset` is returned as it is."""
    if isinstance(spec, Dataset):
        return spec
    name, given = split_spec(spec)
    if name not in builtin_datasets():
        raise unknown("dataset", name, builtin_datasets())
    declared = builtin_datasets()[name]
    settings = bind(name, declared.parameters, given)
    opened = declared.load()(**settings)
    return replace(opened, name=label(opened.name or name, settings))
