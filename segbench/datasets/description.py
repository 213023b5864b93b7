"""``dataset.toml``: what a folder declares about itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from segbench.datasets.attributes import Attributes, checked_attributes
from segbench.datasets.benchmark import KEYS
from segbench.errors import InputError, unknown
from segbench.formats.files import read_toml, writing
from segbench.tasks import TASK_NAMES

FILE_NAME = "dataset.toml"


@dataclass(frozen=True)
class Entry:
    """A case's attributes, and its group and name where these are not those of its files."""

    attributes: Attributes
    group: str | None = None
    name: str | None = None


@dataclass(frozen=True)
class Description:
    """The content of the file. ``options`` are the layout's, and ``cases`` is keyed by GROUP/CASE.

    ``benchmark`` has those of `segbench.datasets.benchmark.KEYS` that it gives.
    """

    task: str | None = None
    version: str = "1"
    note: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    cases: dict[str, Entry] = field(default_factory=dict)
    benchmark: Mapping[str, Any] = field(default_factory=dict)


def read_description(path: Path) -> Description:
    """Read the file. Its options are checked later, by the layout."""
    table = read_toml(path)
    try:
        task, cases = table.pop("task", None), table.pop("cases", {})
        if task is not None and task not in TASK_NAMES:
            raise unknown("task", task, TASK_NAMES)
        if not isinstance(cases, dict) or not all(isinstance(entry, dict) for entry in cases.values()):
            raise InputError('each case needs a table of its own, as in [cases."GROUP/CASE"].')
        entries = {}
        for key, entry in cases.items():
            group, name = (str(entry.pop(word)) if word in entry else None for word in ("group", "case"))
            entries[key] = Entry(checked_attributes(entry), group, name)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    benchmark = {key: table.pop(key) for key in KEYS if key in table}
    return Description(
        task, str(table.pop("version", "1")), str(table.pop("note", "")), table, entries, benchmark
    )


def write_description(path: Path, description: Description) -> None:
    """Write the file."""
    import tomli_w

    def given(table: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in table.items() if value is not None}

    head = {"task": description.task, "version": description.version, "note": description.note or None}
    cases = {
        key: given({"group": entry.group, "case": entry.name, **entry.attributes})
        for key, entry in description.cases.items()
    }
    with writing(path), path.open("wb") as stream:
        tomli_w.dump(given({**head, **description.benchmark, **description.options, "cases": cases}), stream)
