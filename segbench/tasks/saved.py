"""Saved predictions that are one file for each case."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from segbench.errors import InputError
from segbench.formats.folders import entries, file_name, normal
from segbench.tasks.layout import Key, Listed, Problems


def saved_files(
    folder: Path, cases: Sequence[Listed], suffixes: Collection[str]
) -> tuple[dict[Key, Path], list[str]]:
    """The file of each case that has one, and the files that belong to no case.

    It is ``GROUP/CASE.ext``, or just ``CASE.ext`` where no other case has that name. Failing that, it is
    named as the case's truth is, which may stand for several cases.
    """
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Predictions for this task are one file for each case.")
    own = _places({case.key for case in cases})
    places = own | {
        place: key
        for place, key in _places({case.filed_as for case in cases if case.filed_as}).items()
        if place not in own
    }
    found: dict[Key, Path] = {}
    strays = []
    problems = Problems(folder)
    for entry in entries(folder):
        for file in entries(entry) if entry.is_dir() else [entry]:
            relative = file.relative_to(folder)
            key = places.get(tuple(map(normal, (*relative.parts[:-1], file.stem))))
            if key is None or file.suffix.lower() not in suffixes or file.is_dir():
                strays.append(os.fspath(relative))
            elif (first := found.setdefault(key, file)) != file:
                problems.add(f"{file}: is for the same case as {first}. Keep one of them.")
    problems.raise_any()
    files = {
        case.key: its
        for case in cases
        if (its := found.get(case.key) or found.get(case.filed_as or case.key))
    }
    used = set(files.values())
    return files, strays + [
        os.fspath(file.relative_to(folder)) for file in found.values() if file not in used
    ]


def _places(keys: Collection[Key]) -> dict[tuple[str, ...], Key]:
    namesakes = Counter(name for _, name in keys)
    places: dict[tuple[str, ...], Key] = {
        (file_name(group), file_name(name)): (group, name) for group, name in keys
    }
    return places | {(file_name(name),): (group, name) for group, name in keys if namesakes[name] == 1}
