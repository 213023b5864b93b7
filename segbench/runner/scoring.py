"""Scoring predictions, new and stored."""

import json
from collections.abc import Mapping

import numpy as np

from segbench.store.ledger import Ledger, Score, read_prediction
from segbench.store.records import metric_versions
from segbench.tasks.base import Sample, Task


class Scorer:
    """The metrics of one run on one dataset. ``versions`` is their identity."""

    def __init__(self, task: Task) -> None:
        self._task, self.metrics = task, task.metrics
        self.versions = metric_versions(self.metrics)

    def score(self, sample: Sample, prediction: np.ndarray | None) -> dict[str, float]:
        """A prediction of None is a failure."""
        return self._task.score(sample, prediction)

    def is_covered_by(self, versions: Mapping[str, int]) -> bool:
        return self.versions.items() <= versions.items()

    def rescore(
        self, ledger: Ledger, outcome: int, sample: Sample, earlier: Score | None
    ) -> tuple[dict[str, int], dict[str, float]]:
        """A stored outcome's versions and values. Other metrics keep those of an ``earlier`` score."""
        versions, values = (
            (ledger.scorer(earlier.scorer), json.loads(earlier.metrics)) if earlier else ({}, {})
        )
        kept = {name: value for name, value in values.items() if name not in self.versions}
        fresh = self.score(sample, read_prediction(ledger.store, outcome)[0])
        return dict(sorted((versions | self.versions).items())), kept | fresh
