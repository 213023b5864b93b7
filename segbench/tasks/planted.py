"""Easy cases with a known answer, and the slips that a wrong answer to them points to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import gaussian_filter

from segbench.tasks.base import Support


@dataclass(frozen=True)
class Finding:
    """Something seen in a method's answers. Unless it is a ``slip``, a correct method may show it too.

    ``seen`` is the evidence, which may differ between cases that show the same slip.
    """

    text: str
    slip: bool = True
    seen: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.seen})" if self.seen else self.text.rstrip(".")


@dataclass(frozen=True)
class Planted:
    """A call of a method. ``hints`` explain an invalid answer whose reason holds the key.

    A poor answer may look like a slip by chance. So it counts only if all the ``retrials`` show it too.
    """

    title: str
    support: Support
    queries: list[np.ndarray]
    diagnose: Callable[[np.ndarray], Finding | None]
    hints: Mapping[str, str] = field(default_factory=dict)
    retrials: Sequence["Planted"] = ()


def texture(shape: tuple[int, int], seed: int) -> np.ndarray:
    """Smooth RGB noise in [0, 1]."""
    noise = np.random.default_rng(seed).normal(size=(*shape, 3))
    smooth = sum(sigma * gaussian_filter(noise, (sigma, sigma, 0)) for sigma in (1.5, 4))
    return ((smooth - np.min(smooth)) / np.ptp(smooth)).astype(np.float32)


def blob(shape: tuple[int, int], x: float, y: float, radius: float) -> np.ndarray:
    """A mask with no symmetry, round (x, y)."""
    rows, columns = np.indices(shape)
    angle = np.arctan2(rows - y, columns - x)
    return np.hypot(rows - y, columns - x) < radius * (1 + 0.2 * np.cos(3 * angle) + 0.1 * np.sin(2 * angle))
