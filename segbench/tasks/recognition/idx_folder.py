"""Recognition in IDX files, named as MNIST's are."""

import re
from pathlib import Path

import numpy as np

from segbench.errors import InputError
from segbench.formats.files import size_text
from segbench.formats.folders import entries
from segbench.formats.idx import read_idx
from segbench.tasks import arrays
from segbench.tasks.recognition.labelled import Labelled

_NAME = re.compile(
    r"(?i)(?P<set>.*?)(?P<part>train|t10k|test)[-_.](?P<kind>images|labels)[-_.]idx[0-9][-_.][a-z]+(\.gz)?"
)
#: For "train" and "test", the file of images and the file of labels.
IdxFiles = dict[str, tuple[Path, Path]]


def holds_idx(folder: Path) -> bool:
    """Whether any file is named as one of a set of IDX files."""
    return bool(_named_files(folder))


def idx_files(folder: Path, parts: tuple[str, ...] = ("train", "test")) -> IdxFiles:
    """The files of a folder's one set. Of a file and its gzipped twin, the latter is taken."""
    named = _named_files(folder)
    if len(sets := sorted({match["set"].strip("-_.") or "(no prefix)" for match in named})) > 1:
        raise InputError(f"{folder}: holds several sets ({', '.join(sets)}). Give each a folder of its own.")
    found = {
        (match["part"].lower().replace("t10k", "test"), match["kind"].lower()): file
        for match, file in named.items()
    }
    absent = [
        f"{part.replace('test', 't10k')}-{kind}-idx{axes}-ubyte"
        for part in parts
        for kind, axes in (("images", 3), ("labels", 1))
        if (part, kind) not in found
    ]
    if absent:
        raise InputError(f"{folder}: has no {' and no '.join(absent)}, with or without .gz.")
    return {part: (found[part, "images"], found[part, "labels"]) for part in parts}


def read_idx_sets(files: IdxFiles) -> list[Labelled]:
    """The training set and, if it is listed, the test set."""
    sets = [_read_labelled(*pair) for pair in files.values()]
    (train_images, train_labels), (images, labels) = sets[0], sets[-1]
    if images.shape[1:] != train_images.shape[1:]:
        raise InputError(
            f"{files['test'][0]}: its images are {size_text(images.shape[1:])}, but the training images are "
            f"{size_text(train_images.shape[1:])}."
        )
    if len(strays := np.setdiff1d(labels, train_labels)):
        raise InputError(f"{files['test'][1]}: no training image has the label {strays[0]}.")
    return sets


def _named_files(folder: Path) -> dict[re.Match[str], Path]:
    # torchvision keeps its downloads in a subfolder called raw.
    files = entries(folder) + (entries(folder / "raw") if (folder / "raw").is_dir() else [])
    return {match: file for file in files if (match := _NAME.fullmatch(file.name)) and file.is_file()}


def _read_labelled(images_file: Path, labels_file: Path) -> Labelled:
    images, labels = read_idx(images_file), read_idx(labels_file)
    if images.ndim != 3:
        raise InputError(f"{images_file}: holds an array of shape {images.shape}, not grey images (N, H, W).")
    if labels.shape != images.shape[:1] or labels.dtype.kind == "f":
        raise InputError(
            f"{labels_file}: holds {labels.dtype} of shape {labels.shape}, not a whole number for each "
            f"of the {len(images)} images in {images_file.name}."
        )
    scaled = arrays.intensities(images, str(images_file))
    if images_file.name.lower().startswith("emnist"):  # which stores its images by columns
        scaled = np.ascontiguousarray(scaled.swapaxes(1, 2))
    return scaled, labels.astype(np.int64)
