"""Landmarks and the other annotations of a pair: in folders, from generators, and exported."""

import pickle

import numpy as np
import pytest

import segbench
from segbench import InputError, open_dataset
from segbench.datasets.base import Dataset
from segbench.formats.images import write_image
from segbench.imaging.drawing import PREDICTION, TRUTH
from segbench.tasks.base import Case, Sample
from segbench.tasks.matching import TASK

PICTURE = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
LANDMARKS = np.array([[5, 6, 8, 10], [30.5, 20, 33.5, 24]])
BOX = np.pad(np.ones((10, 20), bool), 10)


def contents(dataset):
    return {f"{case.group}/{case.name}": case.load().annotations for case in dataset.cases}


@pytest.fixture
def pair(tmp_path):
    for part in ("reference", "target"):
        write_image(tmp_path / f"data/a/{part}.png", PICTURE)
    return tmp_path / "data"


@pytest.mark.parametrize(
    "files",
    [
        {"Landmarks.CSV": "x,y,target_x,target_y\n5,6,8,10\n30.5,20,33.5,24"},
        {"reference.csv": " ,X,Y\n1,5,6\n2,30.5,20", "target.csv": " ,X,Y\n2,33.5,24\n1,8,10"},
    ],
)
def test_a_pairs_landmarks_are_scored(pair, write, tmp_path, files):
    for name, text in files.items():
        write(f"data/a/{name}", text)
    (tmp_path / "saved").mkdir()
    np.save(tmp_path / "saved/a.npy", np.tile([3.0, 2], (30, 40, 1)))
    scores = segbench.score(pair, predictions=tmp_path / "saved", name="mine", out=tmp_path / "out").scores
    assert scores[["group", "case", "epe", "pck_box", "rtre"]].to_numpy().tolist() == [["a", "a", 2, 1, 0.04]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (
            "5,6,8,10\n20,35,8,10",
            r"1 of 2 landmarks lie outside the reference \(40 x 30\), such as \(20, 35\)",
        ),
        ("5,6,80,100\n6,6,90,100", "2 of 2 landmarks lie outside the target"),
        ("0.1,0.2,0.3,0.4\n0.5,0.6,0.7,0.8", "no coordinate is over 1"),
    ],
)
def test_landmarks_in_other_units_are_refused(pair, write, rows, cause):
    write("data/a/landmarks.csv", f"x,y,target_x,target_y\n{rows}")
    with pytest.raises(InputError, match=cause):
        open_dataset(pair)


def test_a_tree_like_cimas(tmp_path, write):
    for stain in "abc":
        write_image(tmp_path / f"dataset/lung/scale-5pc/{stain}.jpg", PICTURE)
        write(f"annotations/lung/user-PS_scale-50pc/{stain}.csv", ",X,Y\n1,50,60\n2,300,200")
    write("annotations/lung/user-JB_scale-100pc/b.csv", ",X,Y\n1,140,120\n2,600,400")
    write("annotations/liver/user-JB_scale-100pc/b.csv", ",X,Y\n1,1,1")
    write("pairs.csv", "Target image,Source image\na,b")
    cima = open_dataset(tmp_path)
    assert list(contents(cima)) == ["lung/a--b", "lung/a--c", "lung/b--c"]
    assert "liver left out, as it has no pictures" in cima.reading and "from 50 % to 5 %" in cima.reading
    landmarks = pickle.loads(pickle.dumps(cima.cases[0])).load().annotations["landmarks"]
    np.testing.assert_allclose(landmarks, [[5, 6, 6, 6], [30, 20, 30, 20]])

    for stain in "abc":
        write_image(tmp_path / f"dataset/lung/scale-10pc/{stain}.jpg", np.tile(PICTURE, (2, 2, 1)))
    with pytest.raises(InputError, match="with scale=5 or scale=10"):
        open_dataset(tmp_path)
    np.testing.assert_allclose(
        contents(open_dataset(tmp_path, scale=10))["lung/a--b"]["landmarks"], 2 * landmarks
    )
    write_image(tmp_path / "dataset/lung/scale-5pc/d.jpg", PICTURE)
    with pytest.raises(InputError, match=r"d\.jpg: has no d\.csv"):
        open_dataset(tmp_path, scale=5)


def test_a_generators_annotations_survive_an_export(tmp_path):
    given = {"landmarks": LANDMARKS / 3, "reference_mask": BOX, "target_mask": BOX.T, "occluded": ~BOX}

    @segbench.dataset("matching")
    def marked():
        yield {"reference": PICTURE, "target": PICTURE.swapaxes(0, 1), **given}

    (found,) = contents(open_dataset(segbench.export(marked, tmp_path / "copy"))).values()
    np.testing.assert_equal(found, given)


def test_export_refuses_to_drop_an_annotation(tmp_path):
    sample = Sample((PICTURE / 255,), PICTURE / 255, annotations={"depth": np.ones((30, 40))})
    with pytest.raises(InputError, match="no place for the annotation 'depth'"):
        segbench.export(Dataset("matching", [Case("g", "a", lambda: sample)]), tmp_path / "copy")


def test_landmarks_are_drawn_where_they_are_and_where_they_land():
    black = np.full((180, 200), 0.01, np.float32)
    sample = Sample((black,), black, annotations={"landmarks": np.array([[20.0, 30, 100, 120]])})
    picture = TASK.draw_case(sample)
    target = TASK.draw(sample, np.tile(np.float32([10, 5]), (180, 200, 1)), {})[:, -200:]
    assert (tuple(picture[30, 20]), tuple(target[120, 100]), tuple(target[35, 30])) == (
        TRUTH,
        TRUTH,
        PREDICTION,
    )


@pytest.mark.parametrize(("name", "counts"), [("birl", [12] * 6 + [69]), ("cima", [80] * 10)])
def test_real_folders(data, name, counts):
    assert [len(item["landmarks"]) for item in contents(open_dataset(data / name)).values()] == counts
