import numpy as np
import pytest
from sklearn.datasets import load_digits


@pytest.fixture(scope="session")
def digits():
    """Training images and labels, then test images and labels."""
    loaded = load_digits()
    images, labels = (loaded.images / 16).astype(np.float32), loaded.target
    return images[:1200], labels[:1200], images[1200:], labels[1200:]
