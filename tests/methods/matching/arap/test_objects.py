import cv2
import numpy as np
import pytest

from segbench.methods.matching.arap import objects
from segbench.methods.matching.pictures import pixel_grid, resize
from segbench.methods.networks.dinov2 import patch_grid


@pytest.fixture
def colours_as_features(monkeypatch):
    """For the network: a patch is described by its mean colour, and stands out unless it is black."""

    def features(picture, *, patches, **_):
        colours = resize(picture, patch_grid(picture.shape, patches))
        waves = np.dstack([wave(pace * colours) for wave in (np.cos, np.sin) for pace in (4, 9, 14)])
        return waves / np.linalg.norm(waves, axis=2, keepdims=True)

    def placeless(picture, *, patches, **_):
        salience = resize(picture[..., 2], patch_grid(picture.shape, patches)) + 0.001
        return features(picture, patches=patches), salience

    monkeypatch.setattr(objects, "patch_features", features)
    monkeypatch.setattr(objects, "placeless_features", placeless)


@pytest.mark.usefixtures("colours_as_features")
@pytest.mark.parametrize("mirrored", [0, 1])
def test_an_object_is_followed_through_a_planted_affine_map(mirrored):
    reference, inside = np.zeros((240, 320, 3), np.float32), np.s_[20:180, 100:300]
    reference[inside] = np.dstack([pixel_grid((160, 200)) / [200, 160], np.ones((160, 200))])
    affine = np.array([[1.7, 0.3, -130.0], [-0.2, 1.5, 90.0]])
    if mirrored:
        affine[0] = [0, 0, 499] - affine[0]
    target = cv2.warpAffine(reference, affine, (500, 400))
    flow, extras = objects.ObjectMatcher(reference, "", 600, np.pi / 2, 1.0, mirror=True)(target)
    pixels = pixel_grid(reference.shape)
    errors = np.linalg.norm(pixels + flow - cv2.transform(pixels, affine), axis=2)
    assert extras == {"mirrored": mirrored}
    assert errors[inside].mean() < 4  # a patch of the whole target is 21 pixels wide


def test_the_box_holds_the_strongest_piece_and_leaves_out_a_look_alike():
    weight = np.zeros((20, 30))
    weight[4:10, 4:12], weight[14:18, 24:28] = 1, 1
    left, top, right, bottom = objects.box_round(objects.strongest_piece(weight), (200, 300))
    assert 0 < left <= 40 and 0 < top <= 40 and 120 <= right <= 160 and 100 <= bottom <= 140
