"""The matching benchmarks: trees built like the whole downloads, then the real files."""

import pickle
import shutil

import cv2
import numpy as np
import pytest
from scipy.io import loadmat, savemat

from segbench import InputError, open_dataset
from segbench.formats.flow import write_flow
from segbench.formats.images import write_image
from segbench.formats.masks import write_mask
from segbench.tasks.matching import TASK

PICTURE = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
FLOW = np.ones((20, 30, 2), np.float32)
BOX = np.pad(np.ones((6, 10), bool), ((7, 7), (10, 10)))


def spread(write, content, paths):
    """Write one file under many names."""
    first, *others = paths
    write(first, content)
    for path in others:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(first)


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def still(case):
    """The scores of no motion, from a pickled copy of the case."""
    sample = pickle.loads(pickle.dumps(case)).load()
    return TASK.score(sample, np.zeros((*sample.support[0].shape[:2], 2), np.float32))


def test_whole_sintel_and_its_maps(tmp_path):
    root = tmp_path / "MPI-Sintel-complete/training"
    frames = [f"scene_{n // 50}/frame_{n % 50 + 1:04}" for n in range(1041)]
    last = [f"scene_{scene}/frame_0051" for scene in range(20)] + ["scene_20/frame_0042"]
    spread(write_image, PICTURE, [root / f"final/{frame}.png" for frame in frames + last])
    spread(write_flow, FLOW, [root / f"flow/{frame}.flo" for frame in frames])
    spread(write_mask, BOX & (np.arange(30) < 15), [root / f"invalid/{frame}.png" for frame in frames])
    spread(write_mask, ~BOX, [root / f"occlusions/{frame}.png" for frame in frames])
    write_image(root.parent / "test/final/wall/frame_0001.png", PICTURE)

    whole = open_dataset("sintel:render=final", path=tmp_path)
    assert (whole.benchmark.subset, whole.benchmark.average) == ("", "pooled")
    assert {row.method: row.scores for row in whole.benchmark.published}["RAFT"] == {"epe": 2.71}
    scores = still(whole.cases[0])
    assert [scores[f"points{part}"] for part in ("", "_matched", "_unmatched")] == [570, 30, 540]
    # The occlusions are white all round the border.
    visible = open_dataset("sintel:render=final,occluded=false,step=50", path=tmp_path)
    assert visible.benchmark.subset == "21 of 1,041 pairs, without the occluded pixels"
    assert still(visible.cases[0])["points"] == 30
    with pytest.raises(InputError, match=r"clean/scene_0/frame_0001\.png: no such file"):
        open_dataset("sintel", path=tmp_path)


@pytest.mark.parametrize(("year", "frames", "count"), [(2015, "image_2", 200), (2012, "colored_0", 194)])
def test_whole_kitti(tmp_path, year, frames, count):
    root = tmp_path / "data/training"
    names = [f"{number:06}_10.png" for number in range(count)]
    for part in (root, root.with_name("testing")):
        later = [name.replace("_10", "_11") for name in names]
        spread(write_image, PICTURE, [part / frames / name for name in names + later])
    flow = np.where(BOX[..., None], FLOW * 5, FLOW)
    spread(write_flow, flow, [root / "flow_occ" / name for name in names])
    spread(write_flow, np.where(BOX[..., None], np.nan, FLOW), [root / "flow_noc" / name for name in names])
    if year == 2015:
        spread(
            write_image, np.roll(BOX, 5, axis=1) * np.uint8(3), [root / "obj_map" / name for name in names]
        )

    kitti = open_dataset("kitti", path=tmp_path)
    assert (kitti.benchmark.metrics[0], kitti.benchmark.average, kitti.benchmark.subset) == (
        "fl",
        "pooled",
        "",
    )
    assert str(year) in kitti.note and ("kitti2012" in kitti.name) == (year == 2012)
    scores = still(kitti.cases[-1])
    assert (scores["fl"], scores["points_unmatched"], scores.get("fl_fg", 0.5)) == (0.1, 60, 0.5)
    assert ("fl_fg" in scores) == (year == 2015)
    with pytest.raises(InputError, match=f"holds KITTI {year}, not"):
        open_dataset("kitti", path=tmp_path, year=2012 + 2015 - year)
    assert still(open_dataset("kitti:occluded=false", path=tmp_path).cases[0])["fl"] == 0
    shutil.rmtree(root / "flow_occ")
    assert open_dataset("kitti", path=tmp_path).benchmark.subset == "without the occluded pixels"


