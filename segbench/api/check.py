"""``segbench.check``."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from segbench.plan.recipes import resolve
from segbench.store.records import Outcome
from segbench.tasks import TASK_NAMES, get_task, planted_cases
from segbench.tasks.planted import Finding, Planted
from segbench.workers.direct import Caller, isolated
from segbench.workers.messages import Recipe


@dataclass(frozen=True)
class Checked:
    """What `check` found in one method: ``slips`` to mend, and ``notes`` that need not be faults."""

    task: str
    method: str
    slips: list[str]
    notes: list[str]
    #: False if the task has no planted cases, so that the method was only loaded.
    tried: bool = True

    @property
    def ok(self) -> bool:
        return not self.slips


def check(method: Any, *, task: str | None = None, timeout: float = 60.0) -> list[Checked]:
    """Run a method on a few small cases with known answers, and name common mistakes.

    These are: an exception; a wrong shape or type; x and y swapped; flow that is reversed, normalised or
    made of positions; an inverted mask; labels out of order; answers that vary between runs.

    Parameters
    ----------
    method : anything that `segbench.run` takes. A file, a folder or a name may stand for several.
    task : check only the methods for this one. A callable without the decorator needs it.
    timeout : seconds that one call may take.
    """
    tasks = TASK_NAMES if task is None else [get_task(task).name]
    return [_check(recipe, timeout) for recipe in resolve(method, tasks)]


def _check(recipe: Recipe, timeout: float) -> Checked:
    if not (cases := planted_cases(recipe.info.task)):
        return Checked(recipe.info.task, recipe.name, [], ["Its task has no planted cases."], tried=False)
    findings: dict[Finding, list[str]] = {}
    answered = []
    with isolated(recipe, timeout=timeout) as call:
        for case in cases:
            outcomes = call(case.support, case.queries)
            finding = _judge(case, outcomes)
            if finding and finding.slip and outcomes[0].status == "ok":
                finding = _confirmed(finding, case, call)
            if finding:
                findings.setdefault(finding, []).append(case.title)
            if outcomes[0].status == "timeout":
                break
            if all(outcome.status == "ok" for outcome in outcomes):
                answered.append((case, outcomes))
        for case, first in answered[:1]:
            if not _same(first, call(case.support, case.queries)):
                varies = (
                    "its answer varies between runs: seed its randomness, and keep no state between cases"
                )
                findings[Finding(varies)] = [case.title]
            elif not _same(first, call(case.support, case.queries, seed=1)):
                findings[Finding("its answer depends on the seed of the run", slip=False)] = [case.title]
    lines = {finding: f"On {', '.join(titles)}: {finding}." for finding, titles in findings.items()}
    slips, notes = (
        [line for finding, line in lines.items() if finding.slip == slip] for slip in (True, False)
    )
    return Checked(recipe.info.task, recipe.name, slips, notes)


def _judge(case: Planted, outcomes: list[Outcome]) -> Finding | None:
    for outcome in outcomes:
        if outcome.status != "ok":
            hints = [hint for sign, hint in case.hints.items() if sign in outcome.reason]
            return Finding(". ".join([outcome.reason.rstrip("."), *hints]))
    return case.diagnose(np.array([outcome.prediction for outcome in outcomes]))


def _confirmed(finding: Finding, case: Planted, call: Caller) -> Finding:
    """The slip if all the case's retrials show it, and else a mere note."""
    for retrial in case.retrials:
        again = _judge(retrial, call(retrial.support, retrial.queries))
        if again is None or again.text != finding.text:
            return Finding(
                finding.seen or "its answer is wrong, but shows none of the common mistakes", slip=False
            )
    return finding


def _same(first: list[Outcome], second: list[Outcome]) -> bool:
    """Equal but for rounding, which sums over several threads leave."""
    return all(
        b.prediction is not None
        and np.shape(one := np.asarray(a.prediction)) == b.prediction.shape
        and (
            np.allclose(one, b.prediction, atol=1e-3)
            if one.dtype.kind == "f"
            else (one == b.prediction).all()
        )
        for a, b in zip(first, second, strict=True)
    )
