"""DAVIS video frames: the first frame of a clip is the template for the later ones."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal

import numpy as np

from segbench.datasets.base import Dataset, dataset, locate
from segbench.errors import InputError, unknown
from segbench.formats.files import read_text
from segbench.formats.folders import files_in, folders_in, root_with
from segbench.formats.images import IMAGE_SUFFIXES, read_raster
from segbench.ranges import check_whole
from segbench.tasks.base import Case, Sample, Support
from segbench.tasks.segmentation.layout import read_masked

#: The built-in methods were tuned on frames of these clips: five of 2016, two of 2017.
TUNING_CLIPS = ("blackswan", "camel", "car-roundabout", "car-shadow", "dance-twirl", "bear", "tennis")
_VOID = 255


@dataset("segmentation")
def davis(
    *,
    path: str = "",
    year: Literal[2016, 2017] = 2016,
    split: Literal["all", "train", "val", "dev", "unseen"] = "all",
    clips: str = "",
    step: int = 1,
    resolution: str = "480p",
) -> Dataset:
    """DAVIS video frames: find each object of a clip's first frame in its later frames.

    path : the folder that holds JPEGImages and Annotations.
    year : which folder to look for without a path, and which lists "train" and "val" mean.
    split : "train" and "val" are DAVIS's lists. "dev" is the clips on which the built-in methods were
        tuned, and "unseen" all the others.
    clips : only these, as in camel/blackswan.
    step : take every step-th annotated frame.
    resolution : the subfolder to read, such as 1080p.
    """
    check_whole("step", step, 1)
    root = root_with(locate("davis", path, f"davis{year}", "davis", "DAVIS"), "Annotations")
    found = {folder.name: folder for folder in folders_in(root / "Annotations" / resolution)}
    for clip in filter(None, clips.split("/")):
        if clip not in found:
            raise unknown("clip of davis", clip, found)
    chosen = _in_split(list(dict.fromkeys(clips.split("/"))) if clips else list(found), root, year, split)
    cases, unannotated = [], 0
    for clip in chosen:
        frames = {
            file.stem: file for file in files_in(root / "JPEGImages" / resolution / clip, IMAGE_SUFFIXES)
        }
        masks = files_in(found[clip], {".png"})
        if absent := [mask for mask in masks if mask.stem not in frames]:
            raise InputError(f"{absent[0]}: has no frame in {root / 'JPEGImages' / resolution / clip}.")
        unannotated += len(frames) - len(masks)
        if pairs := [(frames[mask.stem], mask) for mask in masks[::step]]:
            cases += _clip_cases(clip, pairs)
    if not cases:
        raise InputError(f"davis: {root} has no clip with two annotated frames in the split {split!r}.")
    notes = []
    if tuned := [clip for clip in chosen if clip in TUNING_CLIPS]:
        notes.append(f"Dev scores: the built-in methods were tuned on {', '.join(tuned)}.")
    if unannotated:
        notes.append(f"{unannotated} frames have no annotation and are left out.")
    return Dataset("segmentation", cases, note=" ".join(notes))


def _in_split(clips: list[str], root: Path, year: int, split: str) -> list[str]:
    if split in ("train", "val"):
        # The 2016 download lists frames, as /JPEGImages/480p/CLIP/FRAME.jpg; the 2017 one lists clips.
        lists = root / "ImageSets" / (str(year) if (root / "ImageSets" / str(year)).is_dir() else "480p")
        listed = set(read_text(lists / f"{split}.txt").replace("/", " ").split())
        return [clip for clip in clips if clip in listed]
    return [clip for clip in clips if split == "all" or (clip in TUNING_CLIPS) == (split == "dev")]


def _clip_cases(clip: str, frames: list[tuple[Path, Path]]) -> list[Case]:
    """A group for each object of the first frame. Only the palette masks of 2017 number their objects."""
    first = read_raster(frames[0][1])
    objects: list[int | None] = [None]
    if first.indices is not None:
        objects = [index for index in np.unique(first.indices).tolist() if index not in (0, _VOID)]
    cases = []
    for number in objects:
        read = partial(read_masked, object=number, void=_VOID if number else "none", polarity="light")
        group = clip if len(objects) == 1 else f"{clip}-{number}"
        cases += [Case(group, frame[1].stem, partial(_load, read, frames[0], frame)) for frame in frames[1:]]
    return cases


@lru_cache(maxsize=4)
def _template(read: Callable[..., tuple], frame: tuple[Path, Path]) -> Support:
    return read(*frame)[:2]


def _load(read: Callable[..., tuple], first: tuple[Path, Path], frame: tuple[Path, Path]) -> Sample:
    number = frame[1].stem
    image, truth, valid = read(*frame)
    attributes = {"frame": int(number)} if number.isdecimal() else {}
    return Sample(_template(read, first), image, truth, valid, attributes)
