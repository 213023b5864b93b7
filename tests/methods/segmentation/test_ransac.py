import numpy as np
import pytest

from segbench.datasets.leaves import template
from segbench.methods.segmentation.features import Features
from segbench.methods.segmentation.ransac import distinctive_matches, fit_affine, sift_ransac


def features(points, descriptors):
    unit = np.array(descriptors, np.float32) / np.linalg.norm(descriptors, axis=1, keepdims=True)
    return Features(np.array(points, float), np.zeros((len(points), 2, 2)), unit, np.zeros(len(points)))


def test_a_twin_descriptor_spoils_a_match_only_from_elsewhere():
    one, descriptors = features([(0, 0)], [(1, 0, 0)]), [(1, 0.1, 0), (1, 0, 0.101), (0, 1, 0), (0, 0, 1)]
    for twin, expected in [((11, 10), [[10, 10]]), ((50, 10), [])]:
        picture = features([(10, 10), twin, (90, 0), (0, 90)], descriptors)
        assert distinctive_matches(one, picture, 0.9)[1].tolist() == expected


def test_fit_survives_outliers_and_refuses_a_mirror():
    rng = np.random.default_rng(0)
    sources, affine = rng.uniform(0, 300, (100, 2)), np.array([[0.9, 0.4, 20], [-0.2, 0.7, 50]])
    targets = sources @ affine[:, :2].T + affine[:, 2]
    targets[30:] = rng.uniform(0, 300, (70, 2))
    found, inliers = fit_affine(sources, targets, 1)
    assert inliers == 30 and found == pytest.approx(affine, abs=1e-2)
    assert fit_affine(sources, sources * (-1, 1), 1)[1] == fit_affine(sources[:3], targets[:3], 1)[1] == 0


def test_outcomes_name_what_was_lacking():
    picture, mask = template("dev", 0)
    assert sift_ransac(picture * 0, mask)(picture)[1]["outcome"] == "too few features in the template"
    assert sift_ransac(picture, mask)(picture * 0)[1]["outcome"] == "too few features in the picture"
    found, extras = sift_ransac(picture, mask, ratio=0.5)(template("dev", 1)[0])
    assert extras["outcome"] == "no match" and not found.any()
