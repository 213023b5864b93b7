"""IDX files: any folder of them, and the three named sets."""

import gzip
import struct

import numpy as np
import pytest

from segbench import InputError, open_dataset
from segbench.formats.idx import read_idx
from segbench.methods.recognition.nearest import euclidean
from segbench.tasks import get_task

IMAGES = np.random.default_rng(0).integers(0, 256, (12, 4, 5), np.uint8)
LABELS = np.arange(12, dtype=np.uint8) % 3
CODES = {"u1": 8, "i1": 9, "i2": 11, "i4": 12, "f4": 13, "f8": 14}


def idx(array):
    kind = array.dtype.str[1:]
    return (
        struct.pack(f">HBB{array.ndim}I", 0, CODES[kind], array.ndim, *array.shape)
        + array.astype(f">{kind}").tobytes()
    )


def build(folder, pattern="{part}-{kind}-idx{axes}-ubyte", test="t10k", pack=bytes):
    for part, rows in (("train", np.s_[:9]), (test, np.s_[9:])):
        for kind, array in (("images", IMAGES[rows]), ("labels", LABELS[rows])):
            file = folder / pattern.format(part=part, kind=kind, axes=array.ndim)
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(pack(idx(array)))
    return folder


def queries(dataset):
    return np.array([case.load().query for case in sorted(dataset.cases, key=lambda case: case.name)])


@pytest.mark.parametrize("kind", CODES)
def test_every_type_comes_back(tmp_path, kind):
    random = np.random.default_rng(CODES[kind])
    array = random.uniform(0, 100, random.integers(1, 5, random.integers(1, 5))).astype(kind)
    (tmp_path / "a").write_bytes(idx(array))
    np.testing.assert_array_equal(read_idx(tmp_path / "a"), array, strict=True)


@pytest.mark.parametrize(
    "saved",
    [
        {},
        {"pattern": "{part}-{kind}-idx{axes}-ubyte.gz", "pack": gzip.compress},
        {"pattern": "{part}-{kind}-idx{axes}-ubyte.gz"},
        {"pattern": "raw/{part}-{kind}.idx{axes}-ubyte", "pack": gzip.compress},
        {"pattern": "Mine_{part}_{kind}_IDX{axes}_ubyte", "test": "test"},
    ],
)
def test_a_folder_as_people_have_it(tmp_path, saved):
    dataset = open_dataset(build(tmp_path, **saved))
    assert dataset.task == "recognition" and sorted(case.group for case in dataset.cases) == ["0", "1", "2"]
    np.testing.assert_allclose(queries(dataset), IMAGES[9:] / 255, atol=1e-7)
    assert dataset.cases[0].load().support[1].tolist() == LABELS[:9].tolist()


def test_options_and_emnist(tmp_path):
    build(tmp_path, "emnist-digits-{part}-{kind}-idx{axes}-ubyte", "test")
    np.testing.assert_allclose(
        queries(open_dataset(tmp_path, polarity="dark")), 1 - IMAGES[9:].swapaxes(1, 2) / 255, atol=1e-6
    )
    assert {case.load().exclude for case in open_dataset(tmp_path, leave_one_out=True).cases} == set(range(9))
    with pytest.raises(InputError, match="several sets"):
        open_dataset(build(tmp_path))


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ("images-idx3", idx(IMAGES[9:])[:-1], "cut short"),
        ("images-idx3", idx(IMAGES[9:]) + b"\0", "holds more"),
        ("images-idx3", idx(IMAGES[9:])[:6], "cannot be read"),
        ("images-idx3", gzip.compress(idx(IMAGES[9:]))[:-9], "cannot be read"),
        ("images-idx3", b"<html>", "not an IDX file"),
        ("images-idx3", struct.pack(">4I", 2051, 2**31, 28, 28), "claims"),
        ("images-idx3", idx(IMAGES[9:, :3]), "training images are 5 x 4"),
        ("images-idx3", idx(LABELS[9:]), "not grey images"),
        ("labels-idx1", idx(LABELS), "each of the 3 images"),
        ("labels-idx1", idx(LABELS[9:] + 1), "has the label 3"),
        ("labels-idx1", None, "has no t10k-labels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_named(tmp_path, kind, content, cause):
    file = build(tmp_path) / f"t10k-{kind}-ubyte"
    file.write_bytes(content) if content else file.unlink()
    with pytest.raises(InputError, match=cause):
        open_dataset(tmp_path)


@pytest.mark.parametrize("name", ["mnist", "fashion-mnist", "kmnist"])
def test_a_sample_is_a_subset(tmp_path, name):
    subset = open_dataset(name, path=build(tmp_path)).benchmark.subset
    assert subset == "9 of 60,000 training images, 3 of 10,000 test images"


def test_mnist_is_known_under_any_name_and_packing(data, tmp_path):
    for file in (data / "mnist").iterdir():
        (tmp_path / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
    dataset = open_dataset("kmnist:split=dev", path=tmp_path)
    assert dataset.name.startswith("mnist:") and "not of kmnist" in dataset.note and dataset.benchmark.subset


def test_the_nearest_neighbour_makes_the_published_errors_on_mnist(data):
    dataset = open_dataset("mnist")
    assert not dataset.benchmark.subset and dataset.benchmark.published
    samples = [case.load() for case in dataset.cases]
    returned = euclidean(*samples[0].support)(np.array([sample.query for sample in samples]))
    answers = get_task("recognition").unpack(returned, 10000)
    assert sum(label != sample.truth for (label, _), sample in zip(answers, samples, strict=True)) == 309
