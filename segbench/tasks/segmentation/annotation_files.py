"""Finds pictures whose masks are outlines in COCO's or LabelMe's JSON files."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import takewhile
from os.path import commonpath, isfile, normpath, relpath
from pathlib import Path

import numpy as np

from segbench.errors import InputError
from segbench.formats.annotations import Annotated, may_annotate, read_annotations
from segbench.formats.annotations.annotated import split_path
from segbench.formats.files import check_same_size, read_each
from segbench.formats.folders import files_under, natural_key, normal
from segbench.formats.images import IMAGE_SUFFIXES
from segbench.tasks.base import Sample
from segbench.tasks.layout import Listed, Problems, Saved
from segbench.tasks.segmentation.classes import Class, Masked

_OBJECT = "object = all outlines of a class"


def holds_annotations(folder: Path) -> bool:
    """Whether some JSON file under the folder is in one of the two formats, faults aside."""
    try:
        return any(map(read_annotations, filter(may_annotate, _json_files(folder))))
    except InputError:
        return True


def annotated_classes(
    folder: Path, annotations: str | None, images: str | None, crowd: str, problems: Problems
) -> tuple[list[Class], str]:
    """A class for each category or label, and their part of the reading line."""
    for given in filter(None, (annotations, images)):
        if not (folder / given).exists():
            raise InputError(f"{given} is not in this folder.")
    annotated = _read(folder / (annotations or ""), crowd, problems)
    named = defaultdict(list)
    for file in files_under(folder / (images or ""), IMAGE_SUFFIXES):
        named[normal(file.name).lower()].append(file)
    places: dict[Path, Annotated] = {}
    for item in annotated:
        with problems.noting():
            if (
                item.masks
                and (first := places.setdefault(Path(normpath(_picture_file(item, named))), item)) is not item
            ):
                raise _annotated_twice(folder, first, item)
    namesakes = Counter(item.name for item in places.values())
    classes = defaultdict(list)
    for picture, item in places.items():
        within = [part for part in Path(relpath(picture.parent, folder)).parts if part != ".."]
        name = item.name if namesakes[item.name] == 1 else normal("-".join([*within, item.name]))
        for label, draw in item.masks.items():
            classes[label].append(
                Masked(
                    name,
                    picture,
                    item.file,
                    draw,
                    None if picture.suffix.lower() in IMAGE_SUFFIXES else item.embedded,
                )
            )
    voids = sum((item.voids for item in annotated), Counter[str]())
    parts = [
        _OBJECT,
        f"void = {' and '.join(f'{count} {what}' for what, count in voids.items()) or 'none'}",
    ]
    if blank := sum(not item.masks for item in annotated):
        parts.append(f"{blank} of {len(annotated)} pictures left out as they show no class")
    ordered = sorted(classes, key=natural_key)
    return [
        Class(label, sorted(classes[label], key=lambda one: natural_key(one.name))) for label in ordered
    ], ", ".join(parts)


def saved_outlines(path: Path, cases: Sequence[Listed]) -> Saved:
    """Predictions in either format. A picture that is listed without the case's class has an empty one."""
    problems = Problems(path)
    pictures: dict[str, Annotated] = {}
    for item in _read(path, "object", problems):
        if (first := pictures.setdefault(item.name, item)) is not item:
            problems.add(f"{item.file}: has a picture called {item.name}, as {first.file} does. Keep one.")
    problems.raise_any()
    places = {case.key: case.filed_as or case.key for case in cases}
    found = {key: (pictures[name], label) for key, (label, name) in places.items() if name in pictures}
    wanted = set(places.values())
    strays = [
        f"{label}/{name}"
        for name, item in pictures.items()
        for label in item.masks
        if (label, name) not in wanted
    ]
    if all(label not in item.masks for item, label in found.values()):
        return Saved({}, strays)
    readers = {key: partial(_outlined, *place) for key, place in found.items()}
    return Saved(dict(readers), strays, _OBJECT)


def _outlined(item: Annotated, label: str, sample: Sample) -> np.ndarray:
    mask = item.masks[label]()[0] if label in item.masks else np.zeros(sample.query.shape[:2], bool)
    check_same_size(item.file, mask.shape, "its picture", sample.query.shape)
    return mask


def _read(place: Path, crowd: str, problems: Problems) -> list[Annotated]:
    annotated = []
    for found in read_each(partial(read_annotations, crowd=crowd), list(_json_files(place))):
        if isinstance(found, InputError):
            problems.add(str(found))
        else:
            annotated += found
    return annotated


def _json_files(place: Path) -> Iterable[Path]:
    return [place] if place.is_file() else files_under(place, {".json"})


def _picture_file(item: Annotated, named: dict[str, list[Path]]) -> Path:
    """Where the file says; else the one of that name whose path ends most alike, and then lies nearest."""
    parts = split_path(item.picture)
    stated = item.file.parent.joinpath(*parts)
    if stated.suffix.lower() in IMAGE_SUFFIXES and isfile(stated):  # noqa: PTH113 (never raises)
        return stated
    if item.embedded:
        return item.file

    def fit(file: Path) -> tuple[int, int, bool]:
        alike = len(
            list(
                takewhile(
                    lambda pair: normal(pair[0]) == normal(pair[1]),
                    zip(file.parts[::-1], parts[::-1], strict=False),
                )
            )
        )
        # COCO's instances_val2017.json and CVAT's instances_default.json are named after their folder.
        return (
            alike,
            len(commonpath([file.absolute(), item.file.absolute()])),
            file.parent.name in item.file.stem,
        )

    found = sorted(named.get(normal(parts[-1]).lower(), []), key=fit, reverse=True)
    if not found:
        raise InputError(
            f"{item.file}: its picture {item.picture} is not in this folder. If it is elsewhere, "
            "set images=FOLDER."
        )
    if len(found) > 1 and fit(found[0]) == fit(found[1]):
        raise InputError(
            f"{item.file}: its picture {item.picture} could be {found[0]} or {found[1]}. "
            "Set images=FOLDER to choose."
        )
    return found[0]


def _annotated_twice(folder: Path, first: Annotated, second: Annotated) -> InputError:
    if first.file == second.file:
        return InputError(f"{first.file}: lists the picture {second.picture} twice.")
    return InputError(
        f"{second.file}: annotates the same pictures as {first.file.name}. "
        f"Set annotations={relpath(first.file, folder)} to read only that one."
    )
