"""Easy cases with a known answer, and the slips that a wrong answer to them points to."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter

from segbench.tasks.base import Support

#: x and y differ in size, so that a swap, a reversal and a flip each give another vector.
SHIFT = (4, 2)
LABELS = (3, 5, 8)


@dataclass(frozen=True)
class Finding:
    """Something seen in a method's answers. Unless it is a ``slip``, a correct method may show it too."""

    text: str
    slip: bool = True


@dataclass(frozen=True)
class Planted:
    """A call of a method. ``hints`` explain an invalid answer whose reason holds the key."""

    title: str
    support: Support
    queries: list[np.ndarray]
    diagnose: Callable[[np.ndarray], Finding | None]
    hints: Mapping[str, str] = field(default_factory=dict)


def planted_cases(task: str) -> list[Planted]:
    """The cases for a task."""
    return list({"segmentation": _segmentation, "matching": _matching, "recognition": _recognition}[task]())


def _texture(shape: tuple[int, int], seed: int) -> np.ndarray:
    noise = np.random.default_rng(seed).normal(size=(*shape, 3))
    smooth = sum(sigma * gaussian_filter(noise, (sigma, sigma, 0)) for sigma in (1.5, 4))
    return ((smooth - np.min(smooth)) / np.ptp(smooth)).astype(np.float32)


def _blob(shape: tuple[int, int], x: float, y: float, radius: float) -> np.ndarray:
    rows, columns = np.indices(shape)
    angle = np.arctan2(rows - y, columns - x)
    return np.hypot(rows - y, columns - x) < radius * (1 + 0.2 * np.cos(3 * angle) + 0.1 * np.sin(2 * angle))


def _segmentation() -> Iterator[Planted]:
    skin = _texture((240, 240), 0) * np.array([0.8, 0.7, 0.2], np.float32) + np.array(
        [0.2, 0.3, 0], np.float32
    )

    def scene(shape: tuple[int, int], x: int, y: int) -> tuple[np.ndarray, np.ndarray]:
        mask, ground = _blob(shape, x, y, 36), _texture(shape, x) * np.array([0.1, 0.1, 0.4], np.float32)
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
        yield Planted(title, scene(first, 126, 68), [image], partial(_diagnose_mask, truth), hints)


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


def _matching() -> Iterator[Planted]:
    shape, (dx, dy) = (64, 80), SHIFT
    inside = _blob(shape, 38, 30, 17)
    moved, texture = np.roll(inside, (dy, dx), axis=(0, 1)), _texture((96, 112), 1)
    reference, target = texture[8:72, 8:88], texture[8 - dy : 72 - dy, 8 - dx : 88 - dx]
    hints = {
        f"got {(2, *shape)}": "Put the two components last, x before y.",
        f"got {(*shape[::-1], 2)}": "x and y are swapped: a flow is (rows, columns, 2).",
        "got (72, 88, 2)": "That is the target's shape; the flow is for the reference's pixels.",
    }
    for title, *pair in [
        ("grey pictures", reference[..., 0], target[..., 0]),
        ("colour pictures", reference, target),
        ("silhouettes", inside, moved),
        ("pictures of two sizes", reference[..., 0], texture[8 - dy : 80 - dy, 8 - dx : 96 - dx, 0]),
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
            return Finding(f"{slip} ({seen})") if slip else None
    return Finding(seen, slip=False)


def _recognition() -> Iterator[Planted]:
    random = np.random.default_rng(0)
    strokes = np.zeros((3, 16, 16))
    strokes[0, 3:13, 7:9] = strokes[1, 7:9, 3:13] = strokes[2, 3:13, 3:13] = 0.8
    strokes[2, 5:11, 5:11] = 0

    def drawn(count: int) -> tuple[np.ndarray, np.ndarray]:
        kinds = random.permutation(count) % 3
        images = (strokes[kinds] + 0.2 * random.random((count, 16, 16))).astype(np.float32)
        return images, np.array(LABELS)[kinds]

    train = drawn(60)
    hints = {"among the training labels": f"The labels here are {LABELS}: return them, not their positions."}
    for title, count in [("12 test images", 12), ("one test image", 1)]:
        images, truth = drawn(count)
        yield Planted(title, train, list(images), partial(_diagnose_labels, truth), hints)


def _diagnose_labels(truth: np.ndarray, answers: np.ndarray) -> Finding | None:
    wrong = np.count_nonzero(answers != truth)
    if wrong <= len(truth) // 4:
        return None
    if np.array_equal(np.sort(answers), np.sort(truth)):
        return Finding("the labels are the right ones, but not in the order of the test images")
    return Finding(f"it gets {wrong} of {len(truth)} plainly different figures wrong", slip=False)
