"""A scikit-learn classifier as a recognition method."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import clone

from segbench.methods.registry import method
from segbench.spec import label


def from_estimator(estimator: Any) -> Callable[..., Any]:
    """A method that fits a clone on flattened images, named after the class and its changed settings."""
    blank = clone(estimator, safe=False)

    def fit(train_images: np.ndarray, train_labels: np.ndarray) -> Callable[[np.ndarray], Any]:
        model = clone(blank, safe=False)
        model.fit(train_images.reshape(len(train_images), -1), train_labels)
        return lambda test_images: model.predict(test_images.reshape(len(test_images), -1))

    fit.__doc__ = repr(blank)
    return method("recognition", name=label(type(blank).__name__, _changed_settings(blank)))(fit)


def _changed_settings(estimator: Any) -> dict[str, Any]:
    defaults = signature(type(estimator)).parameters
    settings = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
    plain = {key: value for key, value in settings.items() if isinstance(value, str | int | float | tuple)}
    return {key: value for key, value in plain.items() if key in defaults and value != defaults[key].default}
