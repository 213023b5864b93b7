"""MNIST and two sets that imitate its files, told apart by their content."""

import hashlib
from typing import Literal

import numpy as np

from segbench.datasets.base import Dataset, dataset, locate
from segbench.datasets.benchmark import Benchmark, Published
from segbench.datasets.sources import checksum, sources
from segbench.datasets.subsets import shortfall
from segbench.tasks.recognition.idx_folder import IdxFiles, idx_files, read_idx_sets
from segbench.tasks.recognition.labelled import SPLIT_NOTES, Labelled, split_cases

Split = Literal["test", "dev", "loo"]

# By `_digest`, which also knows unpacked and repacked files. KMNIST is known by its checksums only.
_CONTENT = {
    "mnist": "55c41ac0f5a8c45648c69c8349247c8db8573ea50fafdc37b5123844f825fae0",
    "fashion-mnist": "a64cc0dca83e19f43d6f56e7ab55c0e1841b583125883db27e3b8198b9b9c8ed",
}
_KEYSERS = "Keysers et al. (PAMI 2007), as listed on the MNIST page"
_PUBLISHED = {
    "mnist": (
        Published("P2DHMDM", {"error": 0.0052}, _KEYSERS),
        Published("IDM", {"error": 0.0054}, _KEYSERS),
        Published("Shape context", {"error": 0.0063}, "The table on the MNIST page"),
        Published("Euclidean nearest neighbour", {"error": 0.0309}, "The table on the MNIST page"),
    )
}


@dataset("recognition")
def mnist(*, path: str = "", split: Split = "test") -> Dataset:
    """The MNIST handwritten digits, 28 x 28: 60000 for training, 10000 for testing.

    path : the folder of the four IDX files.
    split : "test"; or for tuning, "dev" (the last fifth of the training images) or "loo" (leave one out).
    """
    return _open("mnist", path, split)


@dataset("recognition")
def fashion_mnist(*, path: str = "", split: Split = "test") -> Dataset:
    """Fashion-MNIST, ten kinds of clothing in 28 x 28: 60000 for training, 10000 for testing.

    path, split : as for ``mnist``.
    """
    return _open("fashion-mnist", path, split)


@dataset("recognition")
def kmnist(*, path: str = "", split: Split = "test") -> Dataset:
    """Kuzushiji-MNIST, ten cursive Japanese characters in 28 x 28: 60000 for training, 10000 for testing.

    path, split : as for ``mnist``.
    """
    return _open("kmnist", path, split)


def _open(asked: str, path: str, split: str) -> Dataset:
    files = idx_files(locate(asked, path))
    train, test = read_idx_sets(files)
    name = _identify(files, train, test)
    note, subset = "", ""
    if name is None:
        counts = {"training images": (len(train[1]), 60000), "test images": (len(test[1]), 10000)}
        subset = shortfall(**counts) or ("not the published images" if asked in _CONTENT else "")
        note = "" if subset else "The files are not the gzipped originals, so their content is not verified."
    elif name != asked:
        note = f"These are the files of {name}, not of {asked}."
    name = name or asked
    if split != "test":
        subset = "training images, not the test set"
    return Dataset(
        "recognition",
        split_cases(train, test, split),
        note=f"{note} {SPLIT_NOTES[split]}".strip(),
        name=name,
        benchmark=Benchmark(subset=subset, published=_PUBLISHED.get(name, ())),
    )


def _identify(files: IdxFiles, train: Labelled, test: Labelled) -> str | None:
    """Which of the three sets this is, if any. They all have the same file names and sizes."""
    checksums = {checksum(file, "sha256") for pair in files.values() for file in pair}
    for name in ("mnist", "fashion-mnist", "kmnist"):
        if checksums == {remote.checksum for remote in sources()[name].files.values()}:
            return name
    digest = _digest(train, test)
    return next((name for name, known in _CONTENT.items() if known == digest), None)


def _digest(*sets: Labelled) -> str:
    digest = hashlib.sha256()
    for images, labels in sets:
        digest.update(np.ascontiguousarray(images, "<f4").data)
        digest.update(np.ascontiguousarray(labels, "<i8").data)
    return digest.hexdigest()
