import cv2
import numpy as np
import pytest

import segbench
from segbench.errors import ParameterError
from segbench.methods.networks.sam2 import Masks
from segbench.methods.segmentation.locate_zoom.following import Sighting, window_round
from segbench.methods.segmentation.locate_zoom.method import locate_zoom
from segbench.metrics.segmentation import jaccard
from segbench.plan.recipes import resolve
from tests.methods.networks.test_peers import disc, download
from tests.methods.segmentation.affine_vote.test_method import figure

SMALL = {"locate_size": 224, "zoom_size": 224}


@pytest.fixture
def weights(transformers, monkeypatch):
    """The published weights, with DINOv2 on a coarse grid."""
    from segbench.methods.segmentation.dinov2 import likeness_model

    download("facebook/sam2.1-hiera-tiny")
    download("facebook/dinov2-small")
    monkeypatch.setitem(likeness_model.__kwdefaults__, "patches", 300)


def test_a_rigid_match_loads_no_network(monkeypatch):
    monkeypatch.setattr("segbench.methods.networks.loading._load", None)
    for case in list(segbench.open_dataset("leaves:tier=hard,split=dev").cases)[:30:10]:
        sample = case.load()
        mask, extras = locate_zoom(*sample.support)(sample.query)
        assert extras["outcome"] == "matched" and jaccard(sample.truth, mask) > 0.9


def test_a_figure_that_has_moved_its_limbs_and_shrunk(weights):
    picture, truth = figure((160, -40, 70, -5), 40)
    picture, truth = (
        np.pad(picture, ((0, 200), (300, 0), (0, 0)), "edge"),
        np.pad(truth, ((0, 200), (300, 0))),
    )
    mask, extras = locate_zoom(*figure((100, -100, 15, -15), 0), **SMALL)(picture)
    assert jaccard(truth, mask) > 0.85 and extras["outcome"] != "matched"


def test_another_object_of_the_class(data, weights):
    cases = segbench.open_dataset("caltech101:split=dev").cases
    sample = [case for case in cases if case.group == "brain"][-1].load()
    assert jaccard(sample.truth, locate_zoom(*sample.support, **SMALL)(sample.query)[0]) > 0.8


def test_an_object_that_has_turned_and_changed_is_outlined_again(data, weights):
    clip = [case for case in segbench.open_dataset("davis:split=dev").cases if case.group == "car-shadow"]
    sample, turn = clip[3].load(), cv2.getRotationMatrix2D((400, 240), 55, 0.8)
    picture, truth = (
        cv2.warpAffine(part.astype(np.float32), turn, (854, 480), borderMode=cv2.BORDER_REPLICATE)
        for part in (sample.query, sample.truth)
    )
    mask, extras = locate_zoom(*sample.support, **SMALL)(picture)
    assert extras["outcome"] == "reshaped" and jaccard(truth > 0.5, mask) > 0.8


def test_odd_pictures(weights):
    segment = locate_zoom(*disc(90, 60), locate_size=128, zoom_size=128)
    for picture in (
        np.zeros((1, 1, 3), np.float32),
        np.random.default_rng(0).random((3, 200, 3), np.float32),
    ):
        mask, extras = segment(picture)
        assert (mask.shape, mask.dtype) == (picture.shape[:2], bool) and 0 <= extras["confidence"] < 0.5


def test_a_size_is_checked_before_any_picture():
    with pytest.raises(ParameterError, match="zoom_size"):
        locate_zoom(*disc(90, 60), zoom_size=300)


def test_other_weights_in_either_folder_are_another_version(save_dinov2, tmp_path):
    def key(seed):
        return resolve(f"locate-zoom:dino_model={save_dinov2(tmp_path, seed)}", ["segmentation"])[0].key

    assert key(0) == key(0) != key(1)


def test_a_sighting_drops_faint_pieces_and_knows_when_it_is_cut_off():
    def seen(*boxes):
        logits = np.full((40, 60), -5, np.float32)
        for corner, opposite, logit in boxes:
            cv2.rectangle(logits, corner, opposite, logit, -1)
        return Sighting(Masks(logits[None], np.ones(1), 1), np.s_[:40, 20:80], (100, 100))

    firm = (10, 0), (19, 9), 10  # at the picture's own top
    with_others = seen(firm, ((30, 20), (34, 24), 4), ((50, 20), (59, 29), 2))
    assert (with_others.core.sum(), with_others.region.sum()) == (100, 125)
    assert not with_others.is_cut_off() and seen(firm, ((50, 20), (59, 29), 9)).is_cut_off()
    assert not seen().region.any()


def test_windows_stay_in_the_picture():
    region = np.zeros((100, 200), bool)
    assert region[window_round(region, 0.2)].shape == region.shape
    region[:50, 100:150] = True
    assert window_round(region, 0.2) == np.s_[0:61, 89:161]
