"""``segbench.sweep``."""

import math
import os
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

from segbench.api.run import run
from segbench.datasets.registry import builtin_datasets, open_dataset
from segbench.errors import InputError
from segbench.plan.recipes import Variant, resolve
from segbench.reports.leaderboard import leaderboards
from segbench.reports.sweeps import Sweep, write_sweep
from segbench.spec import label, split_spec
from segbench.store.locks import lock

#: The most settings in one sweep.
MAX_SETTINGS = 200


def sweep(
    dataset: Any,
    method: Any,
    grid: Mapping[str, Any],
    *,
    test: Any = None,
    out: str | os.PathLike[str] = "results",
    **options: Any,
) -> Sweep:
    """Run a method with every combination of some parameters, pick the best, and test the pick alone.

    Parameters
    ----------
    dataset : where the pick is made. For a built-in dataset with a dev split, and without ``test``, the
        sweep runs on ``split=dev``, and the pick is reported on the test split or the one that is named.
    method : one method, in any form that `segbench.run` takes.
    grid : the values of each parameter, which may be text as on the command line. The plot shows the
        score against the first parameter.
    test : the dataset on which the pick is reported. Without one, the result says that the pick was made on
        the cases that it reports.
    out, options : as for `segbench.run`. The plot and the table go into ``out/sweeps``.
    """
    values = {str(name).replace("-", "_"): _listed(given) for name, given in grid.items()}
    if not values or not all(values.values()):
        raise InputError("a sweep needs a parameter, and at least one value for each parameter.")
    if (size := math.prod(map(len, values.values()))) > MAX_SETTINGS:
        raise InputError(f"the grid has {size} settings, but a sweep takes at most {MAX_SETTINGS}.")
    if test is None:
        dataset, test = _splits(dataset)
    dev_set, test_set = open_dataset(dataset), None if test is None else open_dataset(test)
    if test_set and test_set.task != dev_set.task:
        raise InputError(f"{dev_set.name} is for {dev_set.task}, but {test_set.name} is for {test_set.task}.")

    points = [Variant(method, dict(zip(values, point, strict=True))) for point in product(*values.values())]
    recipes = resolve(points, [dev_set.task])
    name, *more = sorted({recipe.info.name for recipe in recipes})
    if more:
        raise InputError(f"a sweep takes one method, but {method} holds several: {', '.join([name, *more])}.")
    settings = {
        recipe.name: {key: recipe.settings.get(key, recipe.info.parameters[key].default) for key in values}
        for recipe in recipes
    }

    quiet: dict[str, Any] = {"report": False} if test_set else {}
    dev = run(dev_set, [Variant(method, chosen) for chosen in settings.values()], out=out, **options | quiet)
    boards = leaderboards(dev)
    if not boards or not boards[0].ranked:
        raise InputError(f"{dev_set.name} has no truth to rank by, so no setting can be picked.")
    settings = {shown: settings[record.given] for (_, shown), record in dev.methods.items()}
    pick = Variant(method, settings[boards[0].ranked[0].method])
    tested = run(test_set, pick, out=out, **options) if test_set else None
    with lock(dev.folder):
        return write_sweep(name, settings, boards[0], dev, tested)


def _listed(values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [values]
    return [value.item() if getattr(value, "ndim", None) == 0 else value for value in values]


def _splits(dataset: Any) -> tuple[Any, Any]:
    """The dataset to pick on, and the one to report on if there is a second."""
    name, given = split_spec(dataset) if isinstance(dataset, str) else ("", {})
    declared = builtin_datasets().get(name)
    split = declared.parameters.get("split") if declared else None
    if split is None or "dev" not in split.choices:
        return dataset, None
    held_out = next((choice for choice in ("test", "unseen") if choice in split.choices), split.default)
    asked = given.get("split", held_out)
    # These splits are made of training data, so whoever names one means to tune on it.
    tuned, reported = (asked, held_out) if asked in ("dev", "loo", "train") else ("dev", asked)
    return label(name, given | {"split": tuned}), label(name, given | {"split": reported})
