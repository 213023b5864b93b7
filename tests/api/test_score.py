import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import segbench
from segbench import InputError
from segbench.formats.flow import write_flow
from segbench.formats.images import write_image

BOX = np.pad(np.ones((6, 10), bool), ((7, 7), (10, 10)))
FLOW = np.tile([3.0, 4.0], (20, 30, 1))


@pytest.fixture
def score(tmp_path):
    return partial(segbench.score, name="theirs", out=tmp_path / "results", report=False, progress=False)


def test_masks_missing_invalid_and_stray(tmp_path, score):
    @segbench.dataset("segmentation")
    def boxes():
        return ({"template": BOX, "mask": BOX, "image": BOX, "truth": BOX, "group": "g"} for _ in range(4))

    write_image(tmp_path / "p/g/0.PNG", BOX.astype(np.uint8))
    write_image(tmp_path / "p/g/1.jpg", BOX)
    write_image(tmp_path / "p/g/2.png", BOX.T)
    write_image(tmp_path / "p/h/3.png", BOX)
    (tmp_path / "p/g/.DS_Store").write_text("?")
    results = score(boxes, tmp_path / "p")
    assert list(results.scores["status"]) == ["ok", "ok", "invalid", "missing"]
    assert list(results.scores["jaccard"]) == [1, 1, 0, 0] and results.strays == ["h/3.png"]
    assert "2.png: is 20 x 30" in results.failures["reason"].iloc[0]

    write_image(tmp_path / "p/g/0.PNG", ~BOX)
    assert score(boxes, tmp_path / "p").scores["jaccard"].iloc[0] == 0
    write_image(tmp_path / "p/g/0.bmp", BOX)
    with pytest.raises(InputError, match="same case"):
        score(boxes, tmp_path / "p")
    with pytest.raises(InputError, match="no prediction for any case"):
        score(boxes, tmp_path / "results")


def test_flow_needs_its_group_only_among_namesakes(tmp_path, score):
    @segbench.dataset("matching")
    def pairs():
        for group, case in ("ax", "bx", "by"):
            yield {"reference": BOX, "target": BOX, "truth": FLOW, "group": group, "case": case}

    for name in ("a/x.flo", "x.flo", "y.npy"):
        write_flow(tmp_path / "p" / name, FLOW)
    results = score(pairs, tmp_path / "p")
    assert list(results.scores["epe"]) == [0, 5, 0] and results.strays == ["x.flo"]


def test_labels_as_a_spreadsheet_leaves_them(tmp_path, score):
    @segbench.dataset("recognition")
    def figures():
        images = np.stack([BOX] * 7)
        cases = ["007", "a", "b", "c", "d", "twin", "twin"]
        labels = [1, 1, 2, 2, 1, 1, 2]
        yield {
            "train_images": images,
            "train_labels": labels,
            "test_images": images,
            "truth": labels,
            "case": cases,
        }

    file = tmp_path / "p.csv"
    file.write_text("case;label\n7;1.0\ntest\\1\\a.png;1,00\nb;1\nc;cat\n2/twin;2\nzz;1\n")
    results = score(figures, file)
    assert list(results.scores["status"]) == ["ok", "ok", "ok", "invalid", "missing", "missing", "ok"]
    assert list(results.scores["error"]) == [0, 0, 1, 1, 1, 1, 0] and results.strays == ["zz"]
    file.write_text("case,label\ntwin,1\n")
    with pytest.raises(InputError, match="1/twin or 2/twin"):
        score(figures, file)


def paletted(indices):
    image = Image.fromarray(np.uint8(indices))
    image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, *[64, 0, 128] * 252, 224, 224, 192])
    return image


# From an object, another one and a void to a mask, with the options that it needs.
TRUTHS = {
    "": lambda one, other, void: np.uint8(np.where(void, 128, 255 * one)),
    ":void=none": lambda one, other, void: np.uint8(1 + one),
    ":polarity=dark": lambda one, other, void: ~one,
    ":object=2": lambda one, other, void: paletted(np.where(void, 255, np.where(one, 2, other))),
    ":object=all": lambda one, other, void: paletted(np.where(void, 255, np.where(one, 2, other))),
    ":object=1,void=9": lambda one, other, void: np.uint16(np.where(void, 9, np.where(one, 1, 300 * other))),
    ":object=#008000": lambda one, other, void: paletted(np.where(one, 2, other)).convert("RGB"),
    ":threshold=40": lambda one, other, void: np.uint8(gaussian_filter(one * 200.0, 3)),
}


@pytest.mark.parametrize("options", TRUTHS)
@pytest.mark.parametrize("seed", range(2))
def test_a_datasets_own_masks_score_perfectly(tmp_path, score, options, seed):
    random = np.random.default_rng(seed)
    (tmp_path / "set/masks").mkdir(parents=True)
    for name, level in enumerate([0, 0, 9, 0.02, -9]):  # some plain, one empty and one full
        field, second = (gaussian_filter(random.normal(size=(40, 50)), 3) for _ in range(2))
        field[:, [0, -1]] = field[[0, -1]] = -1
        mask = TRUTHS[options](field > level, second > 0.05, (field <= level) & (field > level - 0.02))
        (mask if isinstance(mask, Image.Image) else Image.fromarray(mask)).save(
            tmp_path / f"set/masks/{name}.png"
        )
        write_image(tmp_path / f"set/images/{name}.png", random.random((40, 50, 3)))
    scores = score(f"{tmp_path}/set{options}", tmp_path / "set/masks").scores
    assert list(scores["status"]) == ["ok"] * 4 and set(scores["jaccard"]) == {1}


