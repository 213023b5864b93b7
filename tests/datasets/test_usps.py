import bz2
import gzip

import h5py
import numpy as np
import pytest
from scipy.io import savemat
from scipy.ndimage import gaussian_filter

from segbench import InputError, open_dataset
from segbench.datasets.usps import identify
from segbench.datasets.usps_files import read_usps

PIXELS = np.random.default_rng(0).integers(-1000, 1001, (30, 256)) / 1000
LABELS = np.arange(30) % 10
HALVES = slice(20), slice(20, 30)


def write_esl(folder):
    for name, half, opener in zip(("zip.train.gz", "zip.test"), HALVES, (gzip.open, open), strict=True):
        with opener(folder / name, "wt") as file:
            np.savetxt(file, np.c_[LABELS[half], PIXELS[half]], "%.4f", newline=" \n")


def write_libsvm(folder):
    for name, half, opener in zip(("usps.bz2", "usps.t"), HALVES, (bz2.open, open), strict=True):
        with opener(folder / name, "wt") as file:
            for label, row in zip(LABELS[half], PIXELS[half], strict=True):
                print(label + 1, *(f"{i + 1}:{value}" for i, value in enumerate(row) if value), file=file)


def write_h5(folder):
    with h5py.File(folder / "usps.h5", "w") as file:
        for part, half in zip(("train", "test"), HALVES, strict=True):
            file[f"{part}/data"], file[f"{part}/target"] = np.float32((PIXELS[half] + 1) / 2), LABELS[half]


def write_gpml(folder):
    arrays = {}
    for part, half in zip(("train", "test"), HALVES, strict=True):
        arrays |= {f"{part}_patterns": PIXELS[half].T, f"{part}_labels": 2 * np.eye(10)[:, LABELS[half]] - 1}
    savemat(folder / "usps_resampled.mat", arrays)


def errors(dataset):
    samples = [case.load() for case in dataset.cases]
    images, labels = samples[0].support
    train, test = images.reshape(-1, 256), np.array([sample.query.ravel() for sample in samples])
    nearest = ((train**2).sum(axis=1) - 2 * test @ train.T).argmin(axis=1)
    return int((labels[nearest] != [sample.truth for sample in samples]).sum())


@pytest.mark.parametrize("write", [write_esl, write_libsvm, write_h5, write_gpml])
def test_every_form_gives_the_same_digits(tmp_path, write):
    write(tmp_path)
    for place in (tmp_path, next(tmp_path.iterdir())):
        for (images, labels), half in zip(read_usps(place), HALVES, strict=True):
            np.testing.assert_array_equal(images, np.float32((PIXELS[half] + 1) / 2).reshape(-1, 16, 16))
            np.testing.assert_array_equal(labels, LABELS[half])
    dataset = open_dataset("usps", path=tmp_path)
    assert dataset.name.startswith("usps-variant") and not dataset.paper and "20/10" in dataset.note


def test_mat_labels_from_one_to_ten(tmp_path):
    digits = np.arange(9298) % 10
    savemat(tmp_path / "USPS.mat", {"fea": np.tile(PIXELS[0], (9298, 1)), "gnd": digits[:, None] + 1})
    train, test = read_usps(tmp_path)
    np.testing.assert_array_equal(train[1], digits[:7291])
    assert len(test[1]) == 2007


def test_a_copy_with_an_overwritten_digit_is_refused(tmp_path):
    stored = np.random.default_rng(0).integers(0, 256, (256, 5, 10), np.uint8)
    stored[..., 5] = stored[..., 4]
    savemat(tmp_path / "usps_all.mat", {"data": stored})
    with pytest.raises(InputError, match="same images"):
        read_usps(tmp_path)


def test_missing_and_damaged_files(tmp_path):
    with pytest.raises(InputError, match="segbench fetch usps"):
        open_dataset("usps", path=tmp_path)
    write_esl(tmp_path)
    (tmp_path / "zip.test").unlink()
    with pytest.raises(InputError, match=r"but not zip\.test"):
        read_usps(tmp_path)
    (tmp_path / "zip.train.gz").write_bytes((tmp_path / "zip.train.gz").read_bytes()[:500])
    with pytest.raises(InputError, match=r"zip\.train\.gz: cannot be read"):
        read_usps(tmp_path)


@pytest.mark.parametrize("split", ["test", "dev", "loo"])
def test_splits_of_digits(split):
    cases = list(open_dataset("digits", split=split).cases)
    samples = [case.load() for case in cases]
    images, labels = samples[0].support
    assert (len(labels), len(cases)) == {"test": (1200, 597), "dev": (960, 240), "loo": (1200, 1200)}[split]
    assert len({case.name for case in cases}) == len(cases)
    training = {image.tobytes() for image in images}
    for case, sample in zip(cases, samples, strict=True):
        assert sample.support[0] is images and sample.truth.shape == () and str(sample.truth) == case.group
        if split == "loo":
            assert np.array_equal(images[sample.exclude], sample.query)
        else:
            assert sample.exclude is None and sample.query.tobytes() not in training
    steps = np.diff([sample.truth for sample in samples]) % 10
    assert np.bincount(steps).max() < 0.2 * len(steps), "a label must not follow from the one before"


@pytest.mark.parametrize(
    ("place", "name", "mistakes"),
    [("", "usps", 113), ("usps.h5", "usps", 113), ("smoothed-9298", "usps-blurred", 100)],
)
def test_real_forms(data, place, name, mistakes):
    dataset = open_dataset("usps", path=data / "usps" / place)
    assert (dataset.name.partition(":")[0], dataset.paper, len(dataset.cases)) == (name, name == "usps", 2007)
    assert errors(dataset) == mistakes


def test_only_the_canonical_test_split_is_the_papers(data):
    assert not open_dataset("usps:split=loo").paper
    train, test = read_usps(data / "usps")
    blurred = [(gaussian_filter(x, (0, 0.75, 0.75), mode="constant", radius=3), y) for x, y in (train, test)]
    assert identify(*blurred)[0] == "usps-blurred"
    test[0][5, 8, 8] += 0.01
    assert identify(train, test)[0] == "usps-variant"


def test_the_11000_images_are_upright_and_rightly_labelled(data):
    assert open_dataset("usps", path=data / "usps/roweis").name.startswith("usps-11000")
    means = [
        [images[labels == digit].mean(axis=0).ravel() for digit in range(10)]
        for images, labels in (read_usps(data / "usps")[0], read_usps(data / "usps/roweis")[0])
    ]
    assert (np.corrcoef(*means)[:10, 10:].argmax(axis=1) == range(10)).sum() >= 8
