"""Methods run on one dataset, with each case's pictures, prediction and extras at hand."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from segbench.datasets.base import Dataset
from segbench.datasets.registry import open_dataset
from segbench.papers.study import Study


class Experiment:
    """A finished run.

    Attributes
    ----------
    cases : the dataset's, by group and name.
    scores : a row for each method and case. Extras that are numbers or text are further columns, where
        their names are free.
    comparable : these are the paper's own pictures, so that scores can be compared with its figures.
    """

    def __init__(
        self,
        study: Study,
        dataset: str | Dataset,
        methods: Sequence[str] | Mapping[str, Any],
        limit: int | None = None,
        **kept: Any,
    ) -> None:
        """``kept`` are the ``extras`` and ``metrics`` of `Study.run`."""
        opened = open_dataset(dataset)
        self.cases = {(case.group, case.name): case for case in opened.cases}
        self.results = study.run(
            opened, dict(methods) if isinstance(methods, Mapping) else list(methods), limit=limit, **kept
        )
        scores = self.results.scores
        self.scores = scores.join(self.results.extras().drop(columns=scores.columns, errors="ignore"))
        self.comparable = opened.paper

    def of(self, method: str) -> pd.DataFrame:
        """One method's rows, in the order of the cases."""
        return self.scores[self.scores["method"] == method]
