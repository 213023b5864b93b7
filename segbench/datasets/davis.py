"""DAVIS video frames: the first frame of a clip is the template for the later ones."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Literal

import numpy as np

from segbench.caching import Cached
from segbench.datasets.base import Dataset, dataset, locate
from segbench.datasets.benchmark import Benchmark, Published
from segbench.datasets.masked_photos import MaskedPhoto, by_stem
from segbench.datasets.subsets import portion, shortfall
from segbench.errors import InputError, unknown
from segbench.formats.files import check_same_size, read_text, read_toml
from segbench.formats.folders import files_in, folders_in, root_with
from segbench.formats.images import IMAGE_SUFFIXES, as_rgb, is_grey, read_image, read_raster
from segbench.formats.masks import MaskReading, settle_masks
from segbench.formats.masks.marks import Label
from segbench.ranges import check_whole
from segbench.tasks.base import Case, Sample, Support

#: The built-in methods were tuned on frames of these clips.
TUNING_CLIPS = ("blackswan", "camel", "car-roundabout", "car-shadow", "dance-twirl", "bear", "tennis")
_VOID = 255
_MERGED = MaskReading(object="all", void=Label("index", (_VOID,)))
# The files of 2017 hold the clips of 2016 too.
_FOLDERS = {
    2016: ("davis2016", "davis", "DAVIS", "davis2017", "davis345"),
    2017: ("davis2017", "davis", "DAVIS", "davis345"),
}
_XMEM = "github.com/hkchengrex/XMem, docs/RESULTS.md; it tracks from frame to frame"
_PUBLISHED_ON_VAL = {
    2016: (
        Published("XMem", {"j_and_f": 0.915, "jaccard": 0.904, "boundary_f": 0.927}, _XMEM),
        Published(
            "OSVOS",
            {"jaccard": 0.798},
            "github.com/davisvideochallenge/davis-matlab; it is fine-tuned on the first frame",
        ),
    ),
    2017: (Published("XMem", {"j_and_f": 0.862, "jaccard": 0.829, "boundary_f": 0.895}, _XMEM),),
}


@dataset("segmentation", version="2")
def davis(
    *,
    path: str = "",
    year: Literal[2016, 2017] = 2016,
    split: Literal["auto", "val", "train", "all", "dev", "unseen"] = "auto",
    clips: str = "",
    step: int = 1,
    resolution: str = "480p",
) -> Dataset:
    """DAVIS video frames: find each object of a clip's first frame in its later frames.

    path : the folder that holds JPEGImages and Annotations.
    year : 2016 has one object in each of 50 clips; 2017 tells objects apart, in 90 clips.
    split : "val" and "train" are DAVIS's. "dev" is the clips on which the built-in methods were tuned, and
        "unseen" all the others. "auto" is "val" in a download, which has ImageSets, and otherwise "all".
    clips : only these, as in camel/blackswan.
    step : take every step-th annotated frame.
    resolution : the subfolder to read, such as 1080p.
    """
    check_whole("step", step, 1)
    root = root_with(locate("davis", path, *_FOLDERS[year]), "Annotations")
    download = (root / "ImageSets").is_dir()
    if split == "auto":
        split = "val" if download and not clips else "all"
    chosen = _chosen_clips(root, resolution, year, split, clips)
    frames = {clip: _frames(root, resolution, clip) for clip in chosen}
    # In a selection such as davis345, the files' numbers run on from clip to clip.
    in_time = all(listed[0].mask.stem.strip("0") == "" for listed in frames.values())
    cases: list[Case] = []
    targets = {}
    load = partial(_load, Cached(_read, 4), year, in_time)
    for clip, (first, *later) in frames.items():
        if download or len(later) + 1 >= official_clips(2017).get(clip, 0):
            later = later[:-1]  # As the official toolkit does. A clip's sample need not end where it does.
        if later := later[step - 1 :: step]:
            targets[clip] = len(later)
            cases += _clip_cases(clip, first, later, year, load)
    if not cases:
        raise InputError(
            f"davis: {root} has no frame to score in the split {split!r} of {year}. "
            "A clip's first and last frames are not scored."
        )
    note = "" if in_time else "The files are a selection of frames, and a clip's first file is its template."
    objects = "a clip's labels merged" if year == 2016 else "an object for each label of the first frame"
    return Dataset(
        "segmentation",
        cases,
        note=note,
        reading=f"{objects}, void as background",
        benchmark=_benchmark(targets, year, resolution),
    )


@cache
def official_clips(year: int, split: str = "all") -> dict[str, int]:
    """The clips of a year's "train", "val" or "all", with their numbers of frames."""
    table = read_toml(Path(__file__).with_name("davis_clips.toml"))
    parts = [table[added] for added in table if int(added) <= year]
    lists = [part[name] for part in parts for name in part if split in (name, "all")]
    return {clip: length for listed in lists for clip, length in listed.items()}


