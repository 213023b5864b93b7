"""What every baseline and rival must do: reach its floor, and cope with odd pictures."""

import inspect
from functools import cache

import cv2
import numpy as np
import pytest

from segbench.datasets.leaves import template
from segbench.datasets.registry import open_dataset
from segbench.errors import InputError
from segbench.methods.registry import builtin_methods
from segbench.metrics.segmentation import jaccard

SEARCHING = ["sift-ransac", "asift-ransac", "gs-gac", "gs-chan-vese", "dccoseg", "socoseg"]
QUICK = {"asift-ransac": {"tilts": 1}}


def prepare(name, picture, mask, **settings):
    function = builtin_methods()["segmentation", name].load()
    if "image" in inspect.signature(function).parameters:
        return lambda image: function(picture, mask, image, **settings)
    return function(picture, mask, **settings)


@cache
def samples(tier, templates):
    return [
        case.load()
        for case in open_dataset(f"leaves:split=dev,tier={tier},templates={templates},cases=1").cases
    ]


def on_white(picture, mask):
    return np.where(mask[..., None], picture, np.float32(1))


@pytest.mark.parametrize(
    ("name", "tier", "templates", "low", "high"),
    [
        ("sift-ransac", "paper", 5, 0.98, 1),
        ("sift-ransac", "medium", 5, 0.9, 1),
        ("sift-ransac", "hard", 10, 0, 0.4),
        ("asift-ransac", "hard", 2, 0.7, 1),
        ("gs-gac", "paper", 10, 0.2, 1),
        ("gs-chan-vese", "easy", 10, 0.2, 1),
        ("dccoseg", "paper", 5, 0.65, 1),
        ("socoseg", "paper", 5, 0.85, 1),
    ],
)
def test_accuracy(name, tier, templates, low, high):
    scores = [
        jaccard(one.truth, prepare(name, *one.support)(one.query)[0]) for one in samples(tier, templates)
    ]
    assert low <= np.mean(scores) <= high


@pytest.mark.parametrize("name", SEARCHING)
@pytest.mark.parametrize(
    ("zoom", "frame", "grey"), [(1, (330, 500), True), (0.3, (200, 300), False), (4, (1300, 1700), False)]
)
def test_finds_a_turned_object_of_any_size(name, zoom, frame, grey):
    picture, mask = template("dev", 3)
    picture = cv2.resize(on_white(picture, mask), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    mask = cv2.resize(mask.astype(np.float32), None, fx=zoom, fy=zoom) > 0.5
    room = [(rest, 0) for rest in np.subtract(frame, mask.shape)]
    image = np.pad(picture[::-1, ::-1], [*room, (0, 0)], constant_values=1)
    if grey:
        picture, image = picture.mean(axis=2), image.mean(axis=2)
    found, extras = prepare(name, picture, mask, **QUICK.get(name, {}))(image)
    assert extras["outcome"] == "found"
    coarse = name == "dccoseg" and zoom < 1  # the object is three superpixels wide
    assert jaccard(np.pad(mask[::-1, ::-1], room), found) > (0.65 if coarse else 0.85)


@pytest.mark.parametrize("name", SEARCHING)
def test_odd_pictures_have_a_stated_outcome(name):
    picture, mask = template("dev", 4)
    rng = np.random.default_rng(0)
    dot = np.zeros_like(mask)
    dot[9, 9] = True
    blank, tiny = np.zeros((60, 80, 3), np.float32), rng.random((2, 2, 3), np.float32)
    usual = prepare(name, picture, mask, **QUICK.get(name, {}))
    runs = [(usual, rng.random((*shape, 3), np.float32)) for shape in [(1, 1), (3, 900), (900, 17)]]
    runs.append((usual, blank))
    for support in [(picture, dot), (blank, np.ones((60, 80), bool)), (tiny, np.eye(2, dtype=bool))]:
        runs.append((prepare(name, *support, **QUICK.get(name, {})), blank))
    for predict, image in runs:
        found, extras = predict(image)
        assert found.shape == image.shape[:2] and found.dtype == bool
        assert extras["outcome"] == "found" or not found.any()


@pytest.mark.parametrize("name", SEARCHING)
def test_an_empty_mask_is_refused(name):
    picture, mask = template("dev", 4)
    with pytest.raises(InputError, match="empty"):
        prepare(name, picture, mask & False)(picture)


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("sift-ransac", "ratio", 2.0),
        ("asift-ransac", "tilts", 0),
        ("gs-gac", "scales", (0.0,)),
        ("gs-chan-vese", "orientations", 0),
        ("dccoseg", "classes", 1),
        ("socoseg", "leak", float("nan")),
    ],
)
def test_parameters_out_of_range_are_refused(name, key, value):
    picture, mask = template("dev", 4)
    with pytest.raises(InputError, match=f"{key} must be"):
        prepare(name, picture, mask, **{key: value})(picture)


def test_copy_mask_stretches_with_the_frame():
    picture, mask = template("dev", 4)
    predict = prepare("copy-mask", picture, mask)
    assert np.array_equal(predict(picture), mask)
    assert (
        jaccard(predict(np.zeros((640, 1200, 3), np.float32)), mask.repeat(2, axis=0).repeat(3, axis=1))
        > 0.99
    )
