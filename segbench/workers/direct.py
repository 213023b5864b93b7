"""Calling one method in isolation, without a dataset or a store."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np

from segbench.provenance.digests import digest
from segbench.provenance.machine import cores
from segbench.runner.contenders import blame_settings
from segbench.tasks.base import Support
from segbench.workers.messages import Failure, Outcome, Recipe, Request
from segbench.workers.sandbox import Limits, Sandbox

Caller = Callable[..., list[Outcome]]


@contextmanager
def isolated(recipe: Recipe, *, timeout: float = Limits.timeout) -> Iterator[Caller]:
    """A function ``call(support, queries, seed=0)`` that gives an outcome per query, failed or not.

    There is one query, unless the task predicts in batches. A support is prepared once while it stays
    the same. The method may use all cores, and is not warmed up.
    """
    # OpenBLAS's threads spin while they wait, which on a busy machine slows small solves many times over.
    with closing(Sandbox(Limits(timeout, threads=cores()), OPENBLAS_NUM_THREADS="1")) as sandbox:

        def call(support: Support, queries: Sequence[np.ndarray], seed: int = 0) -> list[Outcome]:
            request = Request(recipe, digest(seed, *support), support, list(queries), None, seed, seed)
            try:
                return sandbox.call(request)
            except Failure as failure:
                blame_settings(recipe, failure)
                return [failure.outcome] * len(queries)

        yield call
