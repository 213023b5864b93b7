"""The variants of mcac that the chapter runs, what they made of each case, and what its contour gains."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from segbench.datasets.base import Dataset
from segbench.methods.registry import builtin_methods
from segbench.metrics.segmentation import jaccard
from segbench.papers.experiment import Experiment
from segbench.papers.study import Blame, Cause, Difference, Study, Verdict
from segbench.reports.statistics import Estimate, estimate
from segbench.spec import bind, label
from segbench.tasks.base import Extras, Sample
from segbench.tasks.own_metrics import metric

#: The settings that undo our departures in the matching.
PRINTED = {"distinctive": False, "normalise": True}
#: A wider edge indicator, which the paper leaves open. Of 2, 4 and 8, it did best on the dev split.
WIDE = {"blur": 4}
#: From this J up, a start leaves the contour too little to improve.
GOOD_START = 0.9


def variant(**settings: Any) -> str:
    """The name that results give mcac with these settings."""
    return label("mcac", bind("mcac", builtin_methods()["segmentation", "mcac"].parameters, settings))


@metric("segmentation", higher_is_better=True, title="Initial Jaccard")
def initial_jaccard(truth: np.ndarray, prediction: np.ndarray, extras: Extras) -> float:
    """The Jaccard index of mcac's start, before its active contour."""
    return jaccard(truth, extras.get("initial_mask", prediction))


@dataclass(frozen=True)
class Outcome:
    """What a method made of a case, and its row of the scores. A failure has an empty mask and no extras."""

    sample: Sample
    mask: np.ndarray
    extras: Extras
    row: pd.Series

    @property
    def truth(self) -> np.ndarray:
        assert self.sample.truth is not None
        return self.sample.truth

    @property
    def initial_mask(self) -> np.ndarray:
        return self.extras.get("initial_mask", self.mask)


class Segmentations(Experiment):
    """Segmentation methods run on one dataset."""

    def outcomes(self, rows: pd.DataFrame) -> list[Outcome]:
        found = []
        for index, row in rows.iterrows():
            sample = self.cases[row["group"], row["case"]].load()
            failed: tuple[np.ndarray, Any] = np.zeros(sample.query.shape[:2], bool), {}
            mask, extras = self.results.prediction(index) if row["status"] == "ok" else failed
            found.append(Outcome(sample, mask, extras, row))
        return found


def run_mcac(
    study: Study,
    dataset: str | Dataset,
    variants: Iterable[str],
    *,
    limit: int | None = None,
    extras: Sequence[str] = (),
    metrics: Sequence[Callable[..., Any]] = (),
) -> Segmentations:
    """Variants of mcac, scored before the active contour too."""
    kept = [initial_jaccard, *metrics]
    return Segmentations(study, dataset, list(variants), limit, extras=extras, metrics=kept)


def mean_of(rows: pd.DataFrame, column: str = "jaccard") -> Estimate:
    """A column's mean over some rows, with the interval that a leaderboard of them would give."""
    return estimate(rows[column], rows["group"])


def gain(rows: pd.DataFrame) -> Difference:
    """What the active contour adds to J."""
    return Difference.of(rows["jaccard"], rows["initial_jaccard"], rows["group"])


def drop(before: pd.DataFrame, after: pd.DataFrame, column: str = "jaccard") -> Difference:
    """How much a column falls from some rows to as many others, which match them in order."""
    return Difference.of(before[column].to_numpy(), after[column].to_numpy(), before["group"])


def cause(experiment: str, exhibit: str, *trials: tuple[Blame, Verdict]) -> Cause:
    """The kind of cause is that of the first trial under which the claim holds again."""
    shown = (blame for blame, verdict in trials if verdict == Verdict.REPRODUCED)
    return Cause(next(shown, Blame.UNKNOWN), experiment, exhibit)
