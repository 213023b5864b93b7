"""``segbench.run``."""

import math
import os
import sys
from contextlib import closing
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from segbench.datasets.registry import open_dataset
from segbench.errors import InputError
from segbench.plan.recipes import resolve
from segbench.provenance.machine import cores
from segbench.reports.render.files import check_free
from segbench.runner.contenders import Method
from segbench.runner.evaluate import Plan, evaluate
from segbench.store.database import lock
from segbench.store.packing import refuse_packed
from segbench.store.results import Results
from segbench.tasks import TASK_NAMES, get_task
from segbench.workers.backends import Backend, InProcess, Processes
from segbench.workers.sandbox import Limits


def run(
    datasets: Any = None,
    methods: Any = None,
    *,
    out: str | os.PathLike[str] = "results",
    jobs: int | None = None,
    limit: int | None = None,
    timeout: float = Limits.timeout,
    scheduler: Any = None,
    force: bool = False,
    seed: int = 0,
    threads: int = 1,
    memory: float | None = None,
    isolate: bool = True,
    report: bool = True,
    progress: bool = True,
) -> Results:
    """Run methods on datasets, score them, and write the report into ``out``.

    Parameters
    ----------
    datasets : one or a list of: ``"NAME:key=value,..."``, a folder, a ``.py`` file, or a function marked with
        `segbench.dataset`. By default, a quick offline suite of every task.
    methods : one, a list, or a dict by name of: ``"NAME:key=value,..."``, a ``.py`` or ``.toml`` file, a
        folder of those, a callable, or a scikit-learn classifier. By default, each task's usual ones.
    out : the result folder. What is in it stays, and what is still valid is reused.
    jobs : how many methods run at once; by default, one for each core.
    limit : take this many cases of each dataset, round-robin over its groups.
    timeout : seconds that one call of a method may take, compilation and imports aside.
    scheduler : the address of a Dask scheduler, or a ``distributed.Client``.
    force : compute again what could be reused.
    seed : randomised methods are seeded from this and from the case's content.
    threads, memory : the threads and the GB that one worker may use.
    isolate : if False, methods run in this process, without limits, for the sake of a debugger.
    report : if False, only the database in ``out`` is written; `segbench.report` can do the rest later.
    progress : show progress on standard error.

    Returns
    -------
    The results of these datasets and methods. `segbench.load_results` gives all that is in the folder.
    A failed case raises nothing: it is listed in ``.failures``.
    """
    limits = Limits(
        _positive("timeout", timeout, float),
        _positive("threads", threads, int),
        None if memory in (None, math.inf) else _positive("memory", memory, float),
    )
    jobs = None if jobs is None else _positive("jobs", jobs, int)
    limit = None if limit is None else _positive("limit", limit, int)
    plan = _plan(datasets, methods, int(seed))
    backend: Backend
    if scheduler is not None:
        from segbench.workers.cluster import Cluster

        backend = Cluster(scheduler, limits, jobs)
    else:
        backend = Processes(jobs or max(1, cores() // limits.threads), limits) if isolate else InProcess()
    settings = {
        "seed": seed,
        "threads": threads,
        "timeout": timeout,
        "backend": type(backend).__name__.lower(),
    }
    return carry_out(
        plan, out, backend, report=report, limit=limit, force=force, progress=progress, settings=settings
    )


def carry_out(
    plan: Plan, out: str | os.PathLike[str], backend: Backend, *, report: bool = True, **options: Any
) -> Results:
    """Lock ``out``, `evaluate` the plan with ``options``, and write the report."""
    folder = Path(out).expanduser()
    with closing(backend):
        refuse_packed(folder)
        check_free(folder)
        with lock(folder, lambda message: print(message, file=sys.stderr)):
            asked, everything = evaluate(plan, folder, backend, **options)
            if report:
                from segbench.reports.write import write_report

                write_report(everything, folder)
    return asked


def _positive(name: str, value: Any, kind: type) -> Any:
    if not (isinstance(value, Integral if kind is int else Real) and float(value) > 0):
        raise InputError(f"{name} must be a {'whole ' * (kind is int)}number above 0, not {value}.")
    return kind(value)


def _plan(datasets: Any, methods: Any, seed: int) -> Plan:
    """Open every dataset and find every method, so that any mistake shows before the work starts."""
    suite = not datasets
    if suite:
        datasets = [name for task in TASK_NAMES for name in get_task(task).quick_datasets]
    opened = {}
    for dataset in map(open_dataset, datasets if isinstance(datasets, list | tuple) else [datasets]):
        opened[dataset.task, dataset.name, dataset.origin] = dataset
    tasks = {task for task, _, _ in opened}
    if methods is None or (isinstance(methods, list | tuple) and not methods):
        recipes = [
            recipe for task in sorted(tasks) for recipe in resolve(get_task(task).default_methods, [task])
        ]
    else:
        recipes = resolve(methods, tasks)
    plan = []
    for key in sorted(opened):
        contenders = [Method(recipe, seed) for recipe in recipes if recipe.info.task == opened[key].task]
        if contenders:
            plan.append((opened[key], contenders))
        elif not suite:
            raise InputError(f"{opened[key].name} is for {opened[key].task}, but none of the methods is.")
    return plan
