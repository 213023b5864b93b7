"""``segbench.compare``."""

import os
from numbers import Real

from segbench.api.results import load_results
from segbench.errors import InputError
from segbench.reports.averages import ranked_by
from segbench.reports.comparison import Comparison, compare_results
from segbench.store.results import Results


def compare(
    old: str | os.PathLike[str] | Results,
    new: str | os.PathLike[str] | Results,
    *,
    max_drop: float | None = None,
    rank_by: str | None = None,
) -> Comparison:
    """Check that no method of ``old`` has got worse in ``new``. Each is a result folder, or results.

    Parameters
    ----------
    max_drop : a score may get worse by this much and no more, whatever the tests say. It is in the units that
        tables print: 0.02 of Jaccard, or 0.5 points of an error in percent. By default a drop fails if it is
        significant, or over 1 % and cannot be tested.
    rank_by : the metric to judge by, in place of each dataset's own.

    Returns
    -------
    A comparison whose ``ok`` is False on a loss of accuracy, a new failure or a vanished case, and whose
    ``text`` says which. Times are not compared.

    Raises
    ------
    InputError : if the two differ in a dataset's version, inputs or truth.
    """
    if max_drop is not None and not (isinstance(max_drop, Real) and max_drop >= 0):
        raise InputError(f"max_drop must be a number from 0, not {max_drop}.")
    before, after = (item if isinstance(item, Results) else load_results(item) for item in (old, new))
    return compare_results(ranked_by(before, rank_by), after, max_drop)
