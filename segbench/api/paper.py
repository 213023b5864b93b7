"""``segbench.paper``."""

import os
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from segbench.api.run import run
from segbench.reports.files import Files
from segbench.reports.paper.study import Chapter, Study
from segbench.reports.plots import style


def paper(which: str, *, out: str | os.PathLike[str], quick: bool = False, **options: Any) -> Chapter:
    """Measure a paper's tables and figures, and write them into ``out``."""
    files = Files(Path(out))
    study = Study(files, partial(run, out=out, report=False, **options), quick=quick)
    with style():
        return import_module(f"segbench.reports.paper.{which}").reproduce(study)
