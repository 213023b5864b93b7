"""``segbench.load_results``."""

import os
from dataclasses import replace
from pathlib import Path

from segbench.store import results
from segbench.store.packing import unpacked


def load_results(folder: str | os.PathLike[str]) -> results.Results:
    """Everything in a result folder, published ones included. No code from it runs."""
    path = Path(folder).expanduser()
    with unpacked(path) as place:
        return replace(results.load_results(place), folder=path)
