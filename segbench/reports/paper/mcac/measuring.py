"""Running methods so that each case's pictures, masks and extras are at hand, and weighing the scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from segbench.datasets.base import Dataset
from segbench.datasets.registry import open_dataset
from segbench.metrics.segmentation import jaccard
from segbench.reports.paper.study import Claim, Exhibit, Study
from segbench.reports.statistics import ALPHA, paired_test
from segbench.tasks.base import Extras, Sample

Section = tuple[Sequence[Exhibit | str], Sequence[Claim]]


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


class Experiment:
    """Methods run on one dataset. ``scores`` has the extras that are numbers or text as further columns."""

    def __init__(self, study: Study, dataset: str | Dataset, methods: Sequence[str]) -> None:
        opened = open_dataset(dataset)
        self._cases = {(case.group, case.name): case for case in opened.cases}
        self._results = study.run(opened, list(methods))
        self.scores = self._results.scores.join(self._results.extras())
        #: Whether these are the paper's own pictures, so that scores can be compared with its figures.
        self.comparable = opened.paper

    def of(self, method: str) -> pd.DataFrame:
        """One method's rows, in the order of the cases."""
        return self.scores[self.scores["method"] == method]

    def outcomes(self, rows: pd.DataFrame) -> list[Outcome]:
        found = []
        for index, row in rows.iterrows():
            sample = self._cases[row["group"], row["case"]].load()
            failed: tuple[np.ndarray, Any] = np.zeros(sample.query.shape[:2], bool), {}
            found.append(
                Outcome(sample, *(self._results.prediction(index) if row["status"] == "ok" else failed))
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
    return None if rises and 2.0 ** (1 - len(before)) >= ALPHA else rises and p < ALPHA, evidence


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
