"""Recognition in files: a folder for each label, under train and under test."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segbench.errors import InputError
from segbench.formats.depth import extent_of, settle_span
from segbench.formats.files import size_text
from segbench.formats.folders import (
    entries,
    file_name,
    folders_in,
    natural_key,
    normal,
    original_name,
)
from segbench.formats.images import IMAGE_SUFFIXES, as_grey, read_image, read_raster, to_image, write_image
from segbench.formats.labels import read_labels
from segbench.formats.masks import check_options
from segbench.tasks import arrays
from segbench.tasks.base import Case, Sample, Support
from segbench.tasks.layout import Key, Keys, Layout, Listed, Options, Problems, Saved, Scanned, Writer
from segbench.tasks.recognition.idx_folder import holds_idx, idx_files, read_idx_sets
from segbench.tasks.recognition.labelled import Labelled, fixed_order, labelled_cases, shuffled, split_cases
from segbench.tasks.recognition.spelling import case_finder, known_label

#: Of the training and test images together, which are held in memory.
MAX_TOTAL_PIXELS = 500_000_000
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class RecognitionWriter(Writer):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.options["range"] = 65535
        self._support: Support = ()
        self._training_names: list[str] = []

    def write(self, group: str, name: str, sample: Sample) -> Key:
        if not self._support:
            self._support = sample.support
            self._training_names = [f"{index:04}" for index in range(len(sample.support[1]))]
            self.options["leave_one_out"] = sample.exclude is not None
            for image, label, number in zip(*sample.support, self._training_names, strict=True):
                write_image(self.folder / "train" / file_name(str(label)) / f"{number}.png", image)
        if not all(
            a is b or np.array_equal(a, b) for a, b in zip(sample.support, self._support, strict=True)
        ):
            raise InputError(f"{group}/{name} has training images of its own, but a folder holds one set.")
        if sample.exclude is not None:
            return str(sample.truth), self._training_names[sample.exclude]
        file = self.folder / "test" / file_name(str(sample.truth)) / f"{name}.png"
        write_image(file, sample.query)
        return str(sample.truth), name


class RecognitionLayout(Layout):
    pattern = "train/LABEL/CASE.png, test/LABEL/CASE.png; or IDX files, named as MNIST's are"
    options = {"polarity": None, "range": None, "leave_one_out": False}  # noqa: RUF012 (never changed)
    keys = Keys(pictures=("train_images", "test_images"), stacks=("train_images",))
    writer = RecognitionWriter
    input_formats = ("txt",)
    output_formats = ("csv",)

    def recognises(self, folder: Path) -> bool:
        return holds_idx(folder) or _has_label_folders(folder)

    def scan(self, folder: Path, options: Options, problems: Problems) -> Scanned:
        check_options(polarity=options["polarity"])
        if not _has_label_folders(folder) and holds_idx(folder):
            return Scanned(_idx_cases(folder, options), f"polarity = {options['polarity'] or 'light'}")
        parts = problems.parts(folder, {"train": None, "test": None})
        wanted = ("train",) if options["leave_one_out"] else ("train", "test")
        files = {part: _labelled_files(parts[part], problems) if part in parts else [] for part in wanted}
        for part in wanted:
            if not files[part]:
                problems.add(f"{folder}: has no pictures in {part}/LABEL/.")
        known = {label for label, _, _ in files["train"]}
        for label, _, file in files.get("test", []) if known else []:
            if label not in known:
                problems.add(f"{file.parent}: no training image has the label {label!r}.")
        listed = [file for part in wanted for _, _, file in files[part]]
        pictures, span_line = _read_pictures(listed, options["range"], problems)
        if not all(files.values()) or pictures is None:
            return Scanned([])
        numeric = all(_WHOLE_NUMBER.fullmatch(label) for part in wanted for label, _, _ in files[part])
        sets: list[Labelled] = []
        inks = {}
        for part, images in zip(wanted, np.split(pictures, [len(files["train"])]), strict=False):
            labels, _, paths = zip(*files[part], strict=True)
            inks[part] = _make_ink_high(images, paths, options["polarity"], problems)
            sets.append((images, np.array(labels).astype(np.int64 if numeric else str)))
        names = [name for _, name, _ in files[wanted[-1]]]
        cases = shuffled(labelled_cases(sets[0], sets[-1], names, leave_one_out=options["leave_one_out"]))
        ink = (
            inks["train"]
            if len(set(inks.values())) == 1
            else " and ".join(f"{inks[part]} in {part}" for part in inks)
        )
        return Scanned(cases, ", ".join(filter(None, [f"polarity = {ink}", span_line])))

    def support(self, *values: Any) -> Support:
        images, labels = arrays.intensities(values[0], "train_images"), _labels(values[1], "train_labels")
        if images.ndim != 3:
            raise InputError(f"train_images must have the shape (N, H, W), not {images.shape}.")
        if labels.shape != images.shape[:1]:
            raise InputError(
                f"train_labels must hold {len(images)} labels, but has the shape {labels.shape}."
            )
        return images, labels

    def samples(self, support: Support, query: Any, truth: Any, valid: Any) -> list[Sample]:
        images = (
            as_grey(read_image(query)) if arrays.is_path(query) else arrays.intensities(query, "test_images")
        )
        shape = support[0].shape[1:]
        if images.shape[-2:] != shape or images.ndim > 3:
            raise InputError(
                f"test_images must be one image or a stack of shape {shape}, not {images.shape}."
            )
        if truth is None:
            raise InputError("truth, the true label, is missing.")
        images, labels = images.reshape(-1, *shape), _labels(truth, "truth").ravel()
        if len(labels) != len(images):
            raise InputError(f"truth holds {len(labels)} labels for {len(images)} test images.")
        known = support[1]
        if labels.dtype.kind != known.dtype.kind:
            known, labels = known.astype(str), labels.astype(str)
        if len(absent := labels[~np.isin(labels, known)]):
            raise InputError(f"truth is {absent[0]}, which is not among train_labels.")
        pairs = zip(images, labels.astype(support[1].dtype), strict=True)
        return [Sample(support, image, np.asarray(label)) for image, label in pairs]

    def saved(self, path: Path, cases: Sequence[Listed], options: Options) -> Saved:
        if path.is_dir():
            raise InputError(f"{path}: is a folder. Predictions for this task are one CSV file: case,label.")
        find = case_finder([case.key for case in cases])
        labels: dict[Key, str] = {}
        strays = []
        problems = Problems(path)
        for case, label in read_labels(path).items():
            found = find(case)
            if not found:
                strays.append(case)
            elif len(found) > 1:
                problems.add(
                    f"{path}: {case!r} could be "
                    f"{' or '.join('/'.join(key) for key in found[:3])}. Write it so."
                )
            elif labels.setdefault(found[0], label) != label:
                problems.add(f"{path}: {case!r} is the case {found[0][1]!r} again, with another label.")
        problems.raise_any()
        known: dict[int, tuple[np.ndarray, list[str]]] = {}

        def read(label: str, sample: Sample) -> np.ndarray:
            train = sample.support[1]
            if id(train) not in known:
                known[id(train)] = train, np.unique(train).astype(str).tolist()
            return known_label(label, known[id(train)][1])

        return Saved({key: partial(read, label) for key, label in labels.items()}, strays)

    def write_support(self, files: Sequence[Path], support: Support) -> None:
        self.write_query(files[0], support[0])
        files[1].write_text("".join(f"{label}\n" for label in support[1]), encoding="utf-8")

    def write_query(self, file: Path, query: np.ndarray) -> None:
        """Text that any language reads: a line with N, H and W, then one image a line."""
        sizes = " ".join(map(str, query.shape))
        np.savetxt(file, query.reshape(len(query), -1), "%.6g", header=sizes, comments="")

    def read_output(self, path: Path, support: Support, query: np.ndarray) -> np.ndarray:
        labels, known = read_labels(path), np.unique(support[1]).astype(str).tolist()
        if set(labels) != set(map(str, range(len(query)))):
            raise InputError(
                f"{path}: needs a row for each of the cases 0 to {len(query) - 1}, and no others."
            )
        return np.array([known_label(labels[str(case)], known) for case in range(len(query))])


def _has_label_folders(folder: Path) -> bool:
    return any(part.name.lower() in ("train", "test") for part in folders_in(folder))


def _idx_cases(folder: Path, options: Options) -> list[Case]:
    """In IDX files ink is the high value, unless the polarity is dark."""
    alone = options["leave_one_out"]
    sets = read_idx_sets(idx_files(folder, ("train",) if alone else ("train", "test")))
    if options["polarity"] == "dark":
        for images, _ in sets:
            _invert(images)
    return split_cases(sets[0], sets[-1], "loo" if alone else "test")


def _labelled_files(folder: Path, problems: Problems) -> list[tuple[str, str, Path]]:
    """(label, name, file) in the order of the names if these are unique, else in a fixed random one."""
    files = []
    for entry in entries(folder):
        if entry.is_dir():
            label = original_name(normal(entry.name))
            files += [(label, name, file) for name, file in problems.by_stem(entry).items()]
        elif entry.suffix.lower() in IMAGE_SUFFIXES:
            problems.add(f"{entry}: is in no label's folder.")
    if len({name for _, name, _ in files}) == len(files):
        return sorted(files, key=lambda item: natural_key(item[1]))
    return [files[index] for index in fixed_order(len(files))]


def _read_pictures(files: list[Path], given: Any, problems: Problems) -> tuple[np.ndarray | None, str]:
    """The pictures in grey, stacked (None if one is unreadable or of another size), and their range."""
    rasters, total = {}, 0
    for file in files:
        with problems.noting():
            rasters[file] = read_raster(file)
            total += math.prod(rasters[file].values.shape[:2])
        if total > MAX_TOTAL_PIXELS:
            raise InputError(f"{problems.folder}: holds more than the limit of {MAX_TOTAL_PIXELS:,} pixels.")
    span, line = settle_span(map(extent_of, rasters.values()), given)
    images = {}
    for file in list(rasters):
        with problems.noting():
            images[file] = as_grey(to_image(rasters.pop(file), file, span))
    shapes = Counter(image.shape for image in images.values())
    for usual, _ in shapes.most_common(1):
        for file, image in images.items():
            if image.shape != usual:
                problems.add(f"{file}: is {size_text(image.shape)}, but the others are {size_text(usual)}.")
    whole = len(images) == len(files) and len(shapes) == 1
    return np.stack(list(images.values())) if whole else None, line


def _make_ink_high(
    images: np.ndarray, files: Sequence[Path], polarity: str | None, problems: Problems
) -> str:
    """Invert, in place, a set whose ink is dark. Returns the polarity, which by default its borders say."""
    if polarity is None:
        rim = np.ones(images.shape[1:], bool)
        rim[1:-1, 1:-1] = False
        borders = images[:, rim].mean(axis=1) / max(images.max(), 1e-9)
        typical = np.median(borders)
        advice = "Set polarity=light to take the pictures as they are, or polarity=dark to invert them all."
        if 0.4 < typical < 0.6:
            problems.add(
                f"{files[0].parent.parent}: the borders are neither clearly dark nor light. {advice}"
            )
        for index in np.flatnonzero(np.abs(borders - typical) > 0.7).tolist():
            problems.add(
                f"{files[index]}: its background is the opposite of the others'. Invert it. Or: {advice}"
            )
        polarity = "dark" if typical > 0.5 else "light"
    if polarity == "dark":
        _invert(images)
    return polarity


def _invert(images: np.ndarray) -> None:
    # Through whole numbers, so that an inverted file gives the very values of a plain one.
    images[:] = (65535 - np.rint(images * 65535)) / 65535


def _labels(value: Any, what: str) -> np.ndarray:
    labels = np.asarray(value)
    labels = np.array(labels.tolist()) if labels.dtype == object else labels
    if labels.dtype.kind in "US":
        return labels.astype(str)
    if labels.dtype.kind not in "biuf" or not (np.isfinite(labels) & (labels == np.rint(labels))).all():
        raise InputError(f"{what} must be whole numbers or text.")
    return labels.astype(np.int64)


LAYOUT = RecognitionLayout()
