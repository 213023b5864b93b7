"""DAVIS: trees built like the two downloads, then the real samples."""

import os

import numpy as np
import pytest
from PIL import Image

from benchmarks.outside_world import measure
from segbench import InputError, open_dataset
from segbench.datasets.davis import official_clips
from segbench.formats.images import write_image
from segbench.metrics.segmentation import jaccard

BOX = np.pad(np.ones((6, 10), np.uint8), ((7, 7), (10, 10)))
LABELS = BOX.copy()
LABELS[:3, :3], LABELS[-1] = 2, 255


def save_mask(path, labels, palette=True):
    path.parent.mkdir(parents=True, exist_ok=True)
    mask = Image.fromarray(labels)
    if palette:
        mask.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0] + [255] * 759)
    path.unlink(missing_ok=True)
    mask.save(path)


def build(root, lengths, labels=LABELS, palette=True):
    write_image(root / "frame.jpg", np.zeros((20, 30, 3), np.uint8))
    save_mask(root / "mask.png", labels, palette)
    for clip, length in lengths.items():
        for kind, file in (("JPEGImages", root / "frame.jpg"), ("Annotations", root / "mask.png")):
            (root / kind / "480p" / clip).mkdir(parents=True)
            for frame in range(length):
                os.link(file, root / kind / "480p" / clip / f"{frame:05}{file.suffix}")


def names(dataset):
    return [f"{case.group}/{case.name}" for case in dataset.cases]


@pytest.fixture(scope="module")
def trainval(tmp_path_factory):
    root = tmp_path_factory.mktemp("davis") / "DAVIS"
    build(root, official_clips(2017))
    for year in (2016, 2017):
        (root / f"ImageSets/{year}").mkdir(parents=True)
        for split in ("train", "val"):
            (root / f"ImageSets/{year}/{split}.txt").write_text("\n".join(official_clips(year, split)))
    return root.parent


def test_the_2017_download_holds_both_benchmarks(trainval):
    merged, apart = (open_dataset("davis", path=trainval, year=year) for year in (2016, 2017))
    assert len({case.group for case in merged.cases}) == 20 and len(merged.cases) == 1356 - 20
    assert len({case.group for case in apart.cases}) == 2 * 30 and len(apart.cases) == 2 * (1999 - 60)
    assert names(merged)[0] == "blackswan/00001" and names(merged)[47:49] == [
        "blackswan/00048",
        "bmx-trees/00001",
    ]
    for dataset, tuned in ((merged, "5 of the 20 clips"), (apart, "5 of the 30 clips")):
        benchmark = dataset.benchmark
        assert (benchmark.subset, benchmark.tuned_on, benchmark.average) == ("", tuned, "group")
        assert benchmark.metrics[0] == "j_and_f" and benchmark.published
    first, second = (case.load() for case in merged.cases[:2])
    assert first.support[0] is second.support[0] and second.attributes == {"frame": 2}
    assert first.truth.sum() == 60 + 9 and first.valid is None
    objects = [case.load() for case in apart.cases if case.name == "00001"][:2]
    assert [(sample.truth.sum(), sample.valid) for sample in objects] == [(60, None), (9, None)]


@pytest.mark.parametrize(
    ("options", "subset"),
    [
        ("step=2", "666 of 1,336 frames of 2016 val"),
        ("clips=goat", "1 of 20 clips, 88 of 1,336 frames of 2016 val"),
        ("split=train", "2016 train, not val"),
        ("split=all", "2016 train and val, not val"),
        ("split=unseen", "43 of 50 clips, 2,872 of 3,355 frames of 2016 train and val"),
    ],
)
def test_options_make_a_subset(trainval, options, subset):
    assert open_dataset(f"davis:{options}", path=trainval).benchmark.subset == subset


def test_the_2016_download_is_not_passed_off_as_2017(tmp_path):
    build(tmp_path, {"bear": 4, "goat": 4}, BOX * np.uint8(255), palette=False)
    (tmp_path / "ImageSets/480p").mkdir(parents=True)
    (tmp_path / "ImageSets/480p/val.txt").write_text(
        "/JPEGImages/480p/goat/00000.jpg /Annotations/480p/goat/"
    )
    assert names(open_dataset("davis", path=tmp_path)) == ["goat/00001", "goat/00002"]
    with pytest.raises(InputError, match="year=2016"):
        open_dataset("davis:year=2017", path=tmp_path)
    with pytest.raises(InputError, match="Did you mean 'goat'"):
        open_dataset("davis:clips=gaot", path=tmp_path)

    first, second = open_dataset("davis", path=tmp_path).cases
    Image.fromarray(BOX * np.uint8(255)).convert("LA").save(tmp_path / "alpha.png")
    (tmp_path / "alpha.png").replace(tmp_path / "Annotations/480p/goat/00001.png")
    assert first.load().truth.sum() == 60
    save_mask(tmp_path / "Annotations/480p/goat/00002.png", LABELS, palette=False)
    with pytest.raises(InputError, match="neither black and white nor"):
        second.load()


def test_clips_of_ones_own_are_never_the_benchmark(tmp_path):
    build(tmp_path, {"mine": 3})
    dataset = open_dataset("davis:year=2017", path=tmp_path)
    assert names(dataset) == ["mine-1/00001", "mine-2/00001"]
    assert "not those of DAVIS" in dataset.benchmark.subset and not dataset.benchmark.tuned_on


def test_the_selection_of_345(data):
    dataset = open_dataset("davis", path=data / "davis345")
    assert (len(dataset.cases), len({case.group for case in dataset.cases})) == (178, 30)
    assert dataset.benchmark.subset == "178 of 2,019 frames of 2016 train"
    assert dataset.benchmark.tuned_on == "2 of the 30 clips" and not dataset.cases[0].load().attributes
    groups = {case.group for case in open_dataset("davis:year=2017", path=data / "davis345").cases}
    assert {"bear", "tennis-2", "bmx-bumps-2"} <= groups and "bmx-bumps-1" not in groups


def test_real_masks_are_read_as_the_toolkit_reads_them(data):
    for case in open_dataset("davis:clips=tennis/surf", path=data / "davis345").cases:
        labels = np.array(Image.open(data / f"davis345/Annotations/480p/{case.group}/{case.name}.png"))
        assert jaccard((labels > 0) & (labels != 255), case.load().truth) == 1


@pytest.mark.parametrize("year", [2016, 2017])
def test_a_run_scores_real_masks_as_the_toolkit_does(data, tmp_path, year):
    """Three clips, filed as whole ones are, against the protocol in plain lines."""
    means = []
    for clip in ("bear", "surf", "tennis"):
        for kind in ("JPEGImages", "Annotations"):
            (folder := tmp_path / kind / "480p" / clip).mkdir(parents=True)
            for frame, file in enumerate(sorted((data / "davis345" / kind / "480p" / clip).iterdir())):
                (folder / f"{frame:05}{file.suffix}").symlink_to(file)
        labels = np.array([Image.open(file) for file in sorted(folder.iterdir())])
        labels[labels == 255] = 0
        for masks in [labels > 0] if year == 2016 else [labels == n + 1 for n in range(labels[0].max())]:
            means.append(np.mean([(masks[0] & mask).sum() / (masks[0] | mask).sum() for mask in masks[1:-1]]))
    (tmp_path / "ImageSets").mkdir()
    dataset = open_dataset("davis:split=train", path=tmp_path, year=year)
    score, _ = measure(dataset, "copy-mask", "jaccard")
    assert score == pytest.approx(np.mean(means))
