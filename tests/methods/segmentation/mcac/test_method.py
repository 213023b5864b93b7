import cv2
import numpy as np
import pytest
from scipy.ndimage import binary_erosion

from segbench.datasets.registry import open_dataset
from segbench.errors import InputError
from segbench.methods.segmentation.mcac.method import mcac
from segbench.methods.segmentation.scaling import map_points, warp_mask
from segbench.metrics.segmentation import jaccard


def samples(spec):
    return [case.load() for case in open_dataset(spec).cases]


@pytest.fixture(scope="module")
def sample():
    return samples("leaves:tier=easy,split=dev,templates=1,cases=1")[0]


@pytest.fixture(scope="module")
def segment(sample):
    return mcac(*sample.support)


@pytest.mark.parametrize(
    ("spec", "floor"),
    [
        ("leaves:tier=paper,split=dev,cases=3", 0.96),
        ("leaves:tier=easy,split=dev,templates=4,cases=1", 0.96),
        ("leaves-occlusion:split=dev,templates=4,percents=30", 0.9),
    ],
)
def test_accuracy_floor(spec, floor):
    scores = [jaccard(mcac(*case.support)(case.query)[0], case.truth) for case in samples(spec)]
    assert np.mean(scores) > floor


@pytest.mark.parametrize(
    "settings",
    [
        {"centres": "sift"},
        {"optimiser": "gradient", "sigma": 4.0},
        {"fit": "ransac"},
        {"normalise": True},
        {"distinctive": False},
        {"energy": "mean-geodesic"},
        {"energy": "chan-vese"},
    ],
    ids=str,
)
def test_each_variant_finds_the_leaf(sample, segment, settings):
    mask, _ = mcac(*sample.support, **settings)(sample.query)
    assert jaccard(mask, sample.truth) > 0.88
    assert "fit" in settings or (mask != segment(sample.query)[0]).any()


def test_the_extras_describe_the_run(sample, segment):
    mask, extras = segment(sample.query)
    assert extras["outcome"] == "converged"
    assert min(extras[f"{stage}_seconds"] for stage in ("matching", "initial_contour", "active_contour")) > 0
    assert extras["matching_energy"] <= extras["tau"] < 0
    assert len(extras["poses"]) == len(extras["contour_energies"]) == extras["iterations"] + 1
    for index, region in [(0, extras["initial_mask"]), (-1, mask)]:
        assert jaccard(warp_mask(sample.support[1], extras["poses"][index], mask.shape), region) > 0.98
        assert cv2.contourArea(extras["contour_history"][index]) == pytest.approx(region.sum(), rel=0.01)
    sources, targets = np.hsplit(extras["matches"], 2)
    assert np.median(np.abs(map_points(extras["poses"][0], sources) - targets)) < 1


def test_without_iterations_the_mask_is_the_initial_one(sample):
    mask, extras = mcac(*sample.support, iterations=0)(sample.query)
    np.testing.assert_array_equal(mask, extras["initial_mask"])


@pytest.mark.parametrize(("template_scale", "picture_scale"), [(0.3, 0.3), (4, 4), (4, 1), (1, 3)])
def test_grey_pictures_at_other_sizes(sample, template_scale, picture_scale):
    def scaled(picture, region, scale):
        both = np.dstack([picture[:, :, 1], region])
        both = cv2.resize(both, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return both[:, :, 0].copy(), both[:, :, 1] > 0.5

    image, truth = scaled(sample.query, sample.truth, picture_scale)
    assert jaccard(mcac(*scaled(*sample.support, template_scale))(image)[0], truth) > 0.9


@pytest.mark.parametrize("shape", [(100, 120, 3), (1, 1, 3), (2, 900, 3)])
def test_a_blank_picture_has_a_stated_outcome(segment, shape):
    mask, extras = segment(np.zeros(shape, np.float32))
    assert extras["outcome"] == "too few features in the picture"
    assert mask.shape == shape[:2]
    assert not mask.any()


@pytest.mark.parametrize("centres", ["dense", "sift"])
def test_a_blank_template_has_a_stated_outcome(sample, centres):
    template, mask = sample.support
    _, extras = mcac(np.zeros_like(template), mask, centres=centres)(sample.query)
    assert extras["outcome"] == "too few features in the template"


def test_a_picture_without_the_object_is_no_match(segment):
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(0.5, 1, (200, 240, 3)), (0, 0), 2)
    mask, extras = segment(noise.clip(0, 1).astype(np.float32))
    assert extras["outcome"] == "no match"
    assert not mask.any()


@pytest.mark.parametrize("settings", [{"tolerance": 1.1}, {"points": 3}, {"sigma": float("nan")}], ids=str)
def test_a_parameter_out_of_range_is_refused(sample, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        mcac(*sample.support, **settings)


def test_a_displaced_start_moves_by_the_given_share_and_alike_for_variants(sample, segment):
    outline = np.argwhere(sample.support[1] & ~binary_erosion(sample.support[1]))[:, ::-1]
    first, second = (
        mcac(*sample.support, displace=0.2, iterations=0, blur=blur)(sample.query)[1]["poses"][0]
        for blur in (1, 4)
    )
    np.testing.assert_array_equal(first, second)
    usual, moved = (map_points(pose, outline) for pose in (segment(sample.query)[1]["poses"][0], first))
    assert np.linalg.norm(moved - usual) / np.linalg.norm(usual - usual.mean(axis=0)) == pytest.approx(
        0.2, abs=0.04
    )
