import cv2
import numpy as np
from scipy.spatial.distance import cdist

from segbench.methods.segmentation import features
from segbench.methods.segmentation.features import grey_bytes, nearest, sift


def texture(height=120, width=160):
    noise = cv2.GaussianBlur(np.random.default_rng(0).random((height, width), np.float32), (0, 0), 2)
    return grey_bytes(cv2.normalize(noise, None, 0, 1, cv2.NORM_MINMAX))


def test_points_and_frames_follow_a_quarter_turn():
    grey = texture()
    turn = np.array([[0.0, 1, 0], [-1, 0, grey.shape[1] - 1]])
    expected, found = sift(grey, root=True).mapped(turn), sift(np.rot90(grey).copy(), root=True)
    matched = found[nearest(expected.descriptors, found.descriptors)[0][:, 0]]
    assert np.median(np.linalg.norm(matched.points - expected.points, axis=1)) < 0.05
    assert np.median(np.abs(matched.frames - expected.frames)) < 0.05


def test_tiles_find_the_same_points_once(monkeypatch):
    grey = texture(200, 300)
    whole = sift(grey)
    monkeypatch.setattr(features, "_TILE", 128)
    tiled = sift(grey)
    assert abs(len(tiled) - len(whole)) <= 0.02 * len(whole)
    assert np.mean(cdist(whole.points, tiled.points).min(axis=1) < 0.01) > 0.98


def test_mask_and_limit_keep_the_strongest_inside():
    grey = texture()
    mask = np.zeros(grey.shape, bool)
    mask[:, :60] = True
    some = sift(grey, mask, limit=10)
    assert some.points[:, 0].max() < 60
    np.testing.assert_array_equal(some.strengths, sift(grey, mask).strengths[:10])


def test_blank_and_tiny_pictures_have_no_features():
    for shape in [(50, 50), (1, 1), (2, 300)]:
        found = sift(np.zeros(shape, np.uint8))
        assert found.descriptors.shape == (0, 128)
        assert nearest(np.eye(128, dtype=np.float32), found.descriptors, 2)[0].shape == (128, 0)


def test_nearest_agrees_with_all_distances(monkeypatch):
    monkeypatch.setattr(features, "_BLOCK", 500)
    descriptors = sift(texture()).descriptors
    indices, distances = nearest(descriptors[:40], descriptors[40:], 2)
    table = cdist(descriptors[:40], descriptors[40:])
    np.testing.assert_array_equal(indices, table.argsort(axis=1)[:, :2])
    np.testing.assert_allclose(distances, np.sort(table, axis=1)[:, :2], atol=1e-5)
