"""Nearest neighbours among descriptors of any length."""

import numpy as np

#: Queries are compared in blocks of this many, whose products stay in the processor's cache.
_BLOCK = 96


def closest(queries: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each float32 query, the index of the nearest candidate and the Euclidean distance to it."""
    # With one more coordinate, the largest product is the least distance.
    lifted = np.vstack([candidates.T, -0.5 * np.einsum("ij,ij->i", candidates, candidates)])
    padded = np.column_stack([queries, np.ones(len(queries), np.float32)])
    blocks = np.array_split(padded, len(padded) // _BLOCK + 1)
    indices = np.concatenate([(block @ lifted).argmax(axis=1) for block in blocks])
    return indices, np.linalg.norm(queries - candidates[indices], axis=1)
