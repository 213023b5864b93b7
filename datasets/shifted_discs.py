"""A dataset as a generator. Try: segbench run datasets/shifted_discs.py:count=20 -m identity -m dis"""

import numpy as np

import segbench


@segbench.dataset("matching")
def shifted_discs(*, count=6, reach=5):
    """A disc, moved by up to ``reach`` pixels each way."""
    y, x = np.indices((48, 64))
    reference = np.hypot(x - 32, y - 24) < 12
    for index in range(count):
        dx, dy = np.random.default_rng(index).integers(-reach, reach + 1, 2)
        yield {
            "reference": reference,
            "target": np.roll(reference, (dy, dx), axis=(0, 1)),
            "truth": np.tile([dx, dy], (48, 64, 1)),
            "valid": reference,
            "group": f"disc-{index}",
            "attributes": {"distance": np.hypot(dx, dy)},
        }
