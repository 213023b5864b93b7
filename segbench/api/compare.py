"""``segbench.compare``."""

import os

from segbench.api.results import load_results
from segbench.reports.comparison import Comparison, compare_results
from segbench.store.results import Results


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
    before, after = (item if isinstance(item, Results) else load_results(item) for item in (old, new))
    return compare_results(before, after)
