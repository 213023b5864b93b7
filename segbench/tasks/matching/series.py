"""Folders in which each picture has a CSV file of landmarks, as in BIRL, CIMA and ANHIR.

Pictures whose landmarks correspond form a series, and every two of them a case.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segbench.errors import InputError
from segbench.formats.folders import files_in, normal, walk
from segbench.formats.images import IMAGE_SUFFIXES
from segbench.formats.landmarks import POINT_COLUMNS, Points, common_ids, read_points
from segbench.formats.tables import has_columns
from segbench.tasks.base import Case, Sample
from segbench.tasks.layout import Problems, Scanned
from segbench.tasks.matching.annotations import ANNOTATIONS, check_landmarks
from segbench.tasks.matching.pictures import settle_pairs

#: Of a series, whose cases grow with the square of this.
MAX_PICTURES = 100
_TABLES = ANNOTATIONS["landmarks"]
_SCALE = re.compile(r"(?:user-.+_)?scale-([1-9][0-9]*)pc", re.IGNORECASE)
# Folders that say what kind of file they hold, and not which series.
_KINDS = {"images", "imgs", "pictures", "dataset", "landmarks", "annotations", "points"}


class _Pair(NamedTuple):
    group: str
    name: str
    pictures: tuple[Path, Path]
    landmarks: np.ndarray
    source: str


@dataclass(frozen=True)
class _File:
    """A picture or a table, with the percentage of the full size that its folders' names give it."""

    path: Path
    scale: int | None


#: Files by their series and then by their name.
_Found = dict[tuple[str, ...], dict[str, list[_File]]]


def holds_series(folder: Path) -> bool:
    """Whether some picture has a table of x and y under its name."""
    names = {normal(name).rpartition(".")[::2] for _, listed in walk(folder) for name in listed}
    stems = [
        {stem for stem, ending in names if f".{ending.lower()}" in kind} for kind in (_TABLES, IMAGE_SUFFIXES)
    ]
    if stems[0].isdisjoint(stems[1]):  # Most folders are ruled out by their names alone, which is quick.
        return False
    pictures, tables = _find(folder, IMAGE_SUFFIXES), _find(folder, _TABLES)
    return any(
        has_columns(table.path, POINT_COLUMNS)
        for series, named in tables.items()
        for name in named.keys() & pictures.get(series, {}).keys()
        for table in named[name]
    )


def scan_series(
    folder: Path, scale: object, picture_options: Mapping[str, Any], problems: Problems
) -> Scanned:
    """The folder's cases, and in a line how they were read. ``scale`` chooses among the pictures' sizes."""
    pictures, tables = _find(folder, IMAGE_SUFFIXES), _find(folder, _TABLES)
    pairs: list[_Pair] = []
    remarks: list[str] = []
    for series in {**pictures, **tables}:
        named = pictures.get(series, {})
        marked = {
            name: files
            for name, files in tables.get(series, {}).items()
            if name in named or has_columns(files[0].path, POINT_COLUMNS)
        }
        group = "/".join(series) or normal(folder.resolve().name)
        if named and (marked or "reference" in map(str.lower, named)):
            with problems.noting():
                pairs += _pairs(series or (group,), _marked_pictures(named, marked, scale, remarks), remarks)
        elif named or marked:
            remarks.append(f"{group} left out, as it has no {'landmarks' if named else 'pictures'}")
    settled, line = settle_pairs([pair.pictures for pair in pairs], **picture_options)
    cases = [
        Case(pair.group, pair.name, partial(_load, how.read, pair.landmarks, pair.source))
        for pair, how in zip(pairs, settled, strict=True)
    ]
    return Scanned(cases, "; ".join(dict.fromkeys([line, "a table of landmarks for each picture", *remarks])))


