"""From the pictures of a class, however their masks are kept, to its cases."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from segbench.caching import Cached
from segbench.errors import InputError
from segbench.formats.annotations.annotated import Draw
from segbench.formats.files import PathLike, check_same_size
from segbench.formats.folders import normal
from segbench.formats.images import Raster, Span, as_rgb, read_raster, to_image
from segbench.formats.masks import MaskReading
from segbench.tasks.base import Case, Sample, Support
from segbench.tasks.layout import read_all
from segbench.tasks.pairs import random_pairs


@dataclass(frozen=True, eq=False)
class Masked:
    """A picture with its mask, which ``draw`` gives and ``mask_file`` holds.

    ``embedded`` decodes a picture that has no file of its own.
    """

    name: str
    picture: PathLike
    mask_file: PathLike
    draw: Draw
    embedded: Callable[[], Raster] | None = None

    def read(self, span: Span | None) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The RGB picture, its mask, and where that is valid."""
        raster, (mask, valid) = read_all(self.embedded or partial(read_raster, self.picture), self.draw)
        check_same_size(self.mask_file, mask.shape, self.picture, raster.values.shape)
        return as_rgb(to_image(raster, self.picture, span)), mask, valid

    def shows_object(self) -> bool:
        """A mask that cannot be read counts as showing it, so that loading it tells what is wrong."""
        try:
            return bool(self.draw()[0].any())
        except InputError:
            return True


@dataclass(frozen=True)
class Class:
    """A group's pictures. ``templates`` has one for each picture, by its name, if the user named them."""

    name: str
    pictures: Sequence[Masked]
    templates: Mapping[str, Masked] = field(default_factory=dict)
    reading: MaskReading | None = None


def read_template(template: Masked, span: Span | None, reading: MaskReading | None) -> Support:
    """A template and its mask, which must show an object."""
    image, mask, _ = template.read(span)
    if not mask.any():
        how = f" (object = {reading.object_text})" if reading else ""
        raise InputError(f"{template.mask_file}: shows no object{how}, so there is nothing to look for.")
    return image, mask


def class_cases(
    folder: Path, classes: Sequence[Class], span: Span | None, pairs: int | None, seed: int
) -> tuple[list[Case], str]:
    """The cases of all classes, and their part of the reading line."""
    if pairs and (named := [group.name for group in classes if group.templates]):
        raise InputError(
            f"{folder}: pairs draws templates at random, but {named[0]} has a template of its own."
        )
    template = Cached(read_template, 4)
    cases, left_out = [], []
    for group in classes:
        chosen = _random(group, pairs, seed) if pairs else _fixed(group)
        for name, example, target in chosen:
            load = partial(_load, partial(template, example, span, group.reading), target, span)
            filed_as = group.name, normal(Path(target.mask_file).stem) if group.reading else target.name
            cases.append(Case(group.name, name, load, filed_as=filed_as, reading=group.reading))
        if not chosen:
            left_out.append(group.name)
    if left_out and not cases:
        raise InputError(
            f"{folder}: a class needs two pictures, one of which shows the object and is the template, but "
            f"{', '.join(left_out[:5])}{' and the others' if len(left_out) > 5 else ''} "
            f"{'has' if len(left_out) == 1 else 'have'} no such two."
        )
    unnamed = sum(not group.templates for group in classes)
    where = "" if unnamed == len(classes) else f" in {unnamed} of {len(classes)} classes"
    parts = (
        [
            f"up to {pairs} random pairs a class, seed {seed}"
            if pairs
            else f"template = first picture with the object{where}"
        ]
        if unnamed
        else []
    )
    if left_out:
        parts.append(f"{len(left_out)} of {len(classes)} classes left out for want of two pictures")
    return cases, ", ".join(parts)


def _fixed(group: Class) -> list[tuple[str, Masked, Masked]]:
    """(case, template, target), with the named templates or else the first picture that shows the object."""
    if group.templates:
        return [(target.name, group.templates[target.name], target) for target in group.pictures]
    first = next(filter(Masked.shows_object, group.pictures), None)
    return [(target.name, first, target) for target in group.pictures if first and target is not first]


def _random(group: Class, count: int, seed: int) -> list[tuple[str, Masked, Masked]]:
    """Likewise for random pairs of the pictures that show the object."""
    shown = list(filter(Masked.shows_object, group.pictures))
    drawn = [
        (shown[example], shown[target])
        for example, target in random_pairs(len(shown), count, seed=seed, group=group.name)
    ]
    return [(f"{example.name}--{target.name}", example, target) for example, target in drawn]


def _load(template: Callable[[], Support], target: Masked, span: Span | None) -> Sample:
    support, case = read_all(template, partial(target.read, span))
    return Sample(support, *case)
