"""``segbench.run``."""

import math
import os
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from segbench.datasets.base import Dataset
from segbench.datasets.registry import open_dataset
from segbench.errors import InputError
from segbench.plan.recipes import resolve
from segbench.ranges import check_real, check_whole
from segbench.reports.averages import leading_metric, ranked_by
from segbench.reports.notebook import RankedResults
from segbench.reports.render.files import check_free
from segbench.runner.contenders import Method
from segbench.runner.evaluate import Options, Plan, evaluate
from segbench.runner.feed import Feed
from segbench.runner.gallery import illustrate
from segbench.runner.own_metrics import find_metrics
from segbench.runner.pairing import Pairing
from segbench.store.database import Store, rehearsing, writing
from segbench.store.locks import lock
from segbench.store.packing import refuse_packed
from segbench.store.results import Results, read_results
from segbench.tasks import BUILTIN_TASKS, get_task
from segbench.workers.backends import Backend, InProcess, Processes
from segbench.workers.devices import Devices, choose_gpus, is_cpu, seeing, visible_gpus
from segbench.workers.resources import cores
from segbench.workers.sandbox import Limits

MAX_JOBS, MAX_SEEDS = 10_000, 1000


def run(
    datasets: Any = None,
    methods: Any = None,
    *,
    out: str | os.PathLike[str] = "results",
    jobs: int | None = None,
    limit: int | None = None,
    cases: str | Iterable[str] = (),
    worst: int | None = None,
    metrics: Any = (),
    rank_by: str | None = None,
    timeout: float = Limits.timeout,
    scheduler: Any = None,
    devices: Devices = None,
    force: bool = False,
    seed: int = 0,
    seeds: int = 1,
    give_up: bool = True,
    dry_run: bool = False,
    threads: int = 1,
    memory: float | None = None,
    isolate: bool = True,
    report: bool = True,
    progress: bool = True,
) -> RankedResults:
    """Run methods on datasets, score them, and write the report into ``out``.

    Parameters
    ----------
    datasets : one or a list of: ``"NAME:key=value,..."``, a folder, a ``.py`` file, or a function marked with
        `segbench.dataset`. By default, a quick offline suite of every task.
    methods : one, a list, or a dict by name of: ``"NAME:key=value,..."``, a ``.py`` or ``.toml`` file, a
        folder of those, a callable, or a scikit-learn classifier. By default, each task's usual ones.
    out : the result folder. Nothing in it is lost, and what is still valid is reused.
    jobs : how many methods run at once; by default, one for each core.
    limit : take a fair, fixed sample of this many cases of each dataset. A larger one contains a smaller one.
    cases, worst : run just these again: cases named as ``GROUP/CASE``, and each method's so many worst.
    metrics : one or a list of ``.py`` files and functions marked with `segbench.metric`. They are computed
        from the predictions of every method that the folder has on these datasets. Without ``methods``,
        nothing runs on a dataset that has results.
    rank_by : the metric that ranks in this report and these results, in place of each dataset's own.
    timeout : seconds that one call of a method may take, compilation and imports aside.
    scheduler : the address of a Dask scheduler, or a ``distributed.Client``.
    devices : for methods that use a GPU: ``"cpu"``, or a GPU's number for each of their workers, as in
        ``[0, 0, 1]``. By default, each visible GPU has one.
    force : compute again what could be reused.
    seed : randomised methods are seeded from this and from the case's content.
    seeds : run with so many seeds from ``seed`` up, and report the mean and the spread.
    give_up : once a method has failed on every case of a fair trial, count the rest as failed too.
    dry_run : run and write nothing. The results have no scores; their ``notes`` say what would run, and why.
    threads, memory : the threads and the GB that one worker may use.
    isolate : if False, methods run in this process, without limits, for the sake of a debugger.
    report : if False, only the database in ``out`` is written; `segbench.report` can do the rest later.
    progress : show progress on standard error.

    Returns
    -------
    The `Results` of these datasets and methods. `segbench.load_results` gives all that is in the folder.
    A failed case raises nothing: it is listed in ``.failures``.
    """
    for name, value in (("jobs", jobs), ("limit", limit), ("worst", worst), ("threads", threads)):
        if value is not None:
            check_whole(name, value, 1, MAX_JOBS if name == "jobs" else math.inf)
    check_real("timeout", timeout, 0.001)
    check_real("memory", math.inf if memory is None else memory, 0.001)
    check_whole("seeds", seeds, 1, MAX_SEEDS)
    check_whole("seed", seed, -(2**62), 2**62)
    named = [cases] if isinstance(cases, str) else list(cases)
    if limit and (named or worst):
        raise InputError("a limit cannot go with chosen cases or the worst ones.")
    limits = Limits(float(timeout), int(threads), None if memory in (None, math.inf) else float(memory or 0))
    jobs, limit = jobs and int(jobs), limit and int(limit)
    if devices is not None and scheduler is not None and not is_cpu(devices):
        raise InputError("on Dask, devices can only be cpu. Start its workers with --resources GPU=N.")
    if devices is not None and scheduler is None and not isolate:
        raise InputError("devices needs isolation. Without it, set CUDA_VISIBLE_DEVICES.")
    gpus = choose_gpus(devices)
    plan = _plan(datasets, methods, seeing(gpus))
    own = find_metrics(metrics or (), {dataset.task for dataset, _ in plan})
    rank_by = next((item.metric.name for item in own if item.asked_as == rank_by), rank_by)
    backend: Backend
    if scheduler is not None and not dry_run:
        from segbench.workers.cluster import Cluster

        backend = Cluster(scheduler, limits, jobs, is_cpu(devices))
    elif isolate and not dry_run:
        if gpus is None and any(method.recipe.may_use_gpu for _, items in plan for method in items):
            gpus = visible_gpus() or None
        backend = Processes(jobs or max(1, cores() // limits.threads), limits, gpus)
    else:
        backend = InProcess()
    settings = {
        "seed": seed,
        "seeds": seeds,
        "threads": threads,
        "timeout": timeout if timeout < math.inf else None,  # SQLite reads only strict JSON
        "backend": type(backend).__name__.lower(),
    }
    chosen = range(int(seed), int(seed + seeds))
    options = Options(
        limit,
        named,
        worst,
        chosen,
        force,
        give_up,
        dry_run,
        progress,
        settings,
        own,
        rank_by,
        _are_usual(methods),
    )
    return carry_out(plan, out, backend, options, report=report)


def carry_out(
    plan: Plan, out: str | os.PathLike[str], backend: Backend, options: Options, *, report: bool
) -> RankedResults:
    """Lock ``out``, `evaluate` the plan, and write the report."""
    folder = Path(out).expanduser()
    with closing(backend):
        refuse_packed(folder)
        check_free(folder)
        if options.dry_run:
            with rehearsing(folder) as store:
                counted = _with_counts(read_results(store, {}), *evaluate(plan, store, backend, options)[1:])
                return RankedResults(**vars(counted))
        with lock(folder):
            with writing(folder) as store:
                feeds, pairings, notes = evaluate(plan, store, backend, options)
                backend.close()
                everything = read_results(store)
                ranked = ranked_by(everything, options.rank_by, lenient=True)
                for feed in feeds:
                    rows = everything.scores[everything.scores["dataset"] == feed.name]
                    leading = (
                        leading_metric(view.datasets[feed.name], rows) for view in (everything, ranked)
                    )
                    illustrate(feed, everything, filter(None, leading))
                asked = _asked_for(store, feeds, pairings, everything, notes)
            if report:
                from segbench.reports.write import write_report

                with lock(folder, "report"):
                    write_report(ranked, folder)
    return RankedResults(**vars(ranked_by(asked, options.rank_by, lenient=True)))


def _asked_for(
    store: Store, feeds: list[Feed], pairings: list[Pairing], everything: Results, notes: list[str]
) -> Results:
    """The results of just this run's methods, cases and seeds, and how their scores moved.

    Where only metrics were added to a dataset, all its methods count as reused.
    """
    idle = [feed for feed in feeds if not any(item.feed is feed for item in pairings)]
    held = {entry: () for feed in idle for entry in feed.ledger.shown}
    alike = all(everything.methods[item.feed.name, item.name].seeds == tuple(item.seeds) for item in pairings)
    results = (
        everything if alike else read_results(store, held | {item.entry: item.seeds for item in pairings})
    )
    scores = results.scores
    rows = pd.Series(False, scores.index)
    for feed in feeds:
        own = scores["dataset"] == feed.name
        if feed not in idle:
            own &= scores["method"].isin([p.name for p in pairings if p.feed is feed])
        if feed.chosen is not None:
            own &= pd.MultiIndex.from_frame(scores[["group", "case"]]).isin(feed.chosen)
        rows |= own
    results = results.select(rows)
    moved = [item for item in pairings if item.reasons or item.entry not in item.feed.ledger.shown]
    earlier = {item.feed.ledger.previous_entry(item.name, item.version.id): item.seeds for item in moved}
    if earlier := {entry: seeds for entry, seeds in earlier.items() if entry}:
        from segbench.reports.history import movements

        notes = [*notes, *movements(read_results(store, earlier), results)]
    results = _with_counts(results, pairings, notes)
    return replace(
        results, reused=results.reused + int(results.scores["dataset"].isin([f.name for f in idle]).sum())
    )


def _with_counts(results: Results, pairings: list[Pairing], notes: list[str]) -> Results:
    computed, reused = sum(item.reasons.total() for item in pairings), sum(item.reused for item in pairings)
    return replace(results, computed=computed, reused=reused, notes=tuple(notes))


def _are_usual(methods: Any) -> bool:
    return methods is None or (isinstance(methods, list | tuple) and not methods)


def _plan(datasets: Any, methods: Any, environment: dict[str, str]) -> list[tuple[Dataset, list[Method]]]:
    """Open every dataset and find every method, so that any mistake shows before the work starts."""
    suite = not datasets
    if suite:
        datasets = [name for task in BUILTIN_TASKS for name in get_task(task).quick_datasets]
    opened = {}
    specs: dict[tuple[str, str, str], Any] = {}
    for spec in datasets if isinstance(datasets, list | tuple) else [datasets]:
        dataset = open_dataset(spec)
        key = dataset.task, dataset.name, dataset.origin
        if specs.setdefault(key, spec) is not spec and not isinstance(spec, str | os.PathLike):
            raise InputError(f"two datasets are called {dataset.name!r}. Give one another name=.")
        opened[key] = dataset
    tasks = {task for task, _, _ in opened}
    if _are_usual(methods):
        recipes = [
            recipe for task in sorted(tasks) for recipe in resolve(get_task(task).default_methods, [task])
        ]
    else:
        recipes = resolve(methods, tasks, **environment)
    plan, methods = [], list(map(Method, recipes))
    for key in sorted(opened):
        contenders = [method for method in methods if method.recipe.info.task == opened[key].task]
        if contenders:
            plan.append((opened[key], contenders))
        elif _are_usual(methods):
            raise InputError(f"the task {opened[key].task} has no usual methods. Name one with -m.")
        elif not suite:
            raise InputError(f"{opened[key].name} is for {opened[key].task}, but none of the methods is.")
    return plan
