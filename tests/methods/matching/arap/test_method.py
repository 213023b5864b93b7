from itertools import islice

import cv2
import numpy as np
import pytest

from benchmarks.tuning.warped_shapes import warped_shapes
from segbench.datasets.photos import photo
from segbench.datasets.registry import open_dataset
from segbench.errors import InputError
from segbench.methods.matching.arap.method import arap
from segbench.methods.matching.peers.optical_flow import dis
from segbench.methods.matching.pictures import grey, pixel_grid, resize, within
from segbench.metrics.matching import end_point_errors, matching_scores


def load(spec, which):
    return [case.load() for case in open_dataset(spec).cases[which]]


def error(reference, target, truth, **options):
    return np.nanmean(end_point_errors(arap(reference, target, **options)[0], truth))


def turned(sample, degrees, scale=1.0):
    """The sample with its target turned and scaled into a square frame."""
    height, width = sample.query.shape[:2]
    side = round(1.15 * scale * max(height, width))
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
    matrix[:, 2] += (side - width) / 2, (side - height) / 2
    target = cv2.warpAffine(sample.query, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
    grid = pixel_grid(sample.query.shape)
    truth = (grid + sample.truth) @ matrix[:, :2].T + matrix[:, 2] - grid
    return sample.support[0], target if target.ndim == 3 else np.rint(target), truth


def test_accuracy_on_silhouettes():
    samples = load("deform:split=dev", np.s_[::5])
    rows = [matching_scores(*s.support, s.query, arap(*s.support, s.query)[0], s.truth) for s in samples]
    for family, floor in (("articulated", 0.5), ("elastic", 1.0)):
        errors = [
            row["epe"] for row, s in zip(rows, samples, strict=True) if s.attributes["family"] == family
        ]
        assert np.mean(errors) < floor
    assert np.mean([row["folds"] for row in rows]) < 0.001


def test_accuracy_on_warped_public_shapes(data):
    samples = islice(warped_shapes("dev"), 7, 21)
    assert np.mean([error(*s.support, s.query, s.truth, max_turn=0) for s in samples]) < 0.75


@pytest.mark.parametrize(("case", "degrees"), [(1, 90), (37, -70), (45, -90), (61, 55), (89, 80)])
def test_silhouettes_survive_a_turn(case, degrees):
    (sample,) = load("deform:split=dev", np.s_[case : case + 1])
    assert error(*turned(sample, degrees)) < 1


def test_a_half_turn_on_request_and_another_scale():
    (sample,) = load("deform:split=dev,size=400", np.s_[57:58])
    assert error(*turned(sample, 170, 0.5), max_turn=180) < 2


def test_separate_components_move_apart():
    reference, target = np.zeros((2, 70, 90), np.float32)
    reference[10:40, 10:22] = target[14:44, 8:20] = 1
    reference[30:50, 50:75] = target[25:45, 54:79] = 1
    reference[65, 3] = 1
    flow, _ = arap(reference, target)
    np.testing.assert_allclose([flow[25, 15], flow[40, 60]], [[-2, 4], [4, -5]], atol=0.3)


def test_accuracy_on_colour_and_grey():
    samples = load("deform-colour:split=dev", np.s_[::5])
    assert np.mean([error(*s.support, s.query, s.truth) for s in samples]) < 0.16
    assert error(grey(samples[1].support[0]), samples[1].query, samples[1].truth) < 0.5


@pytest.mark.parametrize(("degrees", "scale"), [(90, 1.0), (-60, 2.0)])
def test_photographs_survive_a_turn(degrees, scale):
    (sample,) = load("deform-colour:split=dev", np.s_[:1])
    assert error(*turned(sample, degrees, scale)) < 0.4 * scale


SHAPES = [(1, 1), (1, 9), (2, 2), (3, 200), (17, 5), (60, 70)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", ["empty", "full", "speckle", "noise", "dot"])
def test_odd_pictures_give_a_finite_flow(shape, kind):
    rng = np.random.default_rng(0)

    def picture(shape):
        noise = rng.random(shape, np.float32)
        masks = {"empty": noise < 0, "full": noise >= 0, "speckle": noise < 0.5, "dot": noise == noise.max()}
        return masks.get(kind, noise).astype(np.float32)

    for other in (shape, (11, 8)):
        flow, _ = arap(picture(shape), picture(other), max_turn=0)
        assert flow.shape == (*shape, 2)
        assert np.isfinite(flow).all()


@pytest.mark.parametrize("options", [{"max_turn": -1}, {"max_turn": float("nan")}, {"stiffness": 0}])
def test_options_out_of_range_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        arap(np.ones((8, 8)), np.ones((8, 8)), **options)


def test_a_photograph_over_the_size_limit_gets_its_flow_at_full_size(monkeypatch):
    monkeypatch.setattr("segbench.methods.matching.arap.scenes.MOST_PIXELS", 20_000)
    picture = photo("coffee").astype(np.float32) / 255
    flow, _ = arap(picture[20:320, 30:430], picture[14:314, 18:418])
    assert flow.shape == (300, 400, 2)
    assert np.median(flow, axis=(0, 1)) == pytest.approx((12, 6), abs=0.3)


def sliding_layers(shift):
    """A square of one photograph that moves over another, which moves too."""
    ground, square = photo("coffee")[100:260, 150:390] / 255, photo("astronaut")[70:130, 190:250] / 255
    reference, target = ground[5:155, 5:235].astype(np.float32), ground[4:154, 7:237].astype(np.float32)
    reference[40:100, 40:100] = target[50:110, 40 + shift : 100 + shift] = square
    truth = np.full((150, 230, 2), (-2, 1), np.float32)
    truth[40:100, 40:100] = shift, 10
    return reference, target, truth


@pytest.mark.parametrize("shift", [4, 70])
def test_sliding_layers_have_half_the_error_of_dis(shift):
    reference, target, truth = sliding_layers(shift)
    flow, extras = arap(reference, target)
    assert extras["model"] == "layers"
    assert "warning" not in extras
    assert end_point_errors(flow, truth).mean() < end_point_errors(dis(reference, target), truth).mean() / 2


def test_unrelated_photographs_are_reported_and_barely_moved():
    reference, target = (resize(photo(name) / 255, (150, 200)) for name in ("coffee", "astronaut"))
    flow, extras = arap(reference, target)
    assert extras["warning"].startswith("no match found")
    assert np.linalg.norm(flow, axis=2).mean() < 25


def test_a_negative_is_matched_by_its_edges():
    (sample,) = load("deform-colour:split=dev", np.s_[1:2])
    still = np.nanmean(np.linalg.norm(sample.truth, axis=2))
    assert error(*sample.support, 1 - sample.query, sample.truth) < still / 2


@pytest.mark.parametrize("spec", ["sintel", "tss"])
def test_real_pairs_are_matched_better_than_by_dis(data, spec):
    (sample,) = load(spec, np.s_[:1])
    peer = np.nanmean(end_point_errors(dis(*sample.support, sample.query), sample.truth))
    assert error(*sample.support, sample.query, sample.truth) < peer


def test_a_steep_change_of_viewpoint():
    reference = resize(photo("astronaut") / 255, (240, 240))
    homography = np.array([[1.5, 0.1, 0], [0.5, 1.3, -30], [0.005, 0, 1]])
    target = cv2.warpPerspective(reference, homography, (240, 240))
    grid = pixel_grid(reference.shape)
    ends = cv2.perspectiveTransform(grid, homography)
    assert error(reference, target, np.where(within(ends, target.shape)[..., None], ends - grid, np.nan)) < 1
