"""What gets scored: a method that runs here, or predictions that were made elsewhere."""

import re
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from segbench.errors import InputError, InvalidPredictionError
from segbench.provenance.digests import digest
from segbench.store.ledger import Loaded
from segbench.tasks import get_task
from segbench.tasks.base import Case, Sample
from segbench.workers.messages import Failure, Outcome, Recipe, Request

Call = Callable[[Request], list[Outcome]]
#: A failed chunk is given up, rather than split, if so many of its queries fail alone, each at a cost:
#: a crash, a timeout, or more than so many seconds.
PROBES, COSTLY_SECONDS = 6, 2.0


class Contender(Protocol):
    """A row of a leaderboard. Its stored outcomes are valid while ``key`` stands, if it is ``reusable``."""

    name: str
    key: str
    reusable: bool

    def record(self) -> dict[str, Any]:
        """The fields of `segbench.store.results.MethodRecord`, but for the key."""

    def outcomes(self, cases: Sequence[Loaded], call: Call) -> list[Outcome]:
        """One outcome for each case of a batch."""


class Method:
    """A recipe, run under a seed."""

    reusable = True

    def __init__(self, recipe: Recipe, seed: int = 0) -> None:
        self.recipe, self.seed = recipe, seed
        self.name, self.key = recipe.name, digest(recipe.key, seed)
        self._stuck: dict[tuple[str, bool], Failure] = {}

    def record(self) -> dict[str, Any]:
        info = self.recipe.info
        defaults = {name: parameter.default for name, parameter in info.parameters.items()}
        described = {name: getattr(info, name) for name in ("kind", "summary", "citation", "departures")}
        return described | {"parameters": defaults | self.recipe.settings, "libraries": self.recipe.libraries}

    def outcomes(self, cases: Sequence[Loaded], call: Call) -> list[Outcome]:
        """A chunk that fails is halved until the failing queries are found."""

        def fails_dearly(case: Loaded) -> bool:
            start = time.monotonic()
            result = self._attempt(call, [case])
            slow = time.monotonic() - start > COSTLY_SECONDS
            return isinstance(result, Failure) and (slow or result.outcome.status in ("crash", "timeout"))

        def split(part: Sequence[Loaded], probe: bool) -> list[Outcome]:
            result = self._attempt(call, part)
            if not isinstance(result, Failure):
                return result
            hopeless = len(part) == 1 or result.phase != "predict"
            if probe and len(part) > PROBES and not hopeless:
                spread = np.linspace(0, len(part) - 1, PROBES).astype(int)
                hopeless = all(fails_dearly(part[i]) for i in spread)
            if hopeless:
                seconds = result.outcome.seconds
                return [replace(result.outcome, seconds=seconds and seconds / len(part))] * len(part)
            return split(part[: len(part) // 2], False) + split(part[len(part) // 2 :], False)

        outcomes = split(cases, True)
        if untracked := outcomes[-1].untracked:
            warnings.warn(
                f"The results of {self.name} will not be reused, because its cache key cannot vouch for "
                f"{untracked}. Name that file in depends=, and keep isolation on.",
                stacklevel=1,
            )
        return outcomes

    def _attempt(self, call: Call, cases: Sequence[Loaded]) -> list[Outcome] | Failure:
        first = cases[0]
        preparation = first.support_key, first.sample.exclude is None
        if preparation in self._stuck:
            return self._stuck[preparation]
        request = Request(
            self.recipe,
            first.support_key,
            first.sample.support,
            [item.sample.query for item in cases],
            None if first.sample.exclude is None else np.array([item.sample.exclude for item in cases]),
            prepare_seed=int(digest(self.seed, first.support_key)[:8], 16),
            predict_seed=int(digest(self.seed, *(item.inputs_key for item in cases))[:8], 16),
            warm_up=True,
        )
        try:
            return call(request)
        except Failure as failure:
            blame_settings(self.recipe, failure)
            if failure.phase != "predict" and failure.outcome.status == "timeout":
                self._stuck[preparation] = Failure(replace(failure.outcome, seconds=None), failure.phase)
            return failure


def blame_settings(recipe: Recipe, failure: Failure) -> None:
    """Raise if a built-in said what one of the user's settings "must be": that is no fault of a case."""
    reason = failure.outcome.reason
    named = recipe.settings.keys() & re.findall(r"\w+", reason)
    if recipe.source.kind == "builtin" and " must be " in reason and named:
        raise InputError(f"{recipe.name}: {reason}") from None


@dataclass
class Saved:
    """Predictions made elsewhere. ``read`` returns a case's, or None if it is missing.

    If it raises `InputError`, the case is invalid, with that message as the reason.
    """

    task: str
    name: str
    read: Callable[[Case, Sample], Any]
    key: str = "saved"
    reusable: bool = False

    def record(self) -> dict[str, Any]:
        described = {
            "kind": "user",
            "summary": "Predictions made elsewhere.",
            "citation": "",
            "departures": [],
        }
        return described | {"parameters": {}, "libraries": {}}

    def outcomes(self, cases: Sequence[Loaded], call: Call) -> list[Outcome]:
        return [self._outcome(item.case, item.sample) for item in cases]

    def _outcome(self, case: Case, sample: Sample) -> Outcome:
        try:
            value = self.read(case, sample)
            if value is None:
                return Outcome("missing", reason="no saved prediction")
            return Outcome("ok", get_task(self.task).validate(value, sample.support, sample.query))
        except (InputError, InvalidPredictionError) as error:
            return Outcome("invalid", reason=str(error))
