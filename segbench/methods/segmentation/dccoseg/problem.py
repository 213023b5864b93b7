"""The terms of discriminative clustering: kernel features and a spatial Laplacian, pooled by superpixel."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag
from scipy.optimize import brentq

from segbench.methods.segmentation.cosegmentation import Superpixels, pooling

BINS = 16
#: A cell is a square of this many pixels a side, and is described by its counts of colours.
CELL = 2
_LEADING_AXES = 24
_NEIGHBOURHOOD, _COLOUR_DECAY = 2, 0.0025 * 255**2


@dataclass(frozen=True)
class Cells:
    """A picture on the grid of cells.

    Attributes
    ----------
    counts : (cells, 3 * BINS), a histogram of each channel.
    owners : (cells,), the superpixel of each.
    laplacian : (superpixels, superpixels), the cells' normalised Laplacian, pooled.
    """

    counts: np.ndarray
    owners: np.ndarray
    laplacian: np.ndarray

    @classmethod
    def of(cls, picture: Superpixels) -> "Cells":
        owners = picture.labels[::CELL, ::CELL]
        rows, columns = owners.shape
        extra = np.multiply(owners.shape, CELL) - picture.labels.shape
        image = np.pad(picture.image, ((0, extra[0]), (0, extra[1]), (0, 0)), mode="edge")
        pixels = (
            image.reshape(rows, CELL, columns, CELL, 3).transpose(1, 3, 0, 2, 4).reshape(-1, rows, columns, 3)
        )
        bins = (pixels * BINS).astype(int).clip(0, BINS - 1) + BINS * np.arange(3 * owners.size).reshape(
            rows, columns, 3
        )
        counts = np.bincount(bins.ravel(), minlength=owners.size * 3 * BINS).reshape(owners.size, -1)
        return cls(counts, owners.ravel(), pooled_laplacian(pixels.mean(axis=0), owners, picture.count))


@dataclass(frozen=True)
class Problem:
    """The two pictures together; their superpixels are numbered on from the first to the second.

    Attributes
    ----------
    features : (cells, rank), centred, with orthogonal columns whose squared norms are ``spectrum``.
    ridge : the weight of the classifier's squared norm.
    pool : (superpixels, cells), which sums over each superpixel.
    laplacian : (superpixels, superpixels), already weighted.
    shares : (2, superpixels), the share of each picture that a superpixel takes.
    """

    features: np.ndarray
    spectrum: np.ndarray
    ridge: float
    pool: sparse.csr_array
    laplacian: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, first: Cells, second: Cells, landmarks: int, freedom: float, smoothness: float) -> "Problem":
        features, spectrum = kernel_features(np.vstack([first.counts, second.counts]), landmarks)
        laplacian = smoothness * block_diag(first.laplacian, second.laplacian)
        pool = pooling(np.concatenate([first.owners, second.owners + len(first.laplacian)]), len(laplacian))
        shares = block_diag(
            *(
                np.bincount(one.owners, minlength=len(one.laplacian)) / len(one.owners)
                for one in (first, second)
            )
        )
        return cls(features, spectrum, ridge_for(spectrum, freedom), pool, laplacian, shares)

    @property
    def areas(self) -> np.ndarray:
        return self.pool.sum(axis=1).astype(float)

    @property
    def appearance(self) -> np.ndarray:
        """Each superpixel's mean on the leading axes of the features, scaled to a mean squared norm of 1."""
        means = self.pool @ self.features[:, -_LEADING_AXES:] / np.maximum(self.areas, 1)[:, None]
        return means / (np.linalg.norm(means) / np.sqrt(len(means)) + 1e-3)

    def cost_matrix(self) -> np.ndarray:
        """C such that y'Cy is, per cell, the loss of the best ridge regression of y plus y's roughness.

        Before pooling, the first part is A = P - F (F'F + ridge I)^-1 F', where P centres.
        """
        areas, cells = self.areas, len(self.features)
        pooled = (self.pool @ self.features).astype(float)
        explained = pooled / (self.spectrum + self.ridge) @ pooled.T
        return (np.diag(areas) - np.outer(areas, areas) / cells - explained + self.laplacian) / cells


def chi_squared_kernel(counts: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """exp(-0.1 * sum (x - y)^2 / (x + y)). Counts take few values, so the sum is a product with a table."""
    values = np.arange(CELL**2 + 1, dtype=np.float32)[:, None, None]
    others = landmarks.T.astype(np.float32)
    terms = (values - others) ** 2 / np.maximum(values + others, 1)
    rows, bins = np.nonzero(counts)
    columns = counts[rows, bins] * counts.shape[1] + bins
    shape = len(counts), len(values) * counts.shape[1]
    present = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
    distances = present @ (terms - terms[0]).reshape(shape[1], -1) + terms[0].sum(axis=0)
    return np.exp(-0.1 * distances)


def kernel_features(counts: np.ndarray, landmarks: int) -> tuple[np.ndarray, np.ndarray]:
    """Centred Nystrom features of the kernel on their principal axes, and each axis's sum of squares."""
    chosen = np.unique(counts[np.random.default_rng(0).permutation(len(counts))[:landmarks]], axis=0)
    values, vectors = np.linalg.eigh(chi_squared_kernel(chosen, chosen).astype(float))
    whiten = vectors[:, values > 1e-3] / np.sqrt(values[values > 1e-3])
    kernel = chi_squared_kernel(counts, chosen)
    features = (kernel - kernel.mean(axis=0)) @ whiten.astype(np.float32)
    spectrum, axes = np.linalg.eigh((features.T @ features).astype(float))
    return features @ axes.astype(np.float32), spectrum.clip(0)


def ridge_for(spectrum: np.ndarray, freedom: float) -> float:
    """The ridge that leaves the regression ``freedom`` degrees of freedom, or as many as there are."""

    def excess(log_ridge: float) -> float:
        return float((spectrum / (spectrum + np.exp(log_ridge))).sum() - freedom)

    return float(np.exp(brentq(excess, -3, 25) if excess(-3) > 0 else -3))


def pooled_laplacian(colours: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """I - D^-1/2 W D^-1/2, summed over superpixels. W links cells in a 5 x 5 window by likeness of colour."""
    rows, columns = owners.shape
    padded = np.pad(colours, ((_NEIGHBOURHOOD,) * 2,) * 2 + ((0, 0),), constant_values=np.inf)
    cells = np.arange(owners.size).reshape(owners.shape)
    numbers = np.pad(cells, _NEIGHBOURHOOD)
    windows = [
        np.s_[y : y + rows, x : x + columns]
        for y, x in product(range(2 * _NEIGHBOURHOOD + 1), repeat=2)
        if (y, x) != (_NEIGHBOURHOOD, _NEIGHBOURHOOD)
    ]
    squared = np.array([np.square(padded[window] - colours) @ np.ones(3, np.float32) for window in windows])
    weights = np.exp(-_COLOUR_DECAY * squared.astype(float)).reshape(len(windows), -1)
    neighbours = np.array([numbers[window].ravel() for window in windows])
    scale = 1 / np.sqrt(weights.sum(axis=0) + 1e-12)
    flat = owners.ravel()
    links = np.bincount(
        (flat * count + flat[neighbours]).ravel(), (weights * scale * scale[neighbours]).ravel(), count**2
    )
    return np.diag(np.bincount(flat, minlength=count)) - links.reshape(count, count)