@pytest.mark.parametrize(
    ("frames", "flows"), [("", ""), ("all/", "all/"), ("other-gray-twoframes/", "other-gt-flow/")]
)
def test_grey_middlebury_however_it_was_unpacked(tmp_path, frames, flows):
    for frame in (10, 11):
        for scene in ("Venus", "Beanbags"):
            write_image(tmp_path / f"{frames}other-data-gray/{scene}/frame{frame}.png", PICTURE[..., 0])
    write_flow(tmp_path / f"{flows}other-gt-flow/Venus/flow10.flo", FLOW)
    middlebury = open_dataset("middlebury", path=tmp_path)
    assert middlebury.benchmark.subset == "1 of 8 pairs"
    np.testing.assert_array_equal(middlebury.cases[0].load().truth, FLOW)


def test_whole_tss_goes_both_ways_with_the_targets_threshold(tmp_path):
    counts = {"FG3DCar": 195, "JODS": 81, "PASCAL": 124}
    pairs = [tmp_path / f"TSS_CVPR2016/{name}/{n}" for name, count in counts.items() for n in range(count)]
    wide = np.tile(PICTURE[..., 0], 2)
    for name, write, content in [
        ("image1.png", write_image, PICTURE),
        ("image2.png", write_image, wide),
        ("flow1.flo", write_flow, np.where(BOX[..., None], FLOW * 2, np.nan)),
        ("flow2.flo", write_flow, np.tile(FLOW * -2, (1, 2, 1))),
        ("flip_gt.txt", write_text, "1"),
    ]:
        spread(write, content, [pair / name for pair in pairs])
    tss = open_dataset("tss", path=tmp_path)
    assert (len(tss.cases), tss.benchmark.subset, tss.benchmark.average) == (800, "", "group")
    assert [(case.name, still(case)["pck_image"]) for case in tss.cases[:2]] == [("0_1to2", 1), ("0_2to1", 0)]
    assert tss.cases[1].load().attributes == {"flipped": 1}
    jods = open_dataset("tss", path=tmp_path / "TSS_CVPR2016/JODS")
    assert jods.benchmark.subset == "81 of 400 pairs, 1 of 3 collections"


def test_whole_hpatches_by_both_protocols(tmp_path):
    names = [f"i_{n}" for n in range(57)] + [f"v_{n}" for n in range(59)]
    folders = [tmp_path / "hpatches-sequences-release" / name for name in names]
    spread(write_image, PICTURE, [folder / "1.ppm" for folder in folders])
    doubled = PICTURE.repeat(2, 0).repeat(2, 1)
    spread(write_image, doubled, [folder / f"{view}.ppm" for folder in folders for view in range(2, 7)])
    matrix = "-2 0 -6\n0 -2 0\n0 0 -1\n"
    spread(write_text, matrix, [folder / f"H_1_{view}" for folder in folders for view in range(2, 7)])

    forward, dense = (
        open_dataset("hpatches", path=tmp_path, protocol=name) for name in ("forward", "dgc-net")
    )
    assert [(len(item.cases), item.benchmark.subset) for item in (forward, dense)] == [(580, ""), (295, "")]
    assert dense.benchmark.published and not forward.benchmark.published
    first, second = (case.load() for case in forward.cases[:2])
    assert first.support[0] is second.support[0] and first.attributes == {"family": "illumination", "view": 2}
    assert first.truth[4, 10].tolist() == [16, 4] and np.isfinite(first.truth[0, :, 0]).sum() == 27
    back = dense.cases[0].load()
    assert back.query.shape == doubled.shape and back.truth[9, 20].tolist() == [-6, 0]
    assert still(dense.cases[0])["points"] == 40 * 54


