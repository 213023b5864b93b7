"""Writes any dataset as a folder in its task's layout."""

from collections.abc import Iterable
from pathlib import Path

from segbench.datasets.attributes import checked_attributes
from segbench.datasets.base import Dataset
from segbench.datasets.description import FILE_NAME, Description, Entry, write_description
from segbench.errors import InputError
from segbench.formats.folders import file_name
from segbench.tasks import get_layout
from segbench.tasks.base import Case


def write_folder(dataset: Dataset, cases: Iterable[Case], folder: Path, note: str) -> None:
    """Write the cases and dataset.toml, which keeps their order, names and attributes."""
    layout = get_layout(dataset.task)
    writer = layout.writer(folder)
    entries: dict[str, Entry] = {}
    taken: dict[str, str] = {}
    for case in cases:
        names, key = (file_name(case.group), file_name(case.name)), f"{case.group}/{case.name}"
        # Some file systems ignore capitals, and would put one case over the other.
        place = "/".join(names).casefold()
        if place in taken:
            raise InputError(f"the cases {taken[place]} and {key} would share their files. Rename one.")
        taken[place] = key
        sample = case.load()
        if lost := sorted(sample.annotations.keys() - layout.annotations):
            raise InputError(f"{key}: a {dataset.task} folder has no place for the annotation {lost[0]!r}.")
        group, name = writer.write(*names, sample)
        entries[f"{group}/{name}"] = Entry(
            checked_attributes(sample.attributes),
            None if group == case.group else case.group,
            None if name == case.name else case.name,
        )
    write_description(
        folder / FILE_NAME,
        Description(
            dataset.task, dataset.version, note, writer.options, entries, dataset.benchmark.declaration()
        ),
    )
