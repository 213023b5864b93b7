"""Saved predictions that are one file for each case."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from segbench.errors import InputError
from segbench.formats.folders import entries, file_name, normal
from segbench.tasks.base import Sample
from segbench.tasks.layout import Key, Problems, Saved


def saved_files(
    folder: Path, keys: Sequence[Key], suffixes: Collection[str], read: Callable[[Path, Sample], np.ndarray]
) -> Saved:
    """Find ``GROUP/CASE.ext`` for each case, or just ``CASE.ext`` where no other case has that name."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Predictions for this task are one file for each case.")
    namesakes = Counter(name for _, name in keys)
    places: dict[tuple[str, ...], Key] = {
        (file_name(group), file_name(name)): (group, name) for group, name in keys
    }
    places |= {(file_name(name),): (group, name) for group, name in keys if namesakes[name] == 1}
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
    return Saved({key: partial(read, file) for key, file in found.items()}, strays)