def test_pf_willow_counts_from_one_and_refuses_a_second_copy(tmp_path):
    points = np.array([np.arange(1, 11), np.full(10, 3)], float)
    folder = tmp_path / "PF-dataset/car(G)"
    for number in range(3):
        write_image(folder / f"{number}.png", PICTURE)
        savemat(folder / f"{number}.mat", {"pts_coord": points + number})
    willow = open_dataset("pf-willow", path=tmp_path)
    assert willow.benchmark.subset == "6 of 900 pairs" and willow.cases[1].name == "0--2"
    assert willow.cases[1].load().annotations["landmarks"][0].tolist() == [0, 2, 2, 4]
    shutil.copytree(folder, tmp_path / "copy/car(G)")
    with pytest.raises(InputError, match="holds 2 copies"):
        open_dataset("pf-willow", path=tmp_path)
    (folder / "1.mat").unlink()
    with pytest.raises(InputError, match=r"1\.png: each photo"):
        open_dataset("pf-willow", path=folder)


def test_weizmann_centres_each_figure(tmp_path):
    walk = np.dstack([np.roll(BOX, frame, axis=1) for frame in range(9)]).astype(np.uint8)
    clips = {"ann_walk2": walk, "ann_wave2": walk}
    savemat(tmp_path / "classification_masks.mat", {"aligned_masks": {}, "original_masks": clips})
    weizmann = open_dataset("weizmann:step=2", path=tmp_path)
    assert [case.name for case in weizmann.cases] == ["4to6", "4to8"] * 2
    assert [case.load().attributes["family"] for case in weizmann.cases[1:3]] == ["walk", "wave2"]
    assert weizmann.benchmark.subset == "2 of 93 clips, 4 of 372 pairs"
    assert still(weizmann.cases[1])[weizmann.benchmark.metrics[0]] == 1


@pytest.mark.parametrize(
    "spec",
    ["middlebury", "sintel", "kitti", "kitti2012", "hpatches", "hpatches:protocol=dgc-net", "tss"],
)
def test_real_flow_leads_from_the_reference_to_the_target(data, spec):
    dataset = open_dataset(spec)
    assert bool(dataset.benchmark.subset) == (spec != "middlebury")
    sample = dataset.cases[0].load()
    known = ~np.isnan(sample.truth[..., 0])
    grid = np.dstack(np.indices(known.shape, np.float32)[::-1])

    def residual(flow):
        pulled = cv2.remap(sample.query, grid + np.nan_to_num(flow), None, cv2.INTER_LINEAR)
        return 1 - np.corrcoef(pulled[known].ravel(), sample.support[0][known].ravel())[0, 1]

    assert residual(sample.truth) < 0.8 * min(residual(-sample.truth), residual(sample.truth[..., ::-1]))


def test_real_pf_willow_scores_by_its_authors_rule(data):
    willow = open_dataset("pf-willow")
    assert (len(willow.cases), willow.benchmark.subset) == (900, "")
    for case in willow.cases[::41]:
        sample = case.load()
        flow = np.random.default_rng(0).normal(0, 20, (*sample.support[0].shape[:2], 2))
        start, goal = (
            loadmat(data / f"pf-willow/{case.group}/{name}.mat")["pts_coord"]
            for name in case.name.split("--")
        )
        x, y = np.floor(start + 0.5).astype(int) - 1
        shares = np.hypot(*(start + flow[y, x].T - goal)) / np.ptp(goal, axis=1).max()
        assert TASK.score(sample, flow)["pck_box"] == np.mean(shares < 0.1)


def test_real_weizmann_is_whole(data):
    weizmann = open_dataset("weizmann")
    assert not weizmann.benchmark.subset
    assert len({case.load().attributes["family"] for case in weizmann.cases}) == 10
