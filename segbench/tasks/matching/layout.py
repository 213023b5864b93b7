"""Matching in files: a folder for each pair, with its true flow if that is known."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segbench.errors import InputError, unknown
from segbench.formats import masks
from segbench.formats.files import PathLike, check_same_size, size_text
from segbench.formats.flow import FLOW_SUFFIXES, as_flow, read_flow, write_flow
from segbench.formats.folders import entries, files_in, folders_in, normal
from segbench.formats.images import IMAGE_SUFFIXES, as_rgb, read_raster, to_image, write_image
from segbench.formats.silhouettes import is_two_tone, light_border, light_part, settle_polarities
from segbench.metrics.matching import is_silhouette
from segbench.tasks import arrays
from segbench.tasks.base import Case, Sample, Support
from segbench.tasks.layout import Key, Layout, Options, Problems, Saved, Writer, read_all
from segbench.tasks.matching.annotations import ANNOTATIONS, annotated, write_annotations
from segbench.tasks.matching.series import holds_series, scan_series
from segbench.tasks.saved import saved_files

KINDS = ("auto", "silhouette", "picture")
#: OpenCV, which samples pictures along a flow for the metrics and for drawings, takes no longer side.
MAX_SIDE = 32_766
_PARTS = {"reference": IMAGE_SUFFIXES, "target": IMAGE_SUFFIXES, "flow": FLOW_SUFFIXES, **ANNOTATIONS}


def read_pair(
    reference: PathLike, target: PathLike, *, kind: str = "auto", polarity: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Two pictures as a matching method takes them: both grey or both RGB, silhouettes being 1 on the object.

    With ``kind="auto"`` they are silhouettes if both hold just black and white, soft edges and noise aside.
    """
    _check_options(kind, polarity)
    paths = reference, target
    rasters = read_all(*(partial(read_raster, path) for path in paths))
    for raster, path in zip(rasters, paths, strict=True):
        _check_sides(path, raster.values)
    images = read_all(*(partial(to_image, *file) for file in zip(rasters, paths, strict=True)))
    if kind == "silhouette" or (kind == "auto" and all(map(is_two_tone, images))):
        found = (
            settle_polarities(dict(zip(paths, map(light_border, images), strict=True)))
            if polarity is None
            else {}
        )
        first, second = (
            light_part(image) != (found.get(path, polarity) == "dark")
            for path, image in zip(paths, images, strict=True)
        )
        return first.astype(np.float32), second.astype(np.float32)
    return _alike(*images)


def read_true_flow(path: PathLike) -> np.ndarray:
    """A true flow, which must be known somewhere."""
    flow = read_flow(path)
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
                self.options = {"kind": "picture"}
        if sample.truth is not None:
            write_flow(self.folder / group / name / "flow.flo", sample.truth)
        write_annotations(self.folder / group / name, sample)
        return group, name


class MatchingLayout(Layout):
    pattern = (
        "[GROUP/]CASE/reference.png, target.png and, if known, flow.flo or landmarks.csv; "
        "or NAME.png with its landmarks in NAME.csv"
    )
    options = {"kind": "auto", "polarity": None, "scale": None}  # noqa: RUF012 (never changed)
    annotations = tuple(ANNOTATIONS)
    writer = MatchingWriter
    output_formats = ("flo", "npy", "png")

    def recognises(self, folder: Path) -> bool:
        return (
            _is_pair(folder)
            or any(_is_pair(sub) or any(map(_is_pair, folders_in(sub))) for sub in folders_in(folder))
            or holds_series(folder)
        )

    def scan(self, folder: Path, options: Options, problems: Problems) -> list[Case]:
        options = dict(options)
        scale = options.pop("scale")
        _check_options(**options)
        if holds_series(folder):
            return scan_series(folder, scale, partial(read_pair, **options), problems)[0]
        cases = []
        for group in [folder.resolve()] if _is_pair(folder) else folders_in(folder):
            for pair in [group] if _is_pair(group) else folders_in(group) or [group]:
                parts = problems.parts(pair, _PARTS)
                if absent := [part for part in ("reference", "target") if part not in parts]:
                    problems.add(f"{pair}: has no {' and no '.join(f'{part}.png' for part in absent)}.")
                    continue
                for file in [] if "flow" in parts else files_in(pair, {".flo"}):
                    problems.add(f"{file}: call it flow.flo if it is the true flow, or move it away.")
                cases.append(Case(normal(group.name), normal(pair.name), partial(_load, parts, options)))
        return cases

    def support(self, *values: Any) -> Support:
        return (arrays.picture(values[0], "reference"),)

    def samples(self, support: Support, query: Any, truth: Any, valid: Any) -> list[Sample]:
        reference, target = _alike(support[0], arrays.picture(query, "target"))
        _check_sides("reference", reference)
        _check_sides("target", target)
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

    def saved(self, path: Path, keys: Sequence[Key]) -> Saved:
        return saved_files(
            path, keys, FLOW_SUFFIXES, lambda file, case: self.read_output(file, case.support, case.query)
        )

    def read_output(self, path: Path, support: Support, query: np.ndarray) -> np.ndarray:
        flow = read_flow(path)
        check_same_size(path, flow.shape, "its reference", support[0].shape)
        return flow


def _check_options(kind: str, polarity: str | None) -> None:
    if kind not in KINDS:
        raise unknown("kind", kind, KINDS)
    masks.check_options(polarity=polarity)


def _check_sides(name: PathLike, image: np.ndarray) -> None:
    if max(image.shape[:2]) > MAX_SIDE:
        raise InputError(
            f"{name}: is {size_text(image.shape)}; the limit for matching is {MAX_SIDE:,} a side."
        )


def _is_pair(folder: Path) -> bool:
    return any(entry.stem.lower() in ("reference", "target") and entry.suffix for entry in entries(folder))


def _alike(reference: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (reference, target) if reference.ndim == target.ndim else (as_rgb(reference), as_rgb(target))


def _load(parts: dict[str, Path], options: Options) -> Sample:
    (reference, target), flow = read_all(
        partial(read_pair, parts["reference"], parts["target"], **options),
        lambda: read_true_flow(parts["flow"]) if "flow" in parts else None,
    )
    if flow is not None:
        check_same_size(parts["flow"], flow.shape, parts["reference"], reference.shape)
    return annotated(Sample((reference,), target, flow), parts)


LAYOUT = MatchingLayout()
