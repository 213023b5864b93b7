import numpy as np

from segbench.methods.matching.arap.descriptors import Likeness
from segbench.methods.matching.arap.objects import WIDE


def test_a_planted_shift_is_found_among_false_matches_and_scaled_to_the_pictures():
    rng = np.random.default_rng(0)
    second = rng.normal(size=(30, 40, 32)).astype(np.float32)
    second /= np.linalg.norm(second, axis=2, keepdims=True)
    first = second[8:28, 13:38].copy()
    false = rng.random(first.shape[:2]) < 0.4
    first[false] = rng.permutation(second.reshape(-1, 32))[: false.sum()]
    likeness = Likeness(first, second, WIDE)
    places = likeness.fit(likeness.poses(1, np.pi / 2)[0]).places
    flow = likeness.flow(places, (80, 100), (240, 320))  # patches of 4 pixels, and of 8
    y, x = np.indices((80, 100)) + 0.5
    errors = np.linalg.norm(flow - np.dstack([x + 13 * 8, y + 8 * 8]), axis=2)
    assert np.mean(errors < 1) > 0.8