def read_objects(mask: Path, year: int) -> np.ndarray:
    """A mask's object numbers, with void as 0. In 2016 every object is number 1."""
    raster = read_raster(mask)
    if raster.indices is not None and raster.palette is not None and not is_grey(raster.palette):
        labels = np.where(raster.indices == _VOID, 0, raster.indices)
        return labels if year == 2017 else np.minimum(labels, 1)
    if year == 2017:
        raise InputError(
            f"{mask}: has no palette of object numbers, as the masks of DAVIS 2017 have. "
            "Those of 2016 are read with year=2016."
        )
    shades = raster.values if raster.values.ndim == 2 else raster.values.max(axis=2)
    if ((shades != 0) & (shades != shades.max())).any():
        raise InputError(f"{mask}: is neither black and white nor a palette mask, as those of DAVIS are.")
    return (shades != 0).view(np.uint8)


def _chosen_clips(root: Path, resolution: str, year: int, split: str, clips: str) -> list[str]:
    found = [folder.name for folder in folders_in(root / "Annotations" / resolution)]
    found = [clip for clip in found if clip in official_clips(year) or clip not in official_clips(2017)]
    named = list(dict.fromkeys(filter(None, clips.split("/"))))
    for clip in named:
        if clip not in found:
            raise unknown(f"clip of DAVIS {year}", clip, found)
    if split in ("train", "val"):
        listed = _listed_clips(root, year, split)
        return [clip for clip in named or found if clip in listed]
    return [clip for clip in named or found if split == "all" or (clip in TUNING_CLIPS) == (split == "dev")]


def _listed_clips(root: Path, year: int, split: str) -> set[str]:
    # The 2017 download lists clips by year. The 2016 one lists frames, as /JPEGImages/480p/CLIP/FRAME.jpg.
    for folder in (str(year), "480p"):
        if (file := root / "ImageSets" / folder / f"{split}.txt").is_file():
            return set(read_text(file).replace("/", " ").split())
    return set(official_clips(year, split))


def _frames(root: Path, resolution: str, clip: str) -> list[MaskedPhoto]:
    """A clip's annotated frames."""
    pictures_in, masks_in = (root / kind / resolution / clip for kind in ("JPEGImages", "Annotations"))
    pictures = by_stem(files_in(pictures_in, IMAGE_SUFFIXES))
    masks = files_in(masks_in, {".png"})
    if not masks:
        raise InputError(f"{masks_in}: holds no PNG masks.")
    if absent := [mask for mask in masks if mask.stem not in pictures]:
        raise InputError(f"{absent[0]}: has no frame in {pictures_in}.")
    return [MaskedPhoto(pictures[mask.stem], mask) for mask in masks]


def _clip_cases(
    clip: str, first: MaskedPhoto, later: list[MaskedPhoto], year: int, load: Callable[..., Sample]
) -> list[Case]:
    """A group for each object of the first frame."""
    objects = [number for number in np.unique(read_objects(first.mask, year)).tolist() if number]
    if not objects:
        raise InputError(f"{first.mask}: shows no object, so there is nothing to look for.")
    cases = []
    for number in objects:
        group = clip if objects == [1] else f"{clip}-{number}"
        # Results have one file a frame, as the masks do, or one for each object.
        reading = settle_masks([[first.mask]], object=number) if year == 2017 else _MERGED
        cases += [
            Case(
                group,
                frame.mask.stem,
                partial(load, first, frame, number),
                filed_as=(clip, frame.mask.stem),
                reading=reading,
            )
            for frame in later
        ]
    return cases


def _benchmark(targets: dict[str, int], year: int, resolution: str) -> Benchmark:
    """``targets`` counts the scored frames of each clip."""
    part = next(
        (name for name in ("val", "train") if targets.keys() <= official_clips(year, name).keys()), "all"
    )
    whole = official_clips(year, part)
    missing = shortfall(
        clips=(len(targets), len(whole)), frames=(sum(targets.values()), sum(whole.values()) - 2 * len(whole))
    )
    if foreign := targets.keys() - whole.keys():
        subset = f"{len(foreign)} of its {len(targets)} clips are not those of DAVIS {year}"
    else:
        name = f"{year} {'train and val' if part == 'all' else part}"
        subset = f"{missing} of {name}" if missing else "" if part == "val" else f"{name}, not val"
    if resolution != "480p":
        subset = ", ".join(filter(None, [subset, f"at {resolution}, not 480p"]))
    return Benchmark(
        ("j_and_f", "jaccard", "boundary_f"),
        "group",
        subset,
        portion(len(targets.keys() & TUNING_CLIPS), len(targets), "clips"),
        _PUBLISHED_ON_VAL[year],
    )


def _read(frame: MaskedPhoto, year: int, number: int) -> Support:
    image, labels = as_rgb(read_image(frame.picture)), read_objects(frame.mask, year)
    check_same_size(frame.mask, labels.shape, frame.picture, image.shape)
    return image, labels == number


def _load(
    template: Callable[..., Support],
    year: int,
    in_time: bool,
    first: MaskedPhoto,
    frame: MaskedPhoto,
    number: int,
) -> Sample:
    name = frame.mask.stem
    image, truth = _read(frame, year, number)
    attributes = {"frame": int(name)} if in_time and name.isdecimal() else {}
    return Sample(template(first, year, number), image, truth, attributes=attributes)
