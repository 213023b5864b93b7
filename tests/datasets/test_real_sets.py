"""Oxford and MPEG-7: small copies of the full downloads, then the real files."""

import shutil

import numpy as np
import pytest

from segbench import open_dataset
from segbench.formats.images import write_image
from segbench.formats.masks import write_mask

PICTURE = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
BOX = np.pad(np.ones((6, 10), bool), ((7, 7), (10, 10)))


def names(dataset):
    return [f"{case.group}/{case.name}" for case in dataset.cases]


def test_oxford_maps_the_region_forwards(tmp_path):
    write_image(tmp_path / "bark/img1.ppm", PICTURE)
    write_image(tmp_path / "bark/img2.pgm", PICTURE[..., 0])
    np.savetxt(tmp_path / "bark/H1to2p", -2 * np.array([[1, 0, 5], [0, 1, -2], [0, 0, 1]]))
    sample = open_dataset("oxford", path=tmp_path).cases[0].load()
    assert sample.query.shape == (20, 30, 3) and sample.truth.any()
    np.testing.assert_array_equal(sample.truth, np.roll(sample.support[1], (-2, 5), axis=(0, 1)))


def test_mpeg7_traps(tmp_path):
    for name, shape in {"rat-01": BOX, "rat-09": ~BOX, "Rat-10": BOX.T, "confusions": BOX}.items():
        write_mask(tmp_path / f"original/{name}.gif", shape)
    dataset = open_dataset("mpeg7", path=tmp_path)
    assert names(dataset) == ["rat/rat-09", "rat/Rat-10"]
    sample = dataset.cases[0].load()
    assert sample.truth is None and sample.query.shape == (80, 80) and sample.query.sum() == 64 * 38
    np.testing.assert_array_equal(sample.query, sample.support[0])


@pytest.mark.parametrize("spec", ["davis", "davis:year=2017", "oxford"])
def test_real_segmentation_sets(data, spec):
    dataset = open_dataset(spec)
    assert dataset.benchmark.subset and dataset.benchmark.tuned_on.startswith("all")
    for case in dataset.cases:
        sample = case.load()
        assert sample.truth.shape == sample.query.shape[:2] and 0 < sample.truth.mean() < 0.5


def test_every_shape_of_the_mpeg7_archive_is_read(data, tmp_path):
    shutil.unpack_archive(data / "mpeg7/MPEG7dataset.zip", tmp_path)
    cases = open_dataset("mpeg7", path=tmp_path, targets=19).cases
    assert len(cases) == 70 * 19
    for case in cases:
        sample = case.load()
        assert all(0.005 < shape.mean() < 0.65 for shape in (sample.support[0], sample.query)), case.name
