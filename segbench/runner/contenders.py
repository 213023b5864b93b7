"""What gets scored: a method that runs here, or predictions that were made elsewhere."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from segbench.datasets.base import Case
from segbench.errors import InputError, InvalidPredictionError
from segbench.runner.codec import digest
from segbench.runner.ledger import Loaded
from segbench.runner.messages import Failure, Outcome, Recipe, Request
from segbench.tasks import get_task
from segbench.tasks.base import Sample

Call = Callable[[Request], list[Outcome]]
#: A chunk that crashes or hangs is given up, rather than split, if so many of its queries do so alone.
PROBES = 6


class Contender(Protocol):
    """A row of a leaderboard. Its stored outcomes are valid while ``key`` stands, if it is ``reusable``."""

    name: str
    key: str
    reusable: bool

    def record(self) -> dict[str, Any]:
        """The fields of `segbench.runner.results.MethodRecord`, but for the key."""

    def outcomes(self, cases: Sequence[Loaded], call: Call) -> list[Outcome]:
        """One outcome for each case of a batch."""


class Method:
    """A recipe, run under a seed."""

    reusable = True

    def __init__(self, recipe: Recipe, seed: int = 0) -> None:
        self.recipe, self.seed = recipe, seed
        self.name, self.key = recipe.name, digest(recipe.key, seed)

    def record(self) -> dict[str, Any]:
        info = self.recipe.info
        defaults = {name: parameter.default for name, parameter in info.parameters.items()}
        described = {name: getattr(info, name) for name in ("kind", "summary", "citation", "departures")}
        return described | {"parameters": defaults | self.recipe.settings, "libraries": self.recipe.libraries}

    def outcomes(self, cases: Sequence[Loaded], call: Call) -> list[Outcome]:
        """A chunk that fails is halved until the failing queries are found."""
        attempt = partial(self._attempt, call)

        def split(part: Sequence[Loaded], probe: bool) -> list[Outcome]:
            result = attempt(part)
            if not isinstance(result, Failure):
                return result
            hopeless = len(part) == 1 or result.phase != "predict"
            if (
                probe
                and len(part) > PROBES
                and result.outcome.status in ("crash", "timeout")
                and not hopeless
            ):
                spread = np.linspace(0, len(part) - 1, PROBES).astype(int)
                hopeless = all(isinstance(attempt([part[i]]), Failure) for i in spread)
            if hopeless:
                seconds = result.outcome.seconds
                return [replace(result.outcome, seconds=seconds and seconds / len(part))] * len(part)
            return split(part[: len(part) // 2], False) + split(part[len(part) // 2 :], False)

        return split(cases, True)

    def _attempt(self, call: Call, cases: Sequence[Loaded]) -> list[Outcome] | Failure:
        first = cases[0]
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
            return failure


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
