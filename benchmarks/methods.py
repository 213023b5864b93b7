"""Time, peak memory and error of every registered method, on a few dev cases.

``SEGBENCH_METHODS`` adds your own: what ``-m`` takes, separated by spaces and quoted as in a shell.
A path that git tracks is taken from the commit being measured. The built-ins of the extra ``deep``
are slow and download weights, so they too run only if named there.
"""

import io
import os
import shlex
import subprocess
import tarfile
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

import segbench
from segbench.methods.registry import builtin_methods, plug_ins
from segbench.plan.recipes import resolve
from segbench.spec import split_spec
from segbench.tasks import TASK_NAMES, get_task
from segbench.tasks.base import Sample
from segbench.workers.messages import Recipe, Request
from segbench.workers.worker import Worker

from .common import Timed

#: For each task: the dataset, the step between the cases taken, and how many are timed and scored.
CASES = {
    "segmentation": ("leaves:split=dev", 9, 1, 6),
    "matching": ("deform:split=dev", 17, 1, 6),
    "recognition": ("digits:split=dev", 1, 128, 512),
}


@cache
def others() -> dict[str, Recipe]:
    """The recipes of plug-ins and of ``SEGBENCH_METHODS``."""
    asked = [*plug_ins(), *map(as_committed, shlex.split(os.environ.get("SEGBENCH_METHODS", "")))]
    return {f"{recipe.info.task}/{recipe.name}": recipe for recipe in resolve(asked, TASK_NAMES)}


def as_committed(method: str) -> str:
    """A method's path within a copy of the commit being measured, or else in the working tree."""
    project, path = Path(__file__).parents[1], split_spec(method)[0]
    if commit := os.environ.get("ASV_COMMIT") if "ASV_ENV_DIR" in os.environ else None:
        copy = Path(os.environ["ASV_ENV_DIR"], "trees", commit)
        if not copy.exists():
            archive = subprocess.check_output(["git", "archive", commit], cwd=project)
            with tarfile.open(fileobj=io.BytesIO(archive)) as tree:
                tree.extractall(copy, filter="data")
        project = copy if (copy / path).exists() else project
    return str(project / method) if (project / path).exists() else method


def samples(task: str, count: int) -> list[Sample]:
    dataset, step, *_ = CASES[task]
    return [case.load() for case in islice(segbench.open_dataset(dataset).cases, 0, step * count, step)]


class Methods(Timed):
    params = sorted(
        {f"{m.task}/{m.name}" for m in builtin_methods().values() if m.extra != "deep"} | set(others())
    )
    param_names = ("method",)
    ready = ""

    def setup(self, method: str) -> None:
        if self.ready == method:  # asv sets up again before each sample
            return
        task, name = method.split("/", 1)
        try:
            self.recipe = others().get(method) or resolve(name, [task])[0]
        except segbench.InputError as error:  # its extra is not installed, or this commit lacks it
            raise NotImplementedError(str(error)) from None
        self.task, self.worker, self.calls = get_task(task), Worker(threads=1), 0
        self.timed = samples(task, CASES[task][2])
        self.predict(self.timed)  # compiles
        self.ready = method

    def predict(self, cases: list[Sample]) -> list[np.ndarray | None]:
        """Preparation included: each call has a support key of its own."""
        size, predictions = self.task.batch or 1, []
        for batch in (cases[start : start + size] for start in range(0, len(cases), size)):
            self.calls += 1
            request = Request(self.recipe, str(self.calls), batch[0].support, [case.query for case in batch])
            predictions += [outcome.prediction for outcome in self.worker.handle(request).outcomes]
        return predictions

    def time_predict(self, method: str) -> None:
        self.predict(self.timed)

    def peakmem_predict(self, method: str) -> None:
        self.predict(self.timed)

    def track_error(self, method: str) -> float:
        """The ranking metric, or one minus it, since asv takes lower as better."""
        cases, metric = samples(self.task.name, CASES[self.task.name][3]), self.task.ranked_by
        scores = [
            self.task.score(*pair)[metric.name] for pair in zip(cases, self.predict(cases), strict=True)
        ]
        return float(1 - np.mean(scores) if metric.higher_is_better else np.mean(scores))

    track_error.unit = "error"
