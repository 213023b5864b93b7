"""``segbench.compare``."""

import os
from dataclasses import replace
from pathlib import Path

from segbench.reports.comparison import Comparison, compare_results
from segbench.reports.packing import unpacked
from segbench.runner.results import Results, load_results


def compare(old: str | os.PathLike[str] | Results, new: str | os.PathLike[str] | Results) -> Comparison:
    """Check that no method of ``old`` has got worse in ``new``. Each is a result folder, or results.

    Returns
    -------
    A comparison whose ``ok`` is False on a significant loss of accuracy, a new failure or a vanished case,
    and whose ``text`` says which. Times are not compared.

    Raises
    ------
    InputError : if the two differ in a dataset's version, inputs or truth.
    """
    return compare_results(_loaded(old), _loaded(new))


def _loaded(results: str | os.PathLike[str] | Results) -> Results:
    if isinstance(results, Results):
        return results
    folder = Path(results).expanduser()
    with unpacked(folder) as place:
        return replace(load_results(place), folder=folder)
