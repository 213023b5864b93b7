"""The data term of an MRF whose labels are integer vectors (Eq. 8 of the DDM paper)."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class DataTerm:
    """What each node of an H x W lattice pays for each label in {-radius..radius}^n.

    Node (x, y) with label L pays the sum over channels of
    ``|values[y, x] - table[origins[y, x] + L @ strides]|``. This one form holds a table of costs as well as
    two pictures of features, which need no table of nodes by labels. Between labels, ``table`` is
    interpolated.
    """

    values: np.ndarray
    table: np.ndarray
    origins: np.ndarray
    strides: np.ndarray
    radius: int

    @classmethod
    def from_costs(cls, costs: np.ndarray) -> "DataTerm":
        """From costs of 0 or more, at ``[y, x, ..., Y + radius, X + radius]``: an axis per component."""
        height, width, *sides = costs.shape
        if not sides or len(set(sides)) > 1 or sides[0] % 2 == 0 or not (costs >= 0).all():
            raise ValueError("costs must be 0 or more, and their label axes of one odd length")
        labels = sides[0] ** len(sides)
        origins = np.arange(height * width).reshape(height, width) * labels + labels // 2
        table = np.array(costs, np.float32, order="C").reshape(-1, 1)
        strides = sides[0] ** np.arange(len(sides))
        return cls(np.zeros((height, width, 1), np.float32), table, origins, strides, sides[0] // 2)

    @classmethod
    def from_features(cls, reference: np.ndarray, padded_target: np.ndarray) -> "DataTerm":
        """From features (H, W, channels). The target has ``radius`` more on each side."""
        height, width, channels = reference.shape
        row = padded_target.shape[1]
        radius = (row - width) // 2
        origins = (np.arange(height)[:, None] + radius) * row + np.arange(width) + radius
        values, table = (np.array(features, np.float32, order="C") for features in (reference, padded_target))
        return cls(values, table.reshape(-1, channels), origins, np.array([1, row]), radius)

    def energy(self, labels: np.ndarray) -> float:
        """E_d for labels (H, W, n), integer or real, within the radius."""
        low = np.floor(labels).astype(np.int64)
        fraction = labels - low
        sample = np.zeros(self.values.shape)
        for corner in np.ndindex((2,) * len(self.strides)):
            weight = np.where(corner, fraction, 1 - fraction).prod(axis=-1, keepdims=True)
            sample += weight * self.table[self.origins + np.minimum(low + corner, self.radius) @ self.strides]
        return float(np.abs(self.values - sample).sum())
