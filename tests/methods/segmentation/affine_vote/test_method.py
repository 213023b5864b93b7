import cv2
import numpy as np
import pytest
from skimage import data as photos

from segbench.datasets.registry import open_dataset
from segbench.errors import InputError
from segbench.methods.segmentation.affine_vote.method import affine_vote

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def jaccard(first, second):
    return (first & second).sum() / (first | second).sum()


def scores(spec, chosen):
    samples = [case.load() for case in list(open_dataset(spec).cases)[chosen]]
    return [jaccard(affine_vote(*sample.support)(sample.query)[0], sample.truth) for sample in samples]


def photo(name, size):
    return cv2.resize(getattr(photos, name)(), size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def grey(image):
    return image.mean(axis=2, keepdims=True).repeat(3, axis=2)


@pytest.fixture(scope="module")
def leaf():
    return next(iter(open_dataset("leaves:tier=medium,split=dev").cases)).load()


def pasted(leaf, width, turn, size):
    """The leaf, so many pixels wide, on a photograph of ``size``."""
    template, mask = leaf.support
    left, top, across, down = cv2.boundingRect(mask.astype(np.uint8))
    centre, scale = (left + across / 2, top + down / 2), width / across
    affine = cv2.getRotationMatrix2D(centre, turn, scale)
    affine[:, 2] += np.array(size) * 0.55 - centre
    moved = cv2.warpAffine(cv2.GaussianBlur(template, (0, 0), 0.4 / scale), affine, size)
    truth = cv2.warpAffine(mask.astype(np.float32), affine, size) > 0.5
    return np.where(truth[..., None], moved, photo("coffee", size)), truth


def figure(arms, shift):
    """A jointed figure on a photograph, which no affine map carries from one pose to another."""
    layers = np.zeros((240, 360, 4), np.float32)
    neck, hip = np.array([150 + shift, 90]), np.array([150 + shift, 150])
    for joint, angle in zip((neck, neck, hip, hip), np.radians(arms), strict=True):
        end = joint + 60 * np.array([np.sin(angle), np.cos(angle)])
        cv2.line(layers, joint, end.astype(int), (0.2, 0.6, 0.3, 1), 14)
    cv2.line(layers, neck, hip, (0.25, 0.3, 0.7, 1), 34)
    mask = layers[..., 3] > 0
    noise = np.random.default_rng(shift).normal(0, 0.02, (240, 360, 3)).astype(np.float32)
    scene = np.roll(photo("coffee", (360, 240)), -shift, axis=1)
    return (np.where(mask[..., None], layers[..., :3], scene) + noise).clip(0, 1), mask


@pytest.mark.parametrize(("tier", "floor"), [("medium", 0.975), ("hard", 0.93), ("extreme", 0.7)])
def test_accuracy_on_leaves(tier, floor):
    assert np.mean(scores(f"leaves:tier={tier},split=dev", slice(0, 120, 10))) > floor


@pytest.mark.parametrize(("spec", "step", "floor"), [("oxford", 2, 0.96), ("davis", 5, 0.75)])
def test_accuracy_on_photographs(data, spec, step, floor):
    assert np.mean(scores(spec, slice(None, None, step))) > floor


@pytest.mark.parametrize(
    ("before", "after", "size"), [(40, 46, (640, 480)), (200, 70, (640, 480)), (1500, 2000, (4000, 3000))]
)
def test_objects_of_any_size(leaf, before, after, size):
    picture, truth = pasted(leaf, after, 100, size)
    mask, extras = affine_vote(*pasted(leaf, before, 0, size))(picture)
    assert extras["outcome"] == "matched"
    assert jaccard(mask, truth) > 0.9


@pytest.mark.parametrize(("first", "second"), [(grey, grey), (grey, np.copy), (np.copy, grey)])
def test_grey_on_either_side(leaf, first, second):
    template, mask = leaf.support
    assert jaccard(affine_vote(first(template), mask)(second(leaf.query))[0], leaf.truth) > 0.95


def test_a_change_of_pose_needs_appearance():
    template = figure((100, -100, 15, -15), 0)
    picture, truth = figure((160, -40, 70, -5), 40)
    mask, extras = affine_vote(*template)(picture)
    assert extras["outcome"] in ("reshaped", "by appearance")
    assert jaccard(mask, truth) > 0.85
    assert jaccard(affine_vote(*template, model="rigid")(picture)[0], truth) < 0.7


def test_rigid_keeps_hidden_parts_and_appearance_does_not(leaf):
    template = pasted(leaf, 180, 0, (400, 320))
    picture, truth = pasted(leaf, 170, 10, (400, 320))
    picture[:, 250:] = photo("coffee", (400, 320))[:, 250:]
    rigid, visible = (affine_vote(*template, model=model)(picture)[0] for model in ("rigid", "appearance"))
    assert jaccard(rigid, truth) > 0.95
    assert visible[:, 255:].sum() < 0.2 * truth[:, 255:].sum()


def test_confidence_is_low_without_the_object(leaf):
    segment = affine_vote(*leaf.support)
    assert segment(leaf.query)[1]["confidence"] > 0.9
    assert segment(photo("rocket", (400, 320)))[1]["confidence"] < 0.4


def test_a_small_part_of_another_object_is_no_match(data):
    cases = open_dataset("caltech101:split=dev,pairs=10000").cases
    (sample,) = (case.load() for case in cases if (case.group, case.name) == ("anchor", "0001--0002"))
    assert affine_vote(*sample.support)(sample.query)[1]["outcome"] != "matched"


def test_a_result_does_not_depend_on_earlier_pictures():
    template, (picture, _) = figure((100, -100, 15, -15), 0), figure((160, -40, 70, -5), 40)
    segment = affine_vote(*template)
    first, extras = segment(picture)
    segment(picture[::-1, :200])
    second, again = segment(picture)
    assert np.array_equal(first, second)
    assert extras == again


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (1, 900), (700, 3), (9, 9), (120, 160)])
@pytest.mark.parametrize("noisy", [False, True])
def test_featureless_and_odd_pictures(leaf, shape, noisy):
    picture = np.random.default_rng(0).random((*shape, 3), np.float32) * noisy
    mask, extras = affine_vote(*leaf.support)(picture)
    assert (mask.shape, mask.dtype) == (shape, bool)
    assert 0 <= extras["confidence"] < 0.5


@pytest.mark.parametrize(
    "part",
    [np.s_[:, :], np.s_[30, 40], np.s_[30, :], np.s_[:, 0], np.s_[::7, ::7], np.s_[1:], np.s_[9:40, 9:50]],
)
@pytest.mark.parametrize("contrast", [0, 1])
def test_featureless_and_odd_templates(part, contrast):
    template = photo("chelsea", (80, 60)) * contrast
    mask = np.zeros((60, 80), bool)
    mask[part] = True
    found, extras = affine_vote(template, mask)(template[:, 5:])
    assert (found.shape, found.dtype) == ((60, 75), bool)
    assert 0 <= extras["confidence"] <= 1


def test_an_empty_mask_is_refused(leaf):
    with pytest.raises(InputError, match="empty"):
        affine_vote(leaf.support[0], np.zeros_like(leaf.support[1]))
