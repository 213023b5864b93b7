import numpy as np
import pytest

import segbench
from segbench.methods.matching.distortion import hmdm, hmm, idm
from segbench.methods.matching.lattice import to_lattice
from segbench.tasks import get_task

METHODS = pytest.mark.parametrize("match", [idm, hmm, hmdm])


@METHODS
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (30, 41), (33, 20, 3), (300, 170)])
def test_a_picture_matches_itself_without_moving(match, shape):
    picture = np.random.default_rng(0).random(shape, np.float32)
    flow = match(picture, picture)
    assert flow.shape == (*shape[:2], 2)
    assert not flow.any()


@METHODS
@pytest.mark.parametrize("scale", [1, 3])
def test_a_planted_shift_is_found_in_pixels_with_x_first(match, scale):
    texture = np.random.default_rng(0).random((40, 50, 3), np.float32).repeat(scale, 0).repeat(scale, 1)
    flow = match(texture, np.roll(texture, (-2 * scale, 3 * scale), axis=(0, 1)), size=50, context=1)
    inner = flow[8 * scale : -8 * scale, 8 * scale : -8 * scale]
    np.testing.assert_allclose(inner, np.broadcast_to((3 * scale, -2 * scale), inner.shape), atol=1e-4)


def test_idm_minimises_the_data_term_of_the_other_methods():
    reference, target = np.random.default_rng(0).random((2, 12, 17, 3), np.float32)
    costs = to_lattice(reference, target, feature="auto").costs(3)
    u, v = idm(reference, target, radius=3).astype(int).transpose(2, 0, 1) + 3
    np.testing.assert_allclose(costs[(*np.indices(u.shape), v, u)], costs.min(axis=(2, 3)), atol=1e-6)


@pytest.mark.parametrize(("match", "floor"), [(idm, 0.78), (hmm, 0.82), (hmdm, 0.84)])
def test_the_matching_ratio_on_deform(match, floor):
    samples = [case.load() for case in segbench.open_dataset("deform:split=dev").cases[1::10]]
    scores = [get_task("matching").score(sample, match(*sample.support, sample.query)) for sample in samples]
    assert np.mean([score["matching_ratio"] for score in scores]) > floor


@pytest.mark.parametrize("setting", [{"radius": -1}, {"context": 99}, {"penalty": np.nan}, {"size": 1}])
def test_a_setting_out_of_range_is_named(setting):
    with pytest.raises(segbench.InputError, match=next(iter(setting))):
        hmm(np.zeros((8, 8)), np.zeros((8, 8)), **setting)
