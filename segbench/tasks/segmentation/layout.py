"""Segmentation in files: a template and its mask for each group, then its pictures and their masks."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segbench.errors import AmbiguousError, InputError, unknown
from segbench.formats.annotations.coco import CROWDS
from segbench.formats.depth import Extent, extent_of, file_extents, parse_span, settle_span
from segbench.formats.files import PathLike, check_same_size, read_each
from segbench.formats.images import as_rgb, write_image
from segbench.formats.masks import MASK_SUFFIXES, MaskReading, check_options, settle_masks, write_mask
from segbench.formats.masks.marks import Label
from segbench.formats.masks.predictions import settle_predictions
from segbench.ranges import check_whole
from segbench.tasks import arrays
from segbench.tasks.base import Sample, Support
from segbench.tasks.layout import Key, Keys, Layout, Listed, Options, Problems, Saved, Scanned, Writer
from segbench.tasks.saved import saved_files
from segbench.tasks.segmentation.annotation_files import annotated_classes, holds_annotations, saved_outlines
from segbench.tasks.segmentation.classes import Class, class_cases
from segbench.tasks.segmentation.mask_folders import holds_masks, masked_folders

#: Of random pairs in one class.
MAX_PAIRS = 100_000
_MASK_OPTIONS = ("object", "void", "threshold", "polarity")
# A program's one output is a set of its own, in which 1 is the object even if it fills the picture.
_OUTPUT = MaskReading(tones=(Label("grey", (1,)),))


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
    pattern = (
        "[CLASS/]images/NAME.png and masks/NAME.png, with or without GROUP/template.png and "
        "template_mask.png; "
        "or pictures with COCO's or LabelMe's JSON files"
    )
    options = dict.fromkeys(
        [*_MASK_OPTIONS, "range", "pairs", "seed", "images", "masks", "annotations", "crowd"]
    )
    saved_options = ("object", "threshold", "polarity")
    keys = Keys(pictures=("template", "image"), masks=("mask", "truth"))
    writer = SegmentationWriter
    output_formats = ("png", "pnm", "pgm", "pbm", "bmp", "tif", "gif", "jpg", "npy")

    def recognises(self, folder: Path) -> bool:
        return holds_masks(folder) or holds_annotations(folder)

    def scan(self, folder: Path, options: Options, problems: Problems) -> Scanned:
        _check_options(options)
        images, masks, annotations = (
            None if options[key] is None else str(options[key]) for key in ("images", "masks", "annotations")
        )
        if annotations or not (masks or holds_masks(folder) or not holds_annotations(folder)):
            _refuse_options(options, (*_MASK_OPTIONS, "masks"), "outlines in JSON files")
            classes, line = annotated_classes(
                folder, annotations, images, options["crowd"] or "void", problems
            )
        else:
            _refuse_options(options, ["crowd"], "masks in picture files")
            found = masked_folders(folder, images, masks, problems)
            reading = MaskReading(threshold=0)  # so that other faults still show, if none can be settled
            with problems.noting():
                reading = settle_masks(
                    (group.masks() for group in found), **{key: options[key] for key in _MASK_OPTIONS}
                )
            classes = [group.read_by(reading, reading.of_group(index)) for index, group in enumerate(found)]
            line = str(reading)
        span, span_line = settle_span(_extents(classes), options["range"])
        with problems.noting():
            cases, pairing = class_cases(folder, classes, span, options["pairs"], options["seed"] or 0)
            return Scanned(cases, ", ".join(filter(None, [line, span_line, pairing])))
        return Scanned([])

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

    def saved(self, path: Path, cases: Sequence[Listed], options: Options) -> Saved:
        files, strays = (
            ({}, []) if path.suffix.lower() == ".json" else saved_files(path, cases, MASK_SUFFIXES)
        )
        if not files and holds_annotations(path):
            _refuse_options(options, self.saved_options, "outlines in JSON files")
            return saved_outlines(path, cases)
        if not files:
            return Saved({}, strays)
        found = [(files[case.key], case.reading) for case in cases if case.key in files]
        readings, line = settle_predictions(found, **options)
        readers = {
            key: partial(_predicted, reading, file)
            for (key, file), reading in zip(files.items(), readings, strict=True)
        }
        return Saved(dict(readers), strays, line)

    def read_output(self, path: Path, support: Support, query: np.ndarray) -> np.ndarray:
        try:
            (reading,), _ = settle_predictions([(path, _OUTPUT)])
        except AmbiguousError as error:
            raise error.without_options() from None
        return _predicted(reading, path, Sample(support, query))


def _predicted(reading: MaskReading, file: PathLike, sample: Sample) -> np.ndarray:
    mask, _ = reading.read(file)
    check_same_size(file, mask.shape, "its picture", sample.query.shape)
    return mask


def _check_options(options: Options) -> None:
    check_options(*(options[key] for key in _MASK_OPTIONS))
    parse_span(options["range"])
    if options["crowd"] not in (None, *CROWDS):
        raise unknown("crowd", options["crowd"], CROWDS)
    if options["pairs"] is not None:
        check_whole("pairs", options["pairs"], 1, MAX_PAIRS)
    if options["seed"] is not None:
        check_whole("seed", options["seed"], 0)
        if options["pairs"] is None:
            raise InputError("seed draws the random pairs, so it needs pairs=N too.")


def _refuse_options(options: Options, names: Sequence[str], what: str) -> None:
    for name in names:
        if options.get(name) is not None:
            raise InputError(f"the option {name} does not apply to {what}.")


def _extents(classes: Sequence[Class]) -> list[Extent | None]:
    pictures = [one for group in classes for one in (*group.pictures, *group.templates.values())]
    embedded = list(dict.fromkeys(one.embedded for one in pictures if one.embedded))
    decoded = read_each(lambda decode: extent_of(decode()), embedded)
    on_disk = file_extents(one.picture for one in pictures if not one.embedded)
    return [*on_disk, *(extent for extent in decoded if isinstance(extent, Extent))]


LAYOUT = SegmentationLayout()