def _find(folder: Path, suffixes: frozenset[str]) -> _Found:
    found: _Found = defaultdict(lambda: defaultdict(list))
    endings = tuple(suffixes)
    for sub, names in walk(folder):
        if not any(name.lower().endswith(endings) for name in names):
            continue
        parts = [normal(part) for part in sub.relative_to(folder).parts]
        scales = [int(named[1]) for named in map(_SCALE.fullmatch, parts) if named]
        series = tuple(part for part in parts if part.lower() not in _KINDS and not _SCALE.fullmatch(part))
        for file in files_in(sub, suffixes):
            found[series][normal(file.stem)].append(_File(file, scales[-1] if scales else None))
    return found


def _marked_pictures(
    pictures: dict[str, list[_File]], tables: dict[str, list[_File]], scale: object, remarks: list[str]
) -> dict[Path, Points]:
    """Each picture of a series at the chosen scale, with its landmarks."""
    faults = [f"{tables[name][0].path}: no picture has this name." for name in tables if name not in pictures]
    faults += [f"{pictures[name][0].path}: has no {name}.csv." for name in pictures if name not in tables]
    if faults:
        raise InputError("\n".join(faults))
    marked = {}
    for name, sizes in pictures.items():
        chosen = [file for file in sizes if scale is None or file.scale in (None, scale)]
        scales = " or ".join(dict.fromkeys(f"scale={file.scale}" for file in sizes if file.scale))
        if len({file.scale for file in chosen}) != 1 and all(file.scale for file in sizes):
            raise InputError(f"{sizes[0].path.parent.parent}: choose the pictures' size with {scales}.")
        if len(chosen) > 1:
            raise InputError(f"{chosen[1].path}: has the same name as {chosen[0].path}. Keep one of them.")
        marked[chosen[0].path] = _points(chosen[0], tables[name], remarks)
    return marked


def _points(picture: _File, tables: list[_File], remarks: list[str]) -> Points:
    """A picture's landmarks in its own pixels: those beside it, or else the mean of all its markers'."""
    tables = [table for table in tables if table.path.parent == picture.path.parent] or tables
    marks = [read_points(table.path) for table in tables]
    common_ids(marks)
    places = defaultdict(list)
    for table, points in zip(tables, marks, strict=True):
        factor = picture.scale / table.scale if picture.scale and table.scale else 1
        if table.scale and not picture.scale:
            raise InputError(
                f"{table.path}: is at {table.scale} % of the full size. "
                f"Say the size of {picture.path.name} by a folder called like scale-{table.scale}pc."
            )
        if factor != 1:
            remarks.append(f"scaled from {table.scale} % to {picture.scale} %")
        for name, place in points.places.items():
            places[name].append(place * factor)
    if len(marks) > 1:
        remarks.append("averaged where a picture has several")
    return replace(marks[0], places={name: np.mean(found, axis=0) for name, found in places.items()})


def _pairs(series: tuple[str, ...], marked: dict[Path, Points], remarks: list[str]) -> list[_Pair]:
    pictures = sorted(marked, key=lambda picture: "reference" not in picture.stem.lower())
    if not 2 <= len(pictures) <= MAX_PICTURES:
        raise InputError(
            f"{pictures[0].parent}: a series has 2 to {MAX_PICTURES} pictures, not {len(pictures)}."
        )
    pairs = []
    for first, second in combinations(pictures, 2):
        starts, goals = marked[first], marked[second]
        ids = common_ids([starts, goals])
        if len(ids) < max(len(starts.places), len(goals.places)):
            remarks.append(f"{'/'.join(series)} scored on the landmarks that both pictures have")
        landmarks = np.array([(*starts.places[name], *goals.places[name]) for name in ids])
        if [picture.stem.lower() for picture in pictures] == ["reference", "target"]:
            key = series[0], series[-1]  # as any pair's folder is named
        else:
            key = "/".join(series), normal(f"{first.stem}--{second.stem}")
        pairs.append(_Pair(*key, (first, second), landmarks, f"{starts.file} and {goals.file.name}"))
    return pairs


def _load(read: Callable[[], tuple[np.ndarray, np.ndarray]], landmarks: np.ndarray, source: str) -> Sample:
    reference, target = read()
    sample = Sample((reference,), target, annotations={"landmarks": landmarks})
    check_landmarks(source, landmarks, sample)
    return sample