@pytest.mark.parametrize("suffix", ["flo", "png", "pfm", "npy"])
def test_a_datasets_own_sparse_flow_scores_perfectly(tmp_path, score, suffix):
    flow = np.where(np.random.default_rng(0).random((20, 30, 1)) < 0.7, np.nan, FLOW)
    for name in ("set/a/flow", "p/a"):
        write_flow(tmp_path / f"{name}.{suffix}", flow)
    for name in ("reference", "target"):
        write_image(tmp_path / f"set/a/{name}.png", np.random.default_rng(0).random((20, 30)))
    assert score(tmp_path / "set", tmp_path / "p").scores[["status", "epe"]].values.tolist() == [["ok", 0]]
    write_flow(tmp_path / f"p/a.{suffix}", flow[::-1])
    assert "where the truth is known" in score(tmp_path / "set", tmp_path / "p").failures["reason"].iloc[0]


@pytest.mark.parametrize(("year", "groups"), [(2016, {"clip": [1, 2]}), (2017, {"clip-1": 1, "clip-2": 2})])
def test_davis_results_in_one_file_or_one_for_each_object(tmp_path, score, year, groups):
    labels = BOX + 2 * np.roll(BOX, 7, axis=0) + 255 * np.roll(BOX, -7, axis=0)
    (tmp_path / "Annotations/480p/clip").mkdir(parents=True)
    for frame in ("00000", "00001", "00002"):
        write_image(tmp_path / f"JPEGImages/480p/clip/{frame}.jpg", BOX)
        paletted(labels).save(tmp_path / f"Annotations/480p/clip/{frame}.png")
        for group, numbers in groups.items():
            write_image(tmp_path / f"each/{group}/{frame}.png", np.uint8(np.isin(labels, numbers)))
    for folder in ("Annotations/480p", "each"):
        scores = score(f"davis:path={tmp_path},year={year}", tmp_path / folder).scores
        assert list(scores["jaccard"]) == [1] * len(groups)


@pytest.mark.parametrize(
    ("spec", "truth"),
    [
        ("davis", "davis2016/Annotations/480p"),
        ("davis:path={}/davis345,year=2017,clips=tennis/bmx-bumps", "davis345/Annotations/480p"),
        ("{}/grabcut", "grabcut/boundary_GT"),
        ("{}/msrc", "msrc/cow/GroundTruth"),
        ("kitti", "kitti/training/flow_occ"),
    ],
)
def test_real_truth_scores_perfectly(data, score, spec, truth):
    scores = score(spec.format(data), data / truth, limit=8).scores
    assert set(scores["status"]) == {"ok"}
    assert set(scores["epe"]) == {0} if spec == "kitti" else set(scores["jaccard"]) == {1}


def test_what_is_ambiguous_is_refused_once_with_an_option_of_the_command(tmp_path):
    def run(*options):
        arguments = ["score", "set", "--predictions", "p", "--name", "a", *options]
        return subprocess.run(
            [sys.executable, "-m", "segbench", *arguments], cwd=tmp_path, text=True, capture_output=True
        )

    for name in "abc":
        write_image(tmp_path / f"set/images/{name}.png", BOX)
        write_image(tmp_path / f"set/masks/{name}.png", BOX)
        write_image(tmp_path / f"p/{name}.png", BOX * np.uint8(77))
    refused = run()
    assert refused.returncode == 2 and refused.stderr.count("--object=77") == 1
    assert not (tmp_path / "results").exists()
    done = run("--object=77")
    assert done.returncode == 0 and "Read as: object = 255, void = none, 0 of 3 empty" in done.stdout
    for text in (done.stdout, (tmp_path / "results/pages/dataset.set.html").read_text()):
        assert "a, read as: object = 77, 0 of 2 empty" in text


def test_another_reading_of_the_same_files_is_another_version(tmp_path, score):
    for name in "ab":
        write_image(tmp_path / f"set/images/{name}.png", BOX)
        write_image(tmp_path / f"set/masks/{name}.png", BOX)
    first, second, again = (
        score(tmp_path / "set", tmp_path / "set/masks", **options)
        for options in ({}, {"polarity": "dark"}, {})
    )
    found = [
        (run.scores["jaccard"].item(), run.methods["set", "theirs"].version) for run in (first, second, again)
    ]
    assert found == [(1, 1), (0, 2), (1, 1)]


def test_channels_first(tmp_path, score):
    @segbench.dataset("matching")
    def pairs():
        yield {"reference": BOX, "target": BOX, "truth": FLOW}

    (tmp_path / "p").mkdir()
    np.save(tmp_path / "p/0.npy", FLOW.transpose(2, 0, 1))
    with pytest.raises(InputError, match="channels=first"):
        score(pairs, tmp_path / "p")
    assert list(score(pairs, tmp_path / "p", channels="first").scores["epe"]) == [0]
    with pytest.raises(InputError, match="object does not apply"):
        score(pairs, tmp_path / "p", object=1)
