"""The cases of ``segbench check``: a plain object that has barely moved."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from segbench.tasks.planted import Finding, Planted, blob, texture


def cases() -> Iterator[Planted]:
    skin = texture((240, 240), 0) * np.array([0.8, 0.7, 0.2], np.float32) + np.array(
        [0.2, 0.3, 0], np.float32
    )

    def scene(shape: tuple[int, int], x: int, y: int) -> tuple[np.ndarray, np.ndarray]:
        mask, ground = blob(shape, x, y, 36), texture(shape, x) * np.array([0.1, 0.1, 0.4], np.float32)
        moved = np.roll(skin, (y, x), axis=(0, 1))[: shape[0], : shape[1]]
        return np.where(mask[..., None], moved, ground), mask

    for title, first, second in [
        ("square pictures", (200, 200), (200, 200)),
        ("wide pictures", (160, 200), (160, 200)),
        ("pictures of two sizes", (160, 200), (176, 224)),
    ]:
        image, truth = scene(second, 136, 62)
        hints = {f"got {(*second, channels)}": "Return one channel." for channels in (1, 3)}
        if second[0] != second[1]:
            hints[f"got {second[::-1]}"] = "x and y are swapped: a mask is (rows, columns)."
        if first != second:
            hints[f"got {first}"] = "That is the template's shape; the mask is for the image."
        retrials = [
            Planted(title, scene(first, x - 10, y + 6), [picture], partial(_diagnose_mask, mask))
            for x, y in ((56, 108), (112, 48))
            for picture, mask in [scene(second, x, y)]
        ]
        yield Planted(title, scene(first, 126, 68), [image], partial(_diagnose_mask, truth), hints, retrials)


def _diagnose_mask(truth: np.ndarray, answers: np.ndarray) -> Finding | None:
    def overlap(mask: np.ndarray) -> float:
        return (mask & truth).sum() / (mask | truth).sum() if mask.shape == truth.shape else 0.0

    mask = answers[0]
    if overlap(mask) > 0.5:
        return None
    for mended, slip in [
        (~mask, "the mask is inverted: it must be True on the object"),
        (mask.T, "x and y are swapped: a mask is indexed [y, x]"),
        (mask[::-1], "the mask is upside down: row 0 is the top"),
    ]:
        if overlap(mended) > 0.5:
            return Finding(slip)
    found = f"its Jaccard is {overlap(mask):.2f}" if mask.any() else "its mask is empty"
    return Finding(f"it misses a plain object that has barely moved: {found}", slip=False)
