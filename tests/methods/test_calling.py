import numpy as np
import pytest
from sklearn.datasets import load_digits

import segbench
from segbench.methods.registry import builtin_methods
from segbench.tasks import get_task
from segbench.workers.forms import is_two_stage

SHAPE = np.pad(np.ones((10, 14), bool), ((7, 7), (5, 9)))
MOVED = np.roll(SHAPE, (1, 2), (0, 1))


def built_in(task, name):
    return builtin_methods()[task, name].load()


def first(returned):
    return returned[0] if isinstance(returned, tuple) else returned


def test_every_built_in_that_takes_pictures_converts_them():
    for (task, _), item in builtin_methods().items():
        if task != "recognition" and not item.install_hint():
            with pytest.raises(segbench.InputError, match="must be bytes or in"):
                staged = is_two_stage(item.load(), get_task(task))
                item.load()(SHAPE * 4000.5, *[SHAPE] * (len(get_task(task).arguments) - 1 - staged))


@pytest.mark.parametrize("white", [np.uint8(255), 255, 255.0, np.uint16(65535), True])
@pytest.mark.parametrize("name", ["ddm", "idm", "dis"])
def test_matching_on_any_usual_scale(name, white):
    method = built_in("matching", name)
    expected = first(method(SHAPE.astype(np.float32), MOVED.astype(np.float32)))
    assert np.array_equal(first(method(SHAPE * white, target=MOVED * white)), expected)


def test_a_predictor_converts_its_picture_too():
    sample = segbench.open_dataset("leaves:tier=easy").cases[0].load()
    template, mask, image = (np.rint(x * 255).astype(np.uint8) for x in (*sample.support, sample.query))
    found = built_in("segmentation", "sift-ransac")(template, mask)(image)[0]
    assert (found & sample.truth).sum() / (found | sample.truth).sum() > 0.95


@pytest.mark.parametrize("name", ["ddm", "hmdm-ridge"])
def test_recognition_takes_its_scale_from_the_training_images(name):
    digits = load_digits()
    images, labels = np.rint(digits.images[:160] * 255 / 16).astype(np.uint8), digits.target[:100]
    unit = images / np.float32(255)
    expected = built_in("recognition", name)(unit[:100], labels)
    found = built_in("recognition", name)(images[:100], labels)
    assert np.array_equal(found.kneighbors(images[100:], 2), expected.kneighbors(unit[100:], 2))
    assert np.array_equal(found(images[100:])[0], expected(unit[100:])[0])
    with pytest.raises(segbench.InputError, match="Give both one scale"):
        expected(images[100:])
