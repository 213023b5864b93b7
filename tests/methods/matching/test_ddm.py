"""DDM, its continuous form and its two MRF rivals, as methods."""

import cv2
import numpy as np
import pytest

from benchmarks.baselines import ddm_plain
from segbench.datasets.registry import open_dataset
from segbench.errors import InputError
from segbench.methods.matching.ddm import ddm, lattice_energy
from segbench.methods.matching.ddm_continuous import ddm_continuous
from segbench.methods.matching.duchenne import duchenne
from segbench.methods.matching.lattice import to_lattice
from segbench.methods.matching.pictures import resize_flow
from segbench.methods.matching.shekhovtsov import shekhovtsov
from segbench.methods.models.springs import Springs
from segbench.metrics.matching import matching_scores

METHODS = [ddm, ddm_continuous, shekhovtsov, duchenne]


def samples(name, chosen):
    return [case.load() for case in open_dataset(name).cases[chosen]]


def mean_scores(method, cases):
    rows = [matching_scores(*s.support, s.query, method(*s.support, s.query)[0], s.truth) for s in cases]
    return {name: np.mean([row[name] for row in rows]) for name in rows[0]}


@pytest.mark.parametrize(
    ("method", "ratio", "error"),
    [(ddm, 0.92, 2.2), (ddm_continuous, 0.93, 1.6), (shekhovtsov, 0.9, 2.6), (duchenne, 0.86, 4.5)],
)
def test_accuracy_on_silhouettes(method, ratio, error):
    scores = mean_scores(method, samples("deform:split=dev", np.s_[::27]))
    assert scores["matching_ratio"] > ratio and scores["epe"] < error


@pytest.mark.parametrize("method", METHODS)
def test_accuracy_on_photographs(method):
    assert mean_scores(method, samples("deform-colour:split=dev", np.s_[:1]))["epe"] < 2.0  # of 3.1


def test_under_a_large_warp_of_a_photograph_no_rival_has_less_energy():
    (sample,) = [c.load() for c in open_dataset("deform-colour:split=dev").cases if c.name == "1-4"][-1:]
    pair = sample.support[0], sample.query
    lattice, (flow, extras) = to_lattice(*pair, feature="auto"), ddm(*pair)
    rival = resize_flow(shekhovtsov(*pair)[0], lattice.reference.shape).clip(-20, 20)
    assert extras["energy"] < lattice_energy(lattice, Springs(0.02, 0.02), rival, 20)
    assert matching_scores(*pair, flow, sample.truth)["epe"] < 2.5


def test_without_passes_a_photograph_moves_by_whole_elements():
    flow, extras = ddm(*np.random.default_rng(0).random((2, 20, 26, 3), np.float32), radius=4, passes=0)
    assert (flow == flow.round()).all() and extras["energy"] == pytest.approx(extras["energy_expansion"])


def test_energies_are_the_baselines_and_no_higher_than_it_reaches():
    rows = []
    for sample in samples("deform:size=32,split=dev", np.s_[2::32]):
        pair = sample.support[0], sample.query
        plain = ddm_plain.ddm_plain(*pair, radius=8)[1]
        (flow, fast), (labels, _) = ddm(*pair, radius=8), ddm(*pair, radius=8, passes=0)
        real, continuous = ddm_continuous(*pair)
        assert fast["energy_expansion"] == pytest.approx(ddm_plain.energy(*pair, labels))
        assert fast["energy"] == pytest.approx(ddm_plain.energy(*pair, flow), rel=1e-4)
        assert continuous["energy"] == pytest.approx(ddm_plain.energy(*pair, real), rel=1e-3)
        full = ddm(*pair, radius=8, schedule="full")[1]
        rows.append([[e["energy_expansion"], e["energy"]] for e in (plain, fast, full, plain | continuous)])
    plain, fast, full, continuous = np.mean(rows, axis=0)
    assert (fast <= plain).all() and (full < 1.1 * plain).all() and continuous[1] < plain[1]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("feature", ["pixel", "rgb", "gradient", "hog"])
def test_a_planted_shift_comes_back_at_full_resolution(method, feature):
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(100, 130, 3)), (0, 0), 4)
    scene = np.clip(0.5 + 4 * noise, 0, 1).astype(np.float32)
    flow, _ = method(scene[6:96, 3:120], scene[3:93, 9:126], feature=feature, size=39)
    assert flow.shape == (90, 117, 2)
    assert np.median(np.linalg.norm(flow - [-6, 3], axis=-1)) < 0.5


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "shapes", [((1, 1), (1, 1)), ((1, 9), (4, 3, 3)), ((300, 2, 3), (7, 5, 3)), ((3, 90), (3, 90))]
)
def test_odd_shapes(method, shapes):
    flow, _ = method(*(np.random.default_rng(0).random(shape, np.float32) for shape in shapes))
    assert flow.shape == (*shapes[0][:2], 2) and np.isfinite(flow).all()


@pytest.mark.parametrize("method", METHODS)
def test_nothing_moves_between_blank_or_equal_pictures(method):
    for picture in np.zeros((20, 24), np.float32), np.pad(np.ones((8, 10), np.float32), 7):
        flow, extras = method(picture, picture)
        assert not flow.any() and extras["energy"] == 0


@pytest.mark.parametrize("method", [ddm, shekhovtsov, duchenne])
@pytest.mark.parametrize("radius", [0, 1, 7])
def test_the_radius_bounds_the_flow(method, radius):
    flow, _ = method(*np.random.default_rng(0).random((2, 20, 26), np.float32), radius=radius)
    assert np.abs(flow).max() <= radius


@pytest.mark.parametrize(
    ("method", "setting"),
    [
        (ddm, {"radius": -1}),
        (ddm, {"sweeps": 0}),
        (ddm, {"kb": -1.0}),
        (ddm_continuous, {"size": 10**6}),
        (ddm_continuous, {"iterations": 0}),
        (shekhovtsov, {"smoothness": np.nan}),
        (duchenne, {"crossing": -1.0}),
    ],
)
def test_bad_settings_are_named(method, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        method(np.zeros((4, 4), np.float32), np.zeros((4, 4), np.float32), **setting)
