"""PerSeg, FSS-1000 and Caltech-101: trees built like the whole downloads, then the real samples."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

import segbench
from segbench import InputError, open_dataset
from segbench.formats.images import write_image
from segbench.tasks import get_task

PICTURE = np.zeros((20, 30, 3), np.uint8)
BOX = np.pad(np.ones((6, 10), np.uint8), ((7, 7), (10, 10)))
TEST_CLASSES = (Path(segbench.__file__).parent / "datasets/fss1000_test_classes.txt").read_text().split()


def link(source, *places):
    for place in places:
        place.parent.mkdir(parents=True, exist_ok=True)
        os.link(source, place)


def names(dataset):
    return [(case.group, case.name) for case in dataset.cases]


@pytest.fixture
def photo(tmp_path):
    write_image(tmp_path / "photo.jpg", PICTURE)
    return tmp_path / "photo.jpg"


def test_whole_perseg(tmp_path, photo):
    mask = Image.fromarray(BOX)
    mask.putpalette([0, 0, 0, 128, 0, 0])
    mask.save(tmp_path / "mask.png")
    stems = [f"thing{thing}/{number:02}" for thing in range(40) for number in range(3)]
    link(photo, *(tmp_path / f"data/Images/{stem}.jpg" for stem in stems))
    link(tmp_path / "mask.png", *(tmp_path / f"data/Annotations/{stem}.png" for stem in stems))
    dataset = open_dataset("perseg", path=tmp_path)
    assert names(dataset)[:3] == [("thing0", "01"), ("thing0", "02"), ("thing1", "01")]
    assert (dataset.benchmark.subset, dataset.benchmark.average) == ("", "pooled-by-group")
    first, second = (case.load() for case in dataset.cases[:2])
    assert first.truth.sum() == 60 and first.support[0] is second.support[0]
    (tmp_path / "data/Annotations/thing7/02.png").unlink()
    with pytest.raises(InputError, match=r"thing7/02\.jpg: has no mask"):
        open_dataset("perseg", path=tmp_path)


def test_whole_fss1000_with_its_known_faults(tmp_path, photo):
    soft = np.where(BOX, 128, 127).astype(np.uint8)
    Image.fromarray(soft).convert("RGBA").save(tmp_path / "mask.png")
    root = tmp_path / "fewshot_data/fewshot_data"
    classes = [name.replace("'", "") for name in TEST_CLASSES] + ["apple"]
    for source in (photo, tmp_path / "mask.png"):
        link(
            source, *(root / f"{name}/{number}{source.suffix}" for name in classes for number in range(1, 11))
        )
    link(photo, root / "wandering_albatross/6.jpeg")
    (root / "bus/6.png").unlink()
    Image.fromarray(soft.repeat(2, 0).repeat(2, 1)).save(root / "bus/6.png")

    dataset = open_dataset("fss1000", path=tmp_path)
    assert len(set(names(dataset))) == 2400 and not dataset.benchmark.subset and dataset.benchmark.published
    bus = {case.name: case.load() for case in dataset.cases if case.group == "bus"}
    assert all(np.array_equal(s.truth, BOX) and s.attributes["example"] != name for name, s in bus.items())
    assert names(open_dataset("fss1000", path=tmp_path)) == names(dataset)
    assert names(open_dataset("fss1000:seed=1", path=tmp_path)) != names(dataset)
    train = open_dataset("fss1000:split=train", path=tmp_path)
    assert {case.group for case in train.cases} == {"apple"} and "0 of 240" in train.benchmark.subset
    (tmp_path / "fss_test_set.txt").write_bytes(b"\xef\xbb\xbfbus\r\n\r\n")
    assert open_dataset("fss1000", path=tmp_path).benchmark.subset.startswith("1 of 240 test classes")


def test_caltech_outlines_count_from_their_box(tmp_path, photo):
    corners = np.array([[-0.5, 9.5, 9.5, -0.5], [-0.5, -0.5, 5.5, 5.5]])
    savemat(tmp_path / "box.mat", {"box_coord": np.uint8([[8, 13, 11, 20]]), "obj_contour": corners})
    for name, filed in (("Faces", "Faces_2"), ("cup", "cup"), ("BACKGROUND_Google", None)):
        link(photo, *(tmp_path / f"101_ObjectCategories/{name}/image_000{n}.jpg" for n in (1, 2, 4)))
        link(
            tmp_path / "box.mat",
            *(tmp_path / f"Annotations/{filed}/annotation_000{n}.mat" for n in (1, 2, 4)),
        )
    (tmp_path / "Annotations/cup/annotation_0002.mat").unlink()
    savemat(tmp_path / "Annotations/cup/annotation_0002.mat", {"box_coord": [1, 1, 1, 1], "obj_contour": []})

    dataset, matching = (open_dataset(name, path=tmp_path) for name in ("caltech101", "caltech101-matching"))
    assert names(dataset) == names(matching) and len(dataset.cases) == 6 + 2
    assert (
        names(dataset)[-2:] == [("cup", "0001--0004"), ("cup", "0004--0001")]
        and "an outline: 1" in dataset.reading
    )
    assert np.array_equal(dataset.cases[0].load().truth, BOX)
    sample = matching.cases[0].load()
    assert (
        len(sample.support) == 1 and sample.truth is None and matching.benchmark.metrics[0] == "mask_jaccard"
    )
    flow = np.full((20, 30, 2), (5, 0), np.float32)
    assert get_task("matching").score(sample, flow)["mask_jaccard"] == pytest.approx(30 / 90)


def test_caltech_keeps_the_tuning_classes_apart(data):
    whole, dev, unseen = (open_dataset("caltech101", split=split) for split in ("all", "dev", "unseen"))
    assert sorted(names(dev) + names(unseen)) == sorted(names(whole))
    assert {case.group for case in dev.cases} == {"anchor", "brain", "cellphone", "elephant"}
    assert dev.benchmark.tuned_on.startswith("all") and not unseen.benchmark.tuned_on
    assert whole.benchmark.tuned_on.startswith("4 of")


def test_the_test_classes_are_the_official_ones(data):
    assert sorted(TEST_CLASSES) == sorted((data / "fss1000/fss_test_set.txt").read_text().split())


@pytest.mark.parametrize(
    ("name", "cases", "subset"),
    [
        ("perseg", 4, "2 of 40 objects"),
        ("fss1000", 20, "0 of 240 test classes, and 2 others"),
        ("caltech101", 240, "16 of 101 classes, 480 of 8,677 pictures, 240 of 1,515 pairs"),
    ],
)
def test_real_samples(data, name, cases, subset):
    dataset = open_dataset(name)
    assert (len(dataset.cases), dataset.benchmark.subset) == (cases, subset)
    for case in dataset.cases[:: max(1, cases // 20)]:
        sample = case.load()
        assert sample.query.shape == (*sample.truth.shape, 3) and 0.005 < sample.truth.mean() < 0.9


def test_real_fss1000_masks_are_read_as_hsnet_reads_them(data):
    for case in open_dataset("fss1000").cases:
        grey = Image.open(data / f"fss1000/fewshot_data/{case.group}/{case.name}.png").convert("L")
        assert np.array_equal(case.load().truth, np.array(grey) >= 128)
