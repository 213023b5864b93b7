"""What gets scored: a method that runs here, or predictions that were made elsewhere."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from segbench.errors import InputError, InvalidPredictionError
from segbench.provenance.digests import digest, file_digest
from segbench.provenance.reads import Place, Read, builtin_reads, walk
from segbench.runner.feed import Batch
from segbench.spec import label
from segbench.store.records import Outcome
from segbench.tasks import get_task
from segbench.tasks.base import Case, Sample
from segbench.workers.messages import Answer, Recipe, Request

Call = Callable[[Request], Answer]
#: A failed batch is given up, rather than split, if so many of its queries fail alone, each at a cost:
#: a crash, a timeout, or more than so many seconds.
PROBES, COSTLY_SECONDS = 6, 2.0


class Contender(Protocol):
    """A row of a leaderboard. ``key`` and ``origin`` are as in `Recipe`. Only one that ``runs`` is reused.

    Those with the same ``turn`` share their workers, and take each case together.
    """

    name: str
    key: str
    origin: str
    place: Place
    runs: bool
    turn: Any

    def first_reads(self) -> Sequence[Read]:
        """What it is known to read before it runs."""

    def record(self, known: bool) -> dict[str, Any]:
        """What its entry keeps. If the version is ``known`` there, it may leave out what is fixed."""

    def outcomes(self, batch: Batch, seed: int, call: Call) -> list[Outcome]:
        """One outcome for each case."""


class Method:
    """A recipe as a contender."""

    runs = True

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self._builtin = recipe, recipe.source.kind == "builtin"
        self.name, self.key, self.origin, self.place = (
            recipe.name,
            recipe.key,
            recipe.origin,
            recipe.source.place,
        )
        shared = ("GPU",) if recipe.info.gpu else ()  # so that waiting for a GPU holds up no other method
        self.turn = shared if self._builtin else (recipe.origin, digest(recipe.source.target), recipe.name)
        self._stuck: dict[tuple[str, bool], Answer] = {}

    def first_reads(self) -> Sequence[Read]:
        if self._builtin:
            return [*builtin_reads(self.recipe.source.target), self.place.read("python", "Python")]
        return self.recipe.reads

    def record(self, known: bool) -> dict[str, Any]:
        info, record = self.recipe.info, {"place": asdict(self.place), "code": self.recipe.code}
        if known and self._builtin:  # the rest would import it
            return record
        defaults = {name: parameter.default for name, parameter in info.parameters.items()}
        described = {name: getattr(info, name) for name in ("kind", "summary", "citation", "departures")}
        function = info.name if self.name == label(info.name, self.recipe.settings) else self.name
        return record | described | {"parameters": defaults | self.recipe.settings, "function": function}

    def outcomes(self, batch: Batch, seed: int, call: Call) -> list[Outcome]:
        """A batch that fails is halved until the failing queries are found."""

        def is_costly_failure(index: int) -> bool:
            start = time.monotonic()
            answer = self._attempt(call, batch, [index], seed)
            slow = time.monotonic() - start > COSTLY_SECONDS
            return bool(answer.failed_in) and (slow or answer.outcomes[0].status in ("crash", "timeout"))

        def split(part: range, probe: bool) -> list[Outcome]:
            answer = self._attempt(call, batch, part, seed)
            if not answer.failed_in:
                return answer.outcomes
            hopeless = len(part) == 1 or answer.failed_in != "predict"
            if probe and len(part) > PROBES and not hopeless:
                hopeless = all(map(is_costly_failure, np.linspace(0, len(part) - 1, PROBES).astype(int)))
            if hopeless:
                seconds = answer.outcomes[0].seconds
                return [replace(answer.outcomes[0], seconds=seconds and seconds / len(part))] * len(part)
            return split(part[: len(part) // 2], False) + split(part[len(part) // 2 :], False)

        return split(range(len(batch.cases)), True)

    def _attempt(self, call: Call, batch: Batch, indices: Sequence[int], seed: int) -> Answer:
        samples, registered = batch.samples(), batch.registered()
        samples, registered = [samples[i] for i in indices], [registered[i] for i in indices]
        support = registered[0].support
        preparation = support, samples[0].exclude is None
        if preparation in self._stuck:
            return self._stuck[preparation]
        request = Request(
            self.recipe,
            support,
            samples[0].support,
            [sample.query for sample in samples],
            None if samples[0].exclude is None else np.array([sample.exclude for sample in samples]),
            prepare_seed=int(digest(seed, support)[:8], 16),
            predict_seed=int(digest(seed, *(case.inputs for case in registered))[:8], 16),
            warm_up=True,
        )
        answer = call(request)
        answer.raise_for_settings(self.recipe)
        if answer.failed_in in ("load", "prepare") and answer.outcomes[0].status == "timeout":
            self._stuck[preparation] = replace(answer, outcomes=[replace(answer.outcomes[0], seconds=None)])
        return answer


class Saved:
    """The predictions at ``path``. Other files, or another ``reading`` of them, are another version.

    ``read`` returns a case's, or None if it is missing. If it raises `InputError`, the case is invalid, with
    that message as the reason.
    """

    runs, turn, place = False, (), Place()

    def __init__(
        self, task: str, name: str, path: Path, read: Callable[[Case, Sample], Any], reading: str = ""
    ) -> None:
        self.name, self.origin = name, str(path.resolve())
        self._task, self._read, self._reading = get_task(task), read, reading
        files = [(str(file.relative_to(path)), file_digest(file)) for file in walk(path) if file.is_file()]
        self.key = digest("saved", task, files, reading)

    def first_reads(self) -> Sequence[Read]:
        return ()

    def record(self, known: bool) -> dict[str, Any]:
        described = {
            "kind": "user",
            "summary": "Predictions made elsewhere.",
            "citation": "",
            "departures": [],
        }
        return described | {"parameters": {}, "reading": self._reading}

    def outcomes(self, batch: Batch, seed: int, call: Call) -> list[Outcome]:
        return list(map(self._outcome, batch.cases, batch.samples()))

    def _outcome(self, case: Case, sample: Sample) -> Outcome:
        try:
            value = self._read(case, sample)
            if value is None:
                return Outcome("missing", reason="no saved prediction")
            return Outcome("ok", self._task.validate(value, sample.support, sample.query))
        except (InputError, InvalidPredictionError) as error:
            return Outcome("invalid", reason=str(error))
