"""Oxford, MPEG-7 and the flow benchmarks: small copies of the full downloads, then the real files."""

import cv2
import numpy as np
import pytest

from segbench import InputError, open_dataset
from segbench.formats.flow import write_flow
from segbench.formats.images import write_image
from segbench.formats.masks import write_mask

PICTURE = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
FLOW = np.ones((20, 30, 2), np.float32)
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


def test_sintel_leaves_out_invalid_pixels_and_on_request_occluded_ones(tmp_path):
    for frame in (9, 10):
        write_image(tmp_path / f"training/final/cave/frame_{frame:04}.png", PICTURE)
        write_image(tmp_path / f"test/final/wall/frame_{frame:04}.png", PICTURE)
    write_flow(tmp_path / "training/flow/cave/frame_0009.flo", FLOW)
    write_mask(tmp_path / "training/invalid/cave/frame_0009.png", BOX)
    write_mask(tmp_path / "training/occlusions/cave/frame_0009.png", np.roll(BOX, 10, axis=1))
    for occluded, unknown in ((True, 60), (False, 120)):
        (case,) = open_dataset("sintel:render=final", path=tmp_path, occluded=occluded).cases
        assert np.isnan(case.load().truth[..., 0]).sum() == unknown
    with pytest.raises(InputError, match=r"clean/cave/frame_0009\.png: no such file"):
        open_dataset("sintel", path=tmp_path)


def test_kitti_2012_and_grey_middlebury(tmp_path):
    for frame in (10, 11):
        write_image(tmp_path / f"training/colored_0/000003_{frame}.png", PICTURE)
        for scene in ("Venus", "Beanbags"):
            write_image(tmp_path / f"other-data-gray/{scene}/frame{frame}.png", PICTURE[..., 0])
    write_flow(tmp_path / "training/flow_occ/000003_10.png", FLOW)
    write_flow(tmp_path / "other-gt-flow/Venus/flow10.flo", FLOW)
    for name in ("kitti", "middlebury"):
        (case,) = open_dataset(name, path=tmp_path).cases
        np.testing.assert_array_equal(case.load().truth, FLOW)


@pytest.mark.parametrize("name", ["middlebury", "sintel", "kitti"])
def test_real_flow_leads_from_the_reference_to_the_target(data, name):
    sample = open_dataset(name).cases[0].load()
    known = ~np.isnan(sample.truth[..., 0])
    grid = np.dstack(np.indices(known.shape, np.float32)[::-1])

    def residual(flow):
        pulled = cv2.remap(sample.query, grid + np.nan_to_num(flow), None, cv2.INTER_LINEAR)
        return np.median(np.abs(pulled - sample.support[0]).mean(axis=2)[known])

    assert residual(sample.truth) < 0.8 * min(residual(-sample.truth), residual(sample.truth[..., ::-1]))


@pytest.mark.parametrize("spec", ["davis", "davis:year=2017", "oxford"])
def test_real_segmentation_sets(data, spec):
    dataset = open_dataset(spec)
    assert dataset.benchmark.subset and dataset.benchmark.tuned_on.startswith("all")
    for case in dataset.cases:
        sample = case.load()
        assert sample.truth.shape == sample.query.shape[:2] and 0 < sample.truth.mean() < 0.5
