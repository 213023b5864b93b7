"""A recognition method that also returns extras. Try: segbench run digits -m methods/nearest_mean.py"""

import numpy as np

import segbench


@segbench.method("recognition")
def nearest_mean(train_images, train_labels, test_images):
    """Picks the class whose mean image is nearest."""
    classes = np.unique(train_labels)
    means = np.array([train_images[train_labels == label].mean(axis=0) for label in classes])
    distances = np.linalg.norm(test_images[:, None] - means, axis=(2, 3))
    return classes[distances.argmin(axis=1)], {"distance": distances.min(axis=1)}
