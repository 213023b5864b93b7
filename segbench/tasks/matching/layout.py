"""Matching in files: a folder for each pair, with its true flow if that is known."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segbench.errors import InputError
from segbench.formats.files import PathLike, check_same_size
from segbench.formats.flow import FLOW_SUFFIXES, FlowReading, as_flow, read_flow, write_flow
from segbench.formats.folders import entries, files_in, folders_in, normal
from segbench.formats.images import IMAGE_SUFFIXES, write_image
from segbench.metrics.matching import is_silhouette
from segbench.tasks import arrays
from segbench.tasks.base import Case, Sample, Support
from segbench.tasks.layout import (
    Key,
    Keys,
    Layout,
    Listed,
    Options,
    Problems,
    Saved,
    Scanned,
    Writer,
    read_all,
)
from segbench.tasks.matching.annotations import ANNOTATIONS, annotated, write_annotations
from segbench.tasks.matching.pictures import Pictures, alike, check_pair_options, check_sides, settle_pairs
from segbench.tasks.matching.series import holds_series, scan_series
from segbench.tasks.saved import saved_files

_PARTS = {"reference": IMAGE_SUFFIXES, "target": IMAGE_SUFFIXES, "flow": FLOW_SUFFIXES, **ANNOTATIONS}


def read_true_flow(path: PathLike, reading: FlowReading | None = None) -> np.ndarray:
    """A true flow, which must be known somewhere."""
    flow = reading.read(path) if reading else read_flow(path)
    if np.isnan(flow).all():
        raise InputError(f"{path}: every vector is unknown.")
    return flow


class MatchingWriter(Writer):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.options["kind"] = "silhouette"

    def write(self, group: str, name: str, sample: Sample) -> Key:
        for part, image in (("reference", sample.support[0]), ("target", sample.query)):
            write_image(self.folder / group / name / f"{part}.png", image)
            if not is_silhouette(image):
                self.options = {"kind": "picture", "range": 65535}
        if sample.truth is not None:
            write_flow(self.folder / group / name / "flow.flo", sample.truth)
        write_annotations(self.folder / group / name, sample)
        return group, name


class MatchingLayout(Layout):
    pattern = (
        "[GROUP/]CASE/reference.png, target.png and, if known, flow.flo or landmarks.csv; "
        "or NAME.png with its landmarks in NAME.csv"
    )
    options = {"kind": "auto", "channels": "last", "order": "xy"} | dict.fromkeys(
        ["polarity", "range", "scale"]
    )
    saved_options = ("channels", "order")
    keys = Keys(pictures=("reference", "target"), flows=("truth",))
    annotations = tuple(ANNOTATIONS)
    writer = MatchingWriter
    output_formats = ("flo", "npy", "png", "pfm")

    def recognises(self, folder: Path) -> bool:
        return (
            _is_pair(folder)
            or any(_is_pair(sub) or any(map(_is_pair, folders_in(sub))) for sub in folders_in(folder))
            or holds_series(folder)
        )

    def scan(self, folder: Path, options: Options, problems: Problems) -> Scanned:
        picture_options = {key: options[key] for key in ("kind", "polarity", "range")}
        check_pair_options(**picture_options)
        flows = FlowReading(options["channels"], options["order"])
        if holds_series(folder):
            return scan_series(folder, options["scale"], picture_options, problems)
        found = list(_pair_files(folder, problems))
        flows.check(parts["flow"] for _, parts in found if "flow" in parts)
        pictures, line = settle_pairs(
            [(parts["reference"], parts["target"]) for _, parts in found], **picture_options
        )
        cases = [
            Case(*key, partial(_load, pair, flows, parts), reading=flows)
            for (key, parts), pair in zip(found, pictures, strict=True)
        ]
        return Scanned(cases, ", ".join(filter(None, [line, str(flows)])))

    def support(self, *values: Any) -> Support:
        return (arrays.picture(values[0], "reference"),)

    def samples(self, support: Support, query: Any, truth: Any, valid: Any) -> list[Sample]:
        reference, target = alike(support[0], arrays.picture(query, "target"))
        check_sides("reference", reference)
        check_sides("target", target)
        if truth is not None:
            truth = read_flow(truth) if arrays.is_path(truth) else arrays.numbers(truth, "truth")
            if truth.shape != (*reference.shape[:2], 2):
                raise InputError(
                    f"truth must be a flow of shape {(*reference.shape[:2], 2)}, not {truth.shape}."
                )
            truth = as_flow(truth)
            if valid is not None:
                truth[~arrays.mask(valid, "valid", reference.shape)[0]] = np.nan
        return [Sample(support if reference is support[0] else (reference,), target, truth)]

    def annotated(self, sample: Sample, given: Mapping[str, Any]) -> Sample:
        return annotated(sample, given)

    def saved(self, path: Path, cases: Sequence[Listed], options: Options) -> Saved:
        files, strays = saved_files(path, cases, FLOW_SUFFIXES)
        reading = replace(next((case.reading for case in cases if case.reading), FlowReading()), **options)
        reading.check(files.values())
        readers = {key: partial(_predicted, reading, file) for key, file in files.items()}
        return Saved(dict(readers), strays, str(reading))

    def read_output(self, path: Path, support: Support, query: np.ndarray) -> np.ndarray:
        flow = read_flow(path)
        check_same_size(path, flow.shape, "its reference", support[0].shape)
        return flow


def _predicted(reading: FlowReading, file: Path, sample: Sample) -> np.ndarray:
    """A saved flow. It may be unknown where the truth is, and has the nearest known vector there."""
    from scipy.ndimage import distance_transform_edt

    flow = reading.read(file)
    check_same_size(file, flow.shape, "its reference", sample.support[0].shape)
    unknown = np.isnan(flow[..., 0])
    if sample.truth is None or not unknown.any() or unknown.all():
        return flow
    if scored := np.count_nonzero(unknown & ~np.isnan(sample.truth[..., 0])):
        raise InputError(f"{file}: {scored} vectors are unknown or NaN where the truth is known.")
    return flow[tuple(distance_transform_edt(unknown, return_distances=False, return_indices=True))]


def _pair_files(folder: Path, problems: Problems) -> Iterator[tuple[Key, dict[str, Path]]]:
    """The group and name of each pair, with its files."""
    for group in [folder.resolve()] if _is_pair(folder) else folders_in(folder):
        for pair in [group] if _is_pair(group) else folders_in(group) or [group]:
            parts = problems.parts(pair, _PARTS)
            if absent := [part for part in ("reference", "target") if part not in parts]:
                problems.add(f"{pair}: has no {' and no '.join(f'{part}.png' for part in absent)}.")
                continue
            for file in [] if "flow" in parts else files_in(pair, {".flo", ".pfm"}):
                problems.add(f"{file}: call it flow{file.suffix} if it is the true flow, or move it away.")
            yield (normal(group.name), normal(pair.name)), parts


def _is_pair(folder: Path) -> bool:
    return any(entry.stem.lower() in ("reference", "target") and entry.suffix for entry in entries(folder))


def _load(pictures: Pictures, flows: FlowReading, parts: dict[str, Path]) -> Sample:
    (reference, target), flow = read_all(
        pictures.read, lambda: read_true_flow(parts["flow"], flows) if "flow" in parts else None
    )
    if flow is not None:
        check_same_size(parts["flow"], flow.shape, parts["reference"], reference.shape)
    return annotated(Sample((reference,), target, flow), parts)


LAYOUT = MatchingLayout()
