import numpy as np
import pytest

from segbench.datasets.photos import photo
from segbench.datasets.registry import open_dataset
from segbench.methods.matching.arap.method import arap
from segbench.methods.matching.arap.pretrained import dino_arap
from segbench.methods.matching.pictures import resize
from segbench.metrics.landmarks import landmark_scores
from tests.methods.networks.test_peers import download

pytestmark = pytest.mark.usefixtures("transformers")


def test_one_scene_is_matched_as_by_arap():
    sample = open_dataset("deform-colour:split=dev").cases[0].load()
    flow, _ = dino_arap(*sample.support, model="never/loaded")(sample.query)
    np.testing.assert_array_equal(flow, arap(*sample.support, sample.query)[0])


@pytest.mark.parametrize(("shape", "patches"), [((90, 120), 60), ((3, 200), 60), ((40, 30), 1)])
def test_any_grid_gives_a_finite_flow(save_dinov2, tmp_path, shape, patches):
    reference, target = (
        resize(photo("coffee") / 255, shape),
        resize(photo("astronaut")[..., 0] / 255, (70, 50)),
    )
    flow, extras = dino_arap(reference, model=save_dinov2(tmp_path), patches=patches)(target)
    assert extras["model"] == "features"
    assert flow.shape == (*shape, 2)
    assert np.isfinite(flow).all()


def test_one_duck_is_found_on_another_that_faces_either_way(data):
    download("facebook/dinov2-small")
    sample = next(case for case in open_dataset("pf-willow").cases if case.group == "duck(S)").load()
    target, landmarks = sample.query, sample.annotations["landmarks"].copy()
    predict = dino_arap(*sample.support, patches=300)
    for mirrored in (0, 1):
        flow, extras = predict(target)
        assert extras["mirrored"] == mirrored
        assert landmark_scores(flow, landmarks, target.shape)["pck_box"] >= 0.7
        target, landmarks[:, 2] = target[:, ::-1].copy(), target.shape[1] - 1 - landmarks[:, 2]
