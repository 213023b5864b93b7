"""Segmentation in files: a template and its mask for each group, then its pictures and their masks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segbench.caching import Cached
from segbench.errors import InputError
from segbench.formats.files import PathLike, check_same_size
from segbench.formats.folders import entries, folders_in, normal
from segbench.formats.images import IMAGE_SUFFIXES, as_rgb, read_image, write_image
from segbench.formats.masks import MaskReading, check_options, read_mask, settle_masks, write_mask
from segbench.tasks import arrays
from segbench.tasks.base import Case, Sample, Support
from segbench.tasks.layout import Key, Layout, Options, Problems, Saved, Writer, read_all
from segbench.tasks.saved import saved_files

_FOLDERS = ("images", "masks", "templates", "template_masks")
_PARTS = {"template": IMAGE_SUFFIXES, "template_mask": IMAGE_SUFFIXES, **dict.fromkeys(_FOLDERS)}


def read_masked(
    picture: PathLike, mask: PathLike, reading: MaskReading
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """An RGB picture, its mask, and where that is valid."""
    image, (region, valid) = read_all(partial(read_image, picture), partial(reading.read, mask))
    check_same_size(mask, region.shape, picture, image.shape)
    return as_rgb(image), region, valid


def read_template(picture: PathLike, mask: PathLike, reading: MaskReading) -> Support:
    """A template and its mask, which must show an object."""
    template, region, _ = read_masked(picture, mask, reading)
    if not region.any():
        raise InputError(f"{mask}: shows no object ({reading.object_text}), so there is nothing to look for.")
    return template, region


class SegmentationWriter(Writer):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.options["void"] = 128
        self._templates: dict[str, int] = {}

    def write(self, group: str, name: str, sample: Sample) -> Key:
        if sample.truth is None:
            raise InputError(f"{group}/{name} has no true mask, which a segmentation folder needs.")
        folder, (template, mask) = self.folder / group, sample.support
        content = hash((template.shape, template.tobytes(), mask.tobytes()))
        if group not in self._templates:
            self._templates[group] = content
            write_image(folder / "template.png", template)
            write_mask(folder / "template_mask.png", mask)
        elif self._templates[group] != content:
            write_image(folder / "templates" / f"{name}.png", template)
            write_mask(folder / "template_masks" / f"{name}.png", mask)
        write_image(folder / "images" / f"{name}.png", sample.query)
        write_mask(folder / "masks" / f"{name}.png", sample.truth, sample.valid)
        return group, name


class SegmentationLayout(Layout):
    pattern = "GROUP/template.png, GROUP/template_mask.png, GROUP/images/CASE.png, GROUP/masks/CASE.png"
    options = dict.fromkeys(["object", "void", "threshold", "polarity"])
    writer = SegmentationWriter
    output_formats = ("png", "pnm", "pgm", "pbm", "bmp", "tif", "gif", "jpg")

    def recognises(self, folder: Path) -> bool:
        return any(map(_is_group, [folder, *folders_in(folder)]))

    def scan(self, folder: Path, options: Options, problems: Problems) -> list[Case]:
        check_options(**options)
        groups = [folder.resolve()] if _is_group(folder) else folders_in(folder)
        found = {normal(group.name): dict(_case_files(group, problems)) for group in groups}
        reading = MaskReading(threshold=0)
        with problems.noting():
            masks = ([mask for files in group.values() for mask in files[1::2]] for group in found.values())
            reading = settle_masks(masks, **options)
        load = partial(_load, Cached(partial(read_template, reading=reading), 4), reading)
        return [
            Case(group, name, partial(load, files)) for group in found for name, files in found[group].items()
        ]

    def support(self, *values: Any) -> Support:
        template = as_rgb(arrays.picture(values[0], "template"))
        mask, _ = arrays.mask(values[1], "mask", template.shape)
        if not mask.any():
            raise InputError("mask is empty, so there is nothing to look for.")
        return template, mask

    def samples(self, support: Support, query: Any, truth: Any, valid: Any) -> list[Sample]:
        image = as_rgb(arrays.picture(query, "image"))
        if truth is None:
            raise InputError("truth, the true mask of the image, is missing.")
        truth, known = arrays.mask(truth, "truth", image.shape)
        return [
            Sample(
                support, image, truth, known if valid is None else arrays.mask(valid, "valid", image.shape)[0]
            )
        ]

    def saved(self, path: Path, keys: Sequence[Key]) -> Saved:
        return saved_files(
            path, keys, IMAGE_SUFFIXES, lambda file, case: self.read_output(file, case.support, case.query)
        )

    def read_output(self, path: Path, support: Support, query: np.ndarray) -> np.ndarray:
        mask, _ = read_mask(path, polarity="light")
        check_same_size(path, mask.shape, "its picture", query.shape)
        return mask


def _is_group(folder: Path) -> bool:
    names = {entry.stem.lower() for entry in entries(folder)}
    return bool(names & {"template", "template_mask"}) or {"images", "masks"} <= names


def _case_files(group: Path, problems: Problems) -> Iterator[tuple[str, list[Path]]]:
    """The name of each complete case, with its template, the template's mask, its picture and its mask."""
    parts = problems.parts(group, _PARTS)
    for part in ("template.png", "template_mask.png", "images/", "masks/"):
        if Path(part).stem not in parts:
            problems.add(f"{group}: has no {part}.")
    images, masks, own_templates, own_masks = (
        problems.by_stem(parts[part]) if part in parts else {} for part in _FOLDERS
    )
    if "images" in parts and not images:
        problems.add(f"{parts['images']}: holds no pictures.")
    for name, file in [*masks.items(), *own_templates.items(), *own_masks.items()]:
        if name not in images and "images" in parts:
            problems.add(f"{file}: has no picture called {name} in {parts['images']}.")
    for name, image in images.items():
        template = own_templates.get(name, parts.get("template"))
        template_mask = own_masks.get(name, parts.get("template_mask"))
        if template and template_mask and name in masks:
            yield name, [template, template_mask, image, masks[name]]
            continue
        if name not in masks and "masks" in parts:
            problems.add(f"{image}: has no mask called {name} in {parts['masks']}.")
        with problems.noting():  # The files that are there may have faults of their own.
            read_image(image)


def _load(template: Callable[..., Support], reading: MaskReading, files: list[Path]) -> Sample:
    support, case = read_all(partial(template, *files[:2]), partial(read_masked, files[2], files[3], reading))
    return Sample(support, *case)


LAYOUT = SegmentationLayout()
