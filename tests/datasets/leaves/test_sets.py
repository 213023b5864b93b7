from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from segbench.datasets.leaves import template, true_map
from segbench.datasets.leaves.scenes import TIERS
from segbench.datasets.leaves.stock import Stock
from segbench.datasets.registry import open_dataset
from segbench.errors import InputError
from segbench.formats.images import border
from segbench.metrics.segmentation import jaccard
from segbench.tasks.base import Case

# Of the third case from the end: the four quadrants' means, the contrast, the template's mean, and the
# mask's centroid and size. A change here is a change of the data, and must raise its version.
VERSION_1 = {
    "leaves:tier=paper": (187.2, 144.0, 84.5, 78.1, 75.3, 134.0, 193.9, 153.6, 160.6),
    "leaves:tier=easy": (138.1, 140.8, 49.9, 115.9, 60.4, 89.9, 173.7, 319.3, 109.1),
    "leaves:tier=medium": (107.7, 95.3, 99.5, 115.3, 40.8, 89.9, 261.2, 154.0, 120.9),
    "leaves:tier=hard": (114.7, 114.1, 80.1, 118.4, 62.0, 89.9, 180.2, 96.0, 102.2),
    "leaves:tier=extreme": (132.1, 130.3, 93.6, 142.3, 66.2, 89.9, 134.1, 262.8, 73.5),
    "leaves:split=dev": (130.0, 105.5, 83.9, 98.0, 58.7, 78.0, 157.5, 241.1, 120.9),
    "leaves-noise": (97.5, 88.9, 92.4, 100.4, 34.6, 134.0, 231.3, 281.9, 129.4),
    "leaves-occlusion": (60.4, 68.0, 52.2, 88.4, 37.4, 89.9, 229.4, 128.8, 111.9),
}
PIXELS = np.stack(np.meshgrid(np.arange(400), np.arange(320)), axis=-1)


def carried(picture, pose):
    return cv2.remap(
        picture.astype(np.float32), pose.to_template(PIXELS).astype(np.float32), None, cv2.INTER_LINEAR
    )


@pytest.mark.parametrize("spec", VERSION_1)
def test_version_1_is_fixed(spec):
    dataset = open_dataset(spec)
    sample = dataset.cases[-3].load()
    quadrants = sample.query.reshape(2, 160, 2, 200, 3).mean(axis=(1, 3, 4)).ravel()
    shades = 255 * np.array([*quadrants, sample.query.std(), sample.support[0].mean()])
    found = [*shades, *np.argwhere(sample.truth).mean(axis=0), sample.truth.sum() ** 0.5]
    assert dataset.version == "1" and dataset.generated
    assert found == pytest.approx(VERSION_1[spec], abs=0.6)


@pytest.mark.parametrize(
    ("spec", "groups", "each"),
    [("leaves:tier=paper", 1, 50), ("leaves", 30, 4), ("leaves-noise", 20, 30), ("leaves-occlusion", 30, 7)],
)
def test_protocol_sizes(spec, groups, each):
    cases = open_dataset(spec).cases
    assert list(Counter(case.group for case in cases).values()) == [each] * groups
    assert len({(case.group, case.name) for case in cases}) == len(cases)


@pytest.mark.parametrize("tier", TIERS)
def test_cases_keep_to_their_tier_and_true_map(tier):
    for case in open_dataset(f"leaves:tier={tier},split=dev,templates=10,cases=1").cases:
        sample, pose = case.load(), true_map(case)
        told = sample.attributes
        assert sample.query.shape == (320, 400, 3) and sample.query.dtype == np.float32
        assert np.array_equal(sample.query, np.rint(sample.query * 255).astype(np.float32) / 255)
        assert not border(sample.truth).any()
        assert jaccard(sample.truth, carried(sample.support[1], pose) > 0.5) > 0.975
        for name in ("tilt", "scale", "blur", "noise", "hidden", "bend"):
            low, high = getattr(TIERS[tier], name)
            assert low - 0.02 <= told[name] <= high + 0.02

        assert pose.affine.ravel().tolist() == [told[key] for key in ("a11", "a12", "tx", "a21", "a22", "ty")]
        large, small = np.linalg.svd(pose.linear, compute_uv=False)
        assert (large / small, np.linalg.det(pose.linear)) == pytest.approx(
            (told["tilt"], told["scale"] ** 2)
        )
        points = np.argwhere(sample.support[1])[::20, ::-1]
        assert pose.to_template(pose.to_scene(points)) == pytest.approx(points, abs=1e-5)
        assert np.sqrt(np.square(pose.bend(points)).sum(axis=1).mean()) == pytest.approx(
            told["bend"], rel=0.05
        )


