"""PerSeg (Zhang et al., ICLR 2024): one object in several photos."""

from segbench.datasets.base import Dataset, dataset, locate
from segbench.datasets.benchmark import Benchmark, Published
from segbench.datasets.masked_photos import MaskedPhoto, PairLoader, by_stem, paired_by_name
from segbench.datasets.subsets import shortfall
from segbench.errors import InputError
from segbench.formats.folders import files_in, folders_in, root_with
from segbench.formats.images import IMAGE_SUFFIXES
from segbench.formats.masks import MaskReading
from segbench.tasks.base import Case, Support

_READING = MaskReading(object="all")
_PUBLISHED = tuple(
    Published(method, {"jaccard": score}, "The README of github.com/Zch0414/p2sam")
    for method, score in {
        "P²SAM, SAM-H": 0.957,
        "PerSAM-F, SAM-H": 0.953,
        "P²SAM, SAM-B": 0.900,
        "PerSAM, SAM-H": 0.893,
        "PerSAM-F, SAM-B": 0.872,
        "PerSAM, SAM-B": 0.640,
    }.items()
)


@dataset("segmentation")
def perseg(*, path: str = "") -> Dataset:
    """PerSeg: find a pet or a belonging, shown in one photo, in other scenes and poses.

    path : the folder that holds Images and Annotations.
    """
    root = root_with(locate("perseg", path), "Images")
    loader, cases = PairLoader(_read), []
    for folder in folders_in(root / "Images"):
        pictures = by_stem(files_in(folder, IMAGE_SUFFIXES))
        if "00" not in pictures:
            raise InputError(f"{folder}: has no photo 00, which is the example.")
        example, *others = sorted(
            paired_by_name(pictures, by_stem(files_in(root / "Annotations" / folder.name, {".png"}))),
            key=lambda photo: photo.picture != pictures["00"],
        )
        cases += [
            Case(folder.name, photo.picture.stem, loader(example, photo), reading=_READING)
            for photo in others
        ]
    if not cases:
        raise InputError(f"{root}: holds no object with two photos, as Images/cat/00.jpg and 01.jpg.")
    subset = shortfall(objects=(len({case.group for case in cases}), 40))
    benchmark = Benchmark(("jaccard",), "pooled-by-group", subset, published=_PUBLISHED)
    return Dataset("segmentation", cases, reading=str(_READING), benchmark=benchmark)


def _read(photo: MaskedPhoto) -> Support:
    return photo.read(_READING)
