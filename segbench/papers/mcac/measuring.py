"""What a segmentation method made of each case, and whether its scores rise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from segbench.metrics.segmentation import jaccard
from segbench.papers.experiment import Experiment
from segbench.papers.study import p_value
from segbench.reports.statistics import ALPHA, paired_test, units_needed
from segbench.tasks.base import Extras, Sample


@dataclass(frozen=True)
class Outcome:
    """What a method made of a case. A failure has an empty mask and no extras."""

    sample: Sample
    mask: np.ndarray
    extras: Extras

    @property
    def truth(self) -> np.ndarray:
        assert self.sample.truth is not None
        return self.sample.truth

    @property
    def initial_mask(self) -> np.ndarray:
        return self.extras.get("initial_mask", self.mask)

    @property
    def initial(self) -> float:
        return jaccard(self.truth, self.initial_mask)

    @property
    def final(self) -> float:
        return jaccard(self.truth, self.mask)


class Segmentations(Experiment):
    """Segmentation methods run on one dataset."""

    def outcomes(self, rows: pd.DataFrame) -> list[Outcome]:
        found = []
        for index, row in rows.iterrows():
            sample = self.cases[row["group"], row["case"]].load()
            failed: tuple[np.ndarray, Any] = np.zeros(sample.query.shape[:2], bool), {}
            found.append(
                Outcome(sample, *(self.results.prediction(index) if row["status"] == "ok" else failed))
            )
        return found


def gain(before: ArrayLike, after: ArrayLike) -> tuple[bool | None, str]:
    """Whether paired scores rise significantly, and the evidence. None if they are too few to tell."""
    before, after = np.asarray(before, float), np.asarray(after, float)
    p = paired_test(before, after)
    rises = bool(after.mean() > before.mean())
    evidence = (
        f"mean J goes from {before.mean():.3f} to {after.mean():.3f} over {len(before)} cases ({p_value(p)})"
    )
    return None if rises and len(before) < units_needed(1) else rises and p < ALPHA, evidence