def test_paper_tier_warps_the_whole_template():
    case = open_dataset("leaves:tier=paper").cases[0]
    sample, pose = case.load(), true_map(case)
    seen = carried(np.ones((320, 400)), pose) > 0.999
    error = np.abs(carried(sample.support[0], pose) - sample.query)
    assert error[sample.truth].mean() < 0.01 and error[seen & ~sample.truth].mean() < 0.01


def test_a_case_depends_on_its_seed_and_index_alone():
    few, many = open_dataset("leaves:templates=2,cases=2").cases, open_dataset("leaves").cases
    with ThreadPoolExecutor(4) as pool:
        loaded = list(pool.map(lambda case: case.load(), few))
    assert np.array_equal(loaded[3].query, many[5].load().query)
    assert not np.array_equal(loaded[3].query, open_dataset("leaves:seed=1").cases[5].load().query)
    assert many[4].load().support[0] is many[5].load().support[0]
    assert np.array_equal(template("test", 1)[0], loaded[3].support[0])


def test_splits_share_no_leaf_or_photograph():
    dev, test = Stock("dev", 0), Stock("test", 0)
    names = [{stock.template_background(index).name for index in range(30)} for stock in (dev, test)]
    assert not names[0] & names[1]
    assert jaccard(dev.cutout(0).mask, test.cutout(0).mask) < 0.95


def test_species_differ_in_shape():
    stock = Stock("test", 0)
    leaves = [stock.cutout(index) for index in range(10)]
    assert len({leaf.species for leaf in leaves}) == 10
    assert all(jaccard(one.mask, other.mask) < 0.87 for one in leaves for other in leaves if one is not other)


def test_noise_is_as_strong_as_stated_and_drawn_anew():
    clean, _, first, second = (case.load() for case in open_dataset("leaves-noise:sigmas=0/10,cases=2").cases)
    assert first.attributes["noise"] == 10 and np.array_equal(first.truth, clean.truth)
    assert 255 * (first.query - clean.query).std() == pytest.approx(10, rel=0.05)
    assert 255 * (first.query - second.query).std() == pytest.approx(10 * 2**0.5, rel=0.05)
    one, other = open_dataset("leaves-noise:sigmas=1,cases=2,scenes=2").cases
    assert not np.array_equal(one.load().truth, other.load().truth)


def test_black_box_hides_the_stated_share():
    for case in open_dataset("leaves-occlusion:templates=5").cases:
        sample, share = case.load(), int(case.name.removeprefix("hidden-")) / 100
        assert sample.attributes["hidden"] == share
        assert (sample.query[sample.truth].max(axis=1) == 0).mean() == pytest.approx(share, abs=0.005)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("leaves:tier=hrad", "hard"),
        ("leaves:seed=-1", "seed"),
        ("leaves:cases=0", "cases"),
        ("leaves:templates=many", "templates"),
        ("leaves:cases=999999999", "limit"),
        ("leaves-noise:sigmas=-1", "sigmas"),
        ("leaves-occlusion:percents=100", "percents"),
    ],
)
def test_bad_parameters_are_refused(spec, cause):
    with pytest.raises(InputError, match=cause):
        open_dataset(spec)


def test_other_cases_have_no_true_map():
    with pytest.raises(InputError, match="a/b"):
        true_map(Case("a", "b", lambda: None))


def test_the_train_split_shares_no_leaf_and_no_background(tmp_path):
    cases = open_dataset("leaves:split=train,tier=easy,templates=500,cases=2").cases
    assert len(cases) == 1000
    samples = [case.load() for case in cases[::200]]
    assert all(sample.attributes["background"].startswith(("drawn-", "clutter")) for sample in samples)
    masks = [sample.support[1] for sample in samples] + [template(split)[1] for split in ("test", "dev")]
    assert len({mask.tobytes() for mask in masks}) == len(masks)
    with pytest.raises(InputError, match="none is left"):
        open_dataset("leaves:split=train", backgrounds=tmp_path)
