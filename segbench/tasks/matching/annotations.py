"""A pair's truth besides its flow, in files and from generators: landmarks, masks and maps."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segbench.errors import InputError
from segbench.formats.files import PathLike, check_same_size, size_text
from segbench.formats.images import IMAGE_SUFFIXES, read_raster, write_image
from segbench.formats.landmarks import read_landmarks, write_landmarks
from segbench.tasks import arrays
from segbench.tasks.base import Sample

#: The annotations by name, which is also that of the file in a pair's folder, with the file's endings.
ANNOTATIONS = {
    "landmarks": frozenset({".csv", ".tsv"}),
    **dict.fromkeys(("reference_mask", "target_mask", "occluded", "foreground"), IMAGE_SUFFIXES),
}


def annotated(sample: Sample, given: Mapping[str, Any]) -> Sample:
    """The sample with those of `ANNOTATIONS` that are given, as arrays or files."""
    annotations = {}
    for name in ANNOTATIONS:
        if (value := given.get(name)) is None:
            continue
        if name == "landmarks":
            landmarks = read_landmarks(value) if arrays.is_path(value) else _landmarks_array(value)
            check_landmarks(value if arrays.is_path(value) else name, landmarks, sample)
            annotations[name] = landmarks
        else:
            shape = (sample.query if name == "target_mask" else sample.support[0]).shape
            annotations[name] = (
                _read_mask(value, shape) if arrays.is_path(value) else arrays.mask(value, name, shape)[0]
            )
    return replace(sample, annotations=annotations) if annotations else sample


def write_annotations(folder: Path, sample: Sample) -> None:
    """Write the sample's annotations into its pair's folder."""
    for name, values in sample.annotations.items():
        if name == "landmarks":
            write_landmarks(folder / f"{name}.csv", values)
        else:
            write_image(folder / f"{name}.png", values)


def check_landmarks(source: PathLike, landmarks: np.ndarray, sample: Sample) -> None:
    """Refuse landmarks that cannot be in the pixels of the sample's pictures.

    Each must lie in the reference. Some may have left the target.
    """
    advice = "Landmarks are x, then y, in the pixels of these very pictures."
    if len(landmarks) > 1 and np.abs(landmarks).max() <= 1:
        raise InputError(f"{source}: no coordinate is over 1. {advice}")
    for part, picture, points, allowed in (
        ("reference", sample.support[0], landmarks[:, :2], 0),
        ("target", sample.query, landmarks[:, 2:], (len(landmarks) + 1) // 2),
    ):
        outside = points[((points < -1) | (points > picture.shape[1::-1])).any(axis=1)]
        if len(outside) > allowed:
            raise InputError(
                f"{source}: {len(outside)} of {len(points)} landmarks lie outside the {part} "
                f"({size_text(picture.shape)}), such as ({outside[0, 0]:g}, {outside[0, 1]:g}). {advice}"
            )


def _landmarks_array(value: Any) -> np.ndarray:
    landmarks = arrays.numbers(value, "landmarks").astype(float)
    if landmarks.shape[1:] != (4,):
        raise InputError(
            f"landmarks must be rows of x, y, target_x, target_y, not of shape {landmarks.shape}."
        )
    if not np.isfinite(landmarks).all():
        raise InputError("landmarks must be finite. Leave out those that are unknown.")
    return landmarks


def _read_mask(file: PathLike, shape: tuple[int, ...]) -> np.ndarray:
    colours = np.atleast_3d(read_raster(file).values)
    check_same_size(file, colours.shape, "its picture", shape)
    mask = colours.any(axis=2)
    if mask.any() and np.ptp(colours[mask], axis=0).any():
        raise InputError(f"{file}: must be black, with the marked pixels in one other colour.")
    return np.asarray(mask)
