"""Calling one method in isolation, without a dataset or a store."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np

from segbench.provenance.digests import digest
from segbench.store.records import Outcome
from segbench.tasks.base import Support
from segbench.workers.backends import InProcess
from segbench.workers.messages import Recipe, Request
from segbench.workers.resources import cores
from segbench.workers.sandbox import Limits, Sandbox

Caller = Callable[..., list[Outcome]]


@contextmanager
def isolated(recipe: Recipe, *, timeout: float = Limits.timeout, here: bool = False) -> Iterator[Caller]:
    """A function ``call(support, queries, seed=0)`` that gives an outcome per query, failed or not.

    There is one query, unless the task predicts in batches. A support is prepared once while it stays
    the same. The method may use all cores, and is not warmed up. ``here`` waives the isolation.
    """
    # OpenBLAS's threads spin while they wait, which on a busy machine slows small solves many times over.
    place = InProcess() if here else Sandbox(Limits(timeout, threads=cores()), OPENBLAS_NUM_THREADS="1")
    with closing(place):

        def call(support: Support, queries: Sequence[np.ndarray], seed: int = 0) -> list[Outcome]:
            request = Request(recipe, digest(seed, *support), support, list(queries), None, seed, seed)
            answer = (
                place.call(request) if isinstance(place, Sandbox) else place.call(0, request, lambda _: None)
            )
            answer.raise_for_settings(recipe)
            return answer.outcomes * len(queries) if answer.failed_in else answer.outcomes

        yield call
