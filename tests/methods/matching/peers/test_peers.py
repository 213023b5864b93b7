import numpy as np
import pytest

from segbench.datasets.photos import photo
from segbench.datasets.registry import open_dataset
from segbench.errors import InputError
from segbench.methods.matching.identity import identity
from segbench.methods.matching.peers import adapter
from segbench.methods.matching.peers.optical_flow import dis, tvl1
from segbench.methods.matching.peers.registration import demons, syn
from segbench.methods.matching.pictures import grey, resize_flow
from segbench.metrics.matching import end_point_errors


@pytest.fixture(params=[dis, tvl1, demons, syn], ids=lambda peer: peer.__name__)
def peer(request):
    for module in request.param.segbench_method.requires:
        pytest.importorskip(module)
    return request.param


@pytest.mark.parametrize(("convert", "width"), [(np.asarray, 80), (grey, 72)])
def test_direction_of_a_planted_shift(peer, convert, width):
    scene = convert(photo("tissue")[::2, ::2].astype(np.float32) / 255)
    flow = peer(scene[50:114, 50:130], scene[51:115, 47 : 47 + width])
    assert flow.shape == (64, 80, 2)
    np.testing.assert_allclose(np.median(flow[10:-10, 10:-20], axis=(0, 1)), [3, -1], atol=0.3)


def test_a_large_picture_is_matched_small_and_gets_its_flow_at_full_size(peer, monkeypatch):
    sizes = []
    monkeypatch.setitem(adapter.MOST_PIXELS, peer.__name__, 5000)
    monkeypatch.setattr(
        adapter, "resize_flow", lambda f, shape: sizes.append(f.size / 2) or resize_flow(f, shape)
    )
    scene = photo("tissue").astype(np.float32) / 255
    flow = peer(scene[100:292, 100:340], scene[103:295, 91:331])
    assert sizes == [pytest.approx(5000, rel=0.02)]
    assert flow.shape == (192, 240, 2)
    np.testing.assert_allclose(np.median(flow[30:-30, 30:-30], axis=(0, 1)), [9, -3], atol=0.6)


def test_halves_the_error_of_the_identity_on_silhouettes(peer):
    samples = [case.load() for case in open_dataset("deform:split=dev").cases[1::24]]
    errors = [
        np.mean([np.nanmean(end_point_errors(run(*s.support, s.query), s.truth)) for s in samples])
        for run in (peer, identity)
    ]
    assert errors[0] < errors[1] / 2


@pytest.mark.parametrize(("shape", "other"), [((1, 1), (1, 1)), ((2, 3, 3), (5, 4)), ((3, 300), (3, 300))])
def test_odd_pictures_give_a_finite_flow(peer, shape, other):
    rng = np.random.default_rng(0)
    pair = rng.random(shape, np.float32), rng.random(other, np.float32)
    for reference, target in (pair, map(np.rint, pair)):
        flow = peer(reference, target, iterations=3)
        assert flow.shape == (*shape[:2], 2)
        assert np.isfinite(flow).all()


@pytest.mark.parametrize("value", [0, 2.5, "many"])
def test_a_setting_out_of_range_is_refused(peer, value):
    with pytest.raises(InputError, match="iterations must be a whole number"):
        peer(np.eye(8), np.eye(8), iterations=value)
