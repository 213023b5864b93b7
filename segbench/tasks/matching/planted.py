"""The cases of ``segbench check``: pictures under a known shift."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from segbench.tasks.planted import Finding, Planted, blob, texture

#: x and y differ in size, so that a swap, a reversal and a flip each give another vector.
SHIFT = (4, 2)


def cases() -> Iterator[Planted]:
    trials = [
        _cases(shape, seed) for seed, shape in enumerate([(64, 80), (96, 144), (120, 72), (80, 104)], 1)
    ]
    for case, *retrials in zip(*trials, strict=True):
        yield replace(case, retrials=retrials)


def _cases(shape: tuple[int, int], seed: int) -> Iterator[Planted]:
    (height, width), (dx, dy) = shape, SHIFT
    inside = blob(shape, width / 2 - 2, height / 2 - 2, 17)
    moved, scene = np.roll(inside, (dy, dx), axis=(0, 1)), texture((height + 32, width + 32), seed)
    reference, larger = scene[8:, 8:][:height, :width], scene[8 - dy :, 8 - dx :][: height + 8, : width + 8]
    target = larger[:height, :width]
    hints = {
        f"got {(2, *shape)}": "Put the two components last, x before y.",
        f"got {(*shape[::-1], 2)}": "x and y are swapped: a flow is (rows, columns, 2).",
        f"got {(*larger.shape[:2], 2)}": "That is the target's shape; the flow is for the reference.",
    }
    for title, *pair in [
        ("grey pictures", reference[..., 0], target[..., 0]),
        ("colour pictures", reference, target),
        ("silhouettes", inside, moved),
        ("pictures of two sizes", reference[..., 0], larger[..., 0]),
    ]:
        first, second = (np.array(image, np.float32, order="C") for image in pair)
        yield Planted(str(title), (first,), [second], partial(_diagnose_flow, inside), hints)


def _diagnose_flow(inside: np.ndarray, answers: np.ndarray) -> Finding | None:
    flow, shift, size = answers[0], np.array(SHIFT), np.array(inside.shape[::-1])
    found = np.median(flow[inside], axis=0)
    beyond_grid = np.median((flow - np.indices(inside.shape).transpose(1, 2, 0)[..., ::-1])[inside], axis=0)
    seen = f"a shift by {SHIFT} came back as ({found[0]:.3g}, {found[1]:.3g})"
    for mended, slip in [
        (found, ""),
        (found[::-1], "x and y are swapped: flow[..., 0] is the move along x"),
        (-found, "the flow is reversed: it must lead from the reference to the target"),
        (-found[::-1], "the flow is reversed, and x and y are swapped"),
        (found * (1, -1), "y is flipped: it grows downwards"),
        (beyond_grid, "the flow holds positions: subtract each pixel's own"),
        *(
            (found * scale, "the flow is normalised: it must be in pixels")
            for scale in (size, size / 2, size.max())
        ),
    ]:
        if np.linalg.norm(mended - shift) < 1:
            return Finding(slip, seen=seen) if slip else None
    return Finding(seen, slip=False)
