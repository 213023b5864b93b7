"""The Weizmann action silhouettes (Blank et al., ICCV 2005), paired within their clips."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from segbench.datasets.attributes import Attributes
from segbench.datasets.base import Dataset, dataset, locate
from segbench.datasets.benchmark import Benchmark
from segbench.datasets.subsets import shortfall
from segbench.errors import InputError
from segbench.formats.files import reading
from segbench.formats.folders import files_in, nearest_folders
from segbench.ranges import check_whole
from segbench.tasks.base import Case, Sample
from segbench.tasks.matching import SILHOUETTE_METRICS, WITHOUT_TRUTH

#: Of the square that a figure is centred on. The tallest figure has 87 rows.
SIDE = 96


@dataset("matching")
def weizmann(*, path: str = "", targets: int = 4, step: int = 3) -> Dataset:
    """Real silhouettes of people in motion: a clip's middle frame against later ones. No true flow.

    path : classification_masks.mat or original_masks.mat, or its folder.
    targets : pairs per clip, at most.
    step : frames from one target to the next.
    """
    check_whole("targets", targets, 1)
    check_whole("step", step, 1)
    file = _masks_file(locate("weizmann", path, "weizmann", "weizmann-actions"))
    clips = _read_clips(file)
    cases = []
    for clip, masks in clips.items():
        middle = masks.shape[2] // 2
        reference = _centred(masks[..., middle], f"{file}: frame {middle} of {clip}").astype(np.float32)
        person, _, action = clip.partition("_")
        # wave1 and wave2 are two actions; run1 and run2 are two takes of one.
        family = re.sub(r"(?<!wave)[0-9]$", "", action)
        for frame in range(middle + step, masks.shape[2], step)[:targets]:
            target = _centred(masks[..., frame], f"{file}: frame {frame} of {clip}")
            attributes: Attributes = {"family": family, "person": person, "gap": frame - middle}
            cases.append(Case(clip, f"{middle}to{frame}", partial(_sample, reference, target, attributes)))
    if not cases:
        raise InputError(f"{file}: no clip goes on for {step} frames after its middle.")
    subset = shortfall(clips=(len({case.group for case in cases}), 93), pairs=(len(cases), 372))
    benchmark = Benchmark(SILHOUETTE_METRICS, "group", subset, tuned_on="some of the frames (arap only)")
    return Dataset("matching", cases, note=WITHOUT_TRUTH, benchmark=benchmark)


def _masks_file(place: Path) -> Path:
    if place.is_file():
        return place
    folders = nearest_folders(place, lambda folder: any(files_in(folder, {".mat"})))
    files = [file for folder in folders for file in files_in(folder, {".mat"})]
    named = [file for file in files if file.stem in ("classification_masks", "original_masks")]
    if not named and len(files) != 1:
        raise InputError(f"{place}: has no classification_masks.mat. Give the file as weizmann:path=FILE.")
    return (named or files)[0]


def _read_clips(file: Path) -> dict[str, np.ndarray]:
    """Each clip's masks, as (rows, columns, frames)."""
    from scipy.io import loadmat

    with reading(file, "a MATLAB file"):
        clips = loadmat(file, variable_names=["original_masks"], simplify_cells=True).get("original_masks")
    if not isinstance(clips, dict) or any(np.ndim(masks) != 3 for masks in clips.values()):
        raise InputError(f"{file}: must hold original_masks, a struct with a stack of masks for each clip.")
    return clips


def _centred(mask: np.ndarray, where: str) -> np.ndarray:
    """The figure's box in the middle of a square, as bool."""
    rows, columns = np.nonzero(mask)
    if not len(rows) or max(np.ptp(rows), np.ptp(columns)) >= SIDE:
        raise InputError(f"{where} holds no figure that fits {SIDE} x {SIDE} pixels.")
    square = np.zeros((SIDE, SIDE), bool)
    square[tuple(axis + (SIDE - 1 - axis.min() - axis.max()) // 2 for axis in (rows, columns))] = True
    return square


def _sample(reference: np.ndarray, target: np.ndarray, attributes: Attributes) -> Sample:
    return Sample((reference,), target.astype(np.float32), attributes=attributes)
