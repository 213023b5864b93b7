"""The recognition models outside the benchmark: as a scikit-learn classifier, and as a distance function."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from segbench.catalog import parameters_of
from segbench.errors import InputError, unknown
from segbench.methods.recognition import nearest
from segbench.methods.recognition.hmdm_ridge import hmdm_ridge
from segbench.methods.recognition.inputs import as_images
from segbench.methods.recognition.neighbours import NearestNeighbours
from segbench.ranges import check_whole

_DISTANCES: dict[str, Callable[..., NearestNeighbours]] = {
    "euclidean": nearest.euclidean,
    "tangent": nearest.tangent,
    "idm": nearest.idm,
    "hmm": nearest.hmm,
    "hmdm": nearest.hmdm,
    "hungarian": nearest.hungarian,
    "ddm": nearest.ddm,
}
_MODELS = _DISTANCES | {"hmdm-ridge": hmdm_ridge}


def pairwise_distances(
    queries: Any, references: Any = None, model: str = "idm", **settings: Any
) -> np.ndarray:
    """The distance from every query image to every reference image, ``(len(queries), len(references))``.

    The deformation models explain each pixel of the query by the reference, so they are not symmetric.

    Parameters
    ----------
    queries, references : stacks ``(n, height, width)`` of one size, with background 0. The references
        default to the queries.
    model : "euclidean", "tangent", "idm", "hmm", "hmdm", "hungarian" or "ddm".
    settings : those of the recognition method of that name, such as ``warp``, ``context`` and ``features``.
    """
    if model not in _DISTANCES:
        raise unknown("model", model, _DISTANCES)
    parameters = parameters_of(_DISTANCES[model])
    known = [name for name in parameters if name not in ("k", "shortlist")]
    for name in settings:
        if name not in known:
            raise unknown(f"setting of {model}", name, known)
    queries = as_images(queries, "queries")
    references = queries if references is None else as_images(references, "references", queries.shape[1:])
    if not len(references):
        return np.empty((len(queries), 0))
    if "shortlist" in parameters:
        settings["shortlist"] = 0
    return _DISTANCES[model](references, np.zeros(len(references)), **settings).distances(queries)


class DeformationClassifier(ClassifierMixin, BaseEstimator):
    """Nearest-neighbour classification of images under a deformation model.

    ``X`` is a stack ``(n, height, width)``, or has one flattened image a row. Background is 0, and ink high.
    A parameter left at None has the default of the recognition method named by ``model``. One that the
    model does not have is ignored, so that a single grid can span several models.

    Parameters
    ----------
    model : "euclidean", "tangent", "idm", "hmm", "hmdm", "hungarian", "ddm" or "hmdm-ridge".
    n_neighbors : how many neighbours vote, the methods' ``k``.
    image_shape : the (height, width) of a flattened image. Without it, a row is a square image if its length
        is a square, and otherwise an image one pixel high.
    warp, context, features, pad, shortlist : see `segbench.methods.recognition.nearest.hmm`.
    kt, kb, collapsed_angle, optimiser : see `segbench.methods.recognition.nearest.ddm`.
    smoothing : see `segbench.methods.recognition.nearest.tangent`.
    weight, virtual : see `segbench.methods.recognition.hmdm_ridge.hmdm_ridge`.

    Attributes
    ----------
    classes_, n_features_in_, n_samples_fit_ : as in scikit-learn.
    image_shape_ : the (height, width) that is in use.
    """

    def __init__(
        self,
        model: str = "idm",
        *,
        n_neighbors: int | None = None,
        image_shape: tuple[int, int] | None = None,
        warp: int | None = None,
        context: int | None = None,
        features: str | None = None,
        pad: int | None = None,
        shortlist: int | None = None,
        kt: float | None = None,
        kb: float | None = None,
        collapsed_angle: float | None = None,
        optimiser: str | None = None,
        smoothing: float | None = None,
        weight: float | None = None,
        virtual: bool | None = None,
    ) -> None:
        self.model = model
        self.n_neighbors = n_neighbors
        self.image_shape = image_shape
        self.warp = warp
        self.context = context
        self.features = features
        self.pad = pad
        self.shortlist = shortlist
        self.kt = kt
        self.kb = kb
        self.collapsed_angle = collapsed_angle
        self.optimiser = optimiser
        self.smoothing = smoothing
        self.weight = weight
        self.virtual = virtual

    def fit(self, X: Any, y: Any) -> "DeformationClassifier":
        """Index the training images."""
        if self.model not in _MODELS:
            raise unknown("model", self.model, _MODELS)
        if self.n_neighbors is not None:
            check_whole("n_neighbors", self.n_neighbors, 1)
        X, shape = _flatten(X, None if self.image_shape is None else _checked_shape(self.image_shape))
        X, y = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(y)
        side = math.isqrt(X.shape[1])
        shape = shape or ((side, side) if side**2 == X.shape[1] else (1, X.shape[1]))
        if math.prod(shape) != X.shape[1]:
            raise InputError(f"image_shape is {shape}, but X has {X.shape[1]} features.")
        given = self.get_params() | {"k": self.n_neighbors}
        settings = {
            name: given[name] for name in parameters_of(_MODELS[self.model]) if given[name] is not None
        }
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.image_shape_, self.n_samples_fit_ = shape, len(X)
        self._predictor = _MODELS[self.model](X.reshape(-1, *shape), codes, **settings)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The class of each image. With None, that of each training image when it is itself left out."""
        images, exclude = self._queries(X)
        return self.classes_[self._predictor(images, exclude)[0]]

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances and indices of each image's nearest training images, nearest first.

        With None for ``X``, those of each training image, which is then not its own neighbour.
        """
        images, exclude = self._queries(X)
        count = self._predictor.k if n_neighbors is None else n_neighbors
        distances, indices = self._predictor.kneighbors(images, count, exclude)
        return (distances, indices) if return_distance else indices

    def _queries(self, X: Any) -> tuple[np.ndarray, np.ndarray | None]:
        check_is_fitted(self, "_predictor")
        if X is None:
            return self._predictor.given, np.arange(self.n_samples_fit_)
        rows = validate_data(self, _flatten(X, self.image_shape_)[0], dtype=np.float32, reset=False)
        return rows.reshape(-1, *self.image_shape_), None


def _checked_shape(shape: Any) -> tuple[int, ...]:
    if np.shape(shape) != (2,):
        raise InputError(f"image_shape must be (height, width); got {shape!r}.")
    for side in shape:
        check_whole("each side of image_shape", side, 1)
    return tuple(map(int, shape))


def _flatten(X: Any, shape: tuple[int, ...] | None) -> tuple[Any, tuple[int, ...] | None]:
    """A stack of images as rows, and their shape. Anything else is left for scikit-learn to judge."""
    if (X.ndim if hasattr(X, "ndim") else np.asarray(X).ndim) != 3:
        return X, shape
    images = as_images(X, "images", shape)
    return images.reshape(len(images), math.prod(images.shape[1:])), images.shape[1:]
