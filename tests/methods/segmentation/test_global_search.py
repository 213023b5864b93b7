from itertools import product

import numpy as np
import pytest

from segbench.methods.segmentation.edges import edge_indicator
from segbench.methods.segmentation.global_search import gs_chan_vese, gs_gac, posed_shapes
from segbench.metrics.segmentation import jaccard, outline

MASK = np.zeros((20, 24), bool)
MASK[3:15, 4:9] = MASK[11:15, 4:16] = True


def brute_force(image, energy):
    """The best of all 8 x 3 poses at every place."""
    placed = []
    for shape, _ in posed_shapes(MASK, 8, [0.8, 1, 1.25]):
        room = np.subtract(image.shape[:2], shape.shape)
        for top, left in product(range(room[0] + 1), range(room[1] + 1)):
            placed.append(np.pad(shape, ((top, room[0] - top), (left, room[1] - left))))
    best = min(placed, key=energy)
    return best, energy(best)


@pytest.fixture(params=range(2))
def image(request):
    return np.random.default_rng(request.param).random((23, 29, 3), np.float32)


@pytest.mark.parametrize("mean", [True, False])
def test_gac_equals_brute_force(image, mean):
    g = edge_indicator(image, 1.5)
    expected, least = brute_force(image, lambda mask: (np.mean if mean else np.sum)(g[outline(mask)]))
    found, extras = gs_gac(None, MASK, image, mean=mean)
    assert np.array_equal(found, expected) and extras["energy"] == pytest.approx(least, rel=1e-4)


@pytest.mark.parametrize("colour", [True, False])
def test_chan_vese_equals_brute_force(image, colour):
    values = image if colour else image @ (0.299, 0.587, 0.114)

    def error(region):
        return np.square(values[region] - values[region].mean(axis=0)).sum(dtype=float)

    expected, least = brute_force(image, lambda mask: error(mask) + error(~mask) - error(mask | True))
    found, extras = gs_chan_vese(None, MASK, image, colour=colour)
    assert np.array_equal(found, expected) and extras["energy"] == pytest.approx(least, rel=1e-3)


def test_poses_are_the_stated_turns_and_scales():
    large = MASK.repeat(8, axis=0).repeat(8, axis=1)
    shapes = [shape for shape, _ in posed_shapes(large, 8, [1, 1.25])]
    assert all(np.array_equal(shapes[2 * turn], np.rot90(shapes[0], turn)) for turn in range(4))
    assert [shape.sum() / large.sum() for shape in shapes] == pytest.approx([1] * 8 + [1.25**2] * 8, rel=0.03)


def test_a_template_of_higher_resolution_keeps_its_share_of_the_frame():
    large = MASK.repeat(8, axis=0).repeat(8, axis=1)
    small = large[::4, ::4]
    assert jaccard(gs_chan_vese(None, large, small.astype(np.float32))[0], small) > 0.95
