"""The floor of every matching table."""

import numpy as np

from segbench.methods.registry import method


@method("matching", kind="ours")
def identity(reference: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Zero flow: every pixel stays where it is."""
    return np.zeros((*reference.shape[:2], 2), np.float32)
