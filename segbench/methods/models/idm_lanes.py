"""The image distortion model of `segbench.methods.models.idm`, for one query against a vector of images.

No patch is ever formed. For each shift, the squared difference of a pixel is taken once, summed along the
row in registers, and summed down the rows through a ring of the latest row sums. Neighbouring horizontal
shifts are handled together. Every term is non-negative, so a block is abandoned, exactly, as soon as all
of its partial sums exceed the limit.
"""

from typing import Any

import numpy as np

from segbench.methods.models.lanes import (
    Constant,
    aligned_zeros,
    any_at_most,
    as_float,
    constant,
    kernel,
    lanes_of,
    least,
    load,
    repeat,
    splat,
    squared_gap,
    store,
)

# The most horizontal shifts that fit in registers together, and the rows between two tests of the limit.
_ACROSS = 7
_STRIP = 2
_ONE = constant(1)


def block_distances(
    queries: np.ndarray, blocks: np.ndarray, limits: np.ndarray, warp: int, context: int
) -> np.ndarray:
    """IDM distances, ``(queries, blocks * lanes)``. Those above the query's limit may come back infinite.

    Maps are float32, or uint16, which is quicker and is squared and added as `lanes` does it.

    Parameters
    ----------
    queries : feature maps ``(n, channels, height, width)``, with a margin of ``warp + context``.
    blocks : the like, ``(blocks, channels, height, width, lanes)``, or with a first axis that gives each
        query its own. Fastest from `aligned_zeros`.
    limits : one for each query.
    """
    channels, height, width = queries.shape[1:]
    count, dtype, lanes = blocks.shape[-5], blocks.dtype, lanes_of(blocks.dtype)
    shared = (count, channels, height, width, lanes)
    if blocks.shape not in (shared, (len(queries), *shared)) or limits.shape != (len(queries),):
        raise ValueError(f"blocks {blocks.shape} or limits {limits.shape} do not fit queries {queries.shape}")
    margin = warp + context
    rows, columns = height - 2 * margin, width - 2 * margin
    across = min(2 * warp + 1, _ACROSS)
    # The last group of a row of shifts may overlap the one before, which a minimum does not mind.
    lefts = np.minimum(np.arange(-warp, warp + 1, across), warp + 1 - across)
    shifts = (np.arange(-warp, warp + 1)[:, None] * width + lefts).ravel()
    distances = np.full((len(queries), count * lanes), np.inf, np.float32)
    _all_blocks(
        np.ascontiguousarray(queries, dtype).reshape(-1),
        np.ascontiguousarray(blocks).reshape(-1),
        limits.astype(np.float32),
        _busiest_rows(queries[:, :, margin : margin + rows]),
        shifts,
        (rows, columns, margin, count, 0 if blocks.shape == shared else count),
        (constant(across), constant(2 * context + 1), constant(channels)),
        np.array([0, np.inf if dtype == np.float32 else np.iinfo(dtype).max], dtype),
        aligned_zeros((len(shifts) * columns * 2 * context * across * lanes,), dtype),
        aligned_zeros((_STRIP * columns * lanes,), dtype),
        distances,
    )
    return distances


def _busiest_rows(queries: np.ndarray) -> np.ndarray:
    """Where each query's busiest quarter starts. Distances grow fastest there, so the sweep begins there."""
    contrast = np.subtract(queries, queries[..., :1], dtype=np.float32)  # the margin is background
    energy = np.einsum("ncyx,ncyx->ny", contrast, contrast)
    bands = np.lib.stride_tricks.sliding_window_view(energy, max(1, energy.shape[1] // 4), axis=1)
    return bands.sum(axis=2).argmax(axis=1)


@kernel
def _all_blocks(
    queries: np.ndarray,
    blocks: np.ndarray,
    limits: np.ndarray,
    first_rows: np.ndarray,
    shifts: np.ndarray,
    shape: tuple[int, int, int, int, int],
    constants: tuple[Constant, Constant, Constant],
    extremes: np.ndarray,
    ring: np.ndarray,
    best: np.ndarray,
    distances: np.ndarray,
) -> None:
    rows, columns, margin, count, own_blocks = shape
    across, side, channels = constants
    depth = len(side) - 1
    width = columns + 2 * margin
    plane = (rows + 2 * margin) * width
    corner = (margin - depth // 2) * (width + 1)
    nothing, greatest = splat(extremes[0], across), splat(extremes[1], _ONE)
    for block in range(count):
        for query in range(len(limits)):
            total = as_float(splat(extremes[0], _ONE))
            top, done = first_rows[query], 0
            query_start = query * len(channels) * plane + corner
            block_start = (query * own_blocks + block) * len(channels) * plane + corner
            while done < rows:
                strip = min(_STRIP, rows - top, rows - done)
                # The ring is refilled where the sweep starts, and where it wraps round to the first row.
                first_line = top if done == 0 or top == 0 else top + depth
                for cell in range(strip * columns):
                    store(best, cell, greatest)
                for group in range(len(shifts)):
                    for line in range(first_line, top + depth + strip):
                        at = query_start + line * width
                        to = block_start + line * width + shifts[group]
                        slot = line % max(depth, 1)
                        row = line - depth - top
                        window: Any = repeat(nothing, side)
                        for x in range(-depth, columns):
                            here, there = at + x + depth, to + x + depth
                            value = splat(queries[np.uintp(here)], across)
                            cost = squared_gap(load(blocks, there, across), value)
                            for channel in range(1, len(channels)):
                                value = splat(queries[np.uintp(here + channel * plane)], across)
                                cost = cost + squared_gap(
                                    load(blocks, there + channel * plane, across), value
                                )
                            window = window[1:] + (cost,)  # noqa: RUF005 (numba cannot unpack here)
                            if x < 0:
                                continue
                            along = window[0]
                            for earlier in range(1, len(side)):
                                along = along + window[earlier]
                            kept = (group * columns + x) * depth
                            if row >= 0:
                                patch = along
                                for earlier in range(depth):
                                    patch = patch + load(ring, (kept + earlier) * len(across), across)
                                cell = row * columns + x
                                store(best, cell, least(patch, load(best, cell, _ONE)))
                            if depth:
                                store(ring, (kept + slot) * len(across), along)
                for cell in range(strip * columns):
                    total = total + as_float(load(best, cell, _ONE))
                if not any_at_most(total, limits[query]):
                    break
                top, done = (top + strip) % rows, done + strip
            if done == rows:
                store(distances, query * count + block, total)
