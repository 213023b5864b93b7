"""The runner's overhead, report building and start-up."""

import subprocess
import sys
import tempfile
from functools import partial

import numpy as np

import segbench
from segbench.datasets.base import Dataset
from segbench.tasks.base import Case, Sample

from .common import Timed


def trivial_cases(count: int, group_size: int = 20) -> Dataset:
    """Segmentation cases of 16 x 16 pixels, so that the harness is all that takes time."""
    mask = np.pad(np.ones((8, 8), bool), 4)
    support = np.dstack([mask] * 3).astype(np.float32), mask

    def load(index: int) -> Sample:
        return Sample(support, support[0] * (1 - index / count), np.roll(mask, index % 3, axis=0))

    cases = [Case(f"{index // group_size}", f"{index}", partial(load, index)) for index in range(count)]
    return Dataset("segmentation", cases, name="trivial")


def shifted(template: np.ndarray, mask: np.ndarray, image: np.ndarray, *, by: int = 0) -> np.ndarray:
    return np.roll(mask, by, axis=0)


class _InFolder(Timed):
    number = 1
    repeat = 3
    warmup_time = 0

    def setup(self) -> None:
        self.folder = tempfile.TemporaryDirectory()
        self.run = partial(segbench.run, out=self.folder.name, jobs=1, report=False, progress=False)

    def teardown(self) -> None:
        self.folder.cleanup()


class Runner(_InFolder):
    def time_500_cases(self) -> None:
        self.run(trivial_cases(500), shifted)

    def peakmem_500_cases(self) -> None:
        self.run(trivial_cases(500), shifted)


class Stored(_InFolder):
    """With three methods' results on 200 cases at hand."""

    def setup(self) -> None:
        super().setup()
        self.time_reuse()

    def time_reuse(self) -> None:
        self.run(trivial_cases(200), [partial(shifted, by=by) for by in range(3)])

    def time_report(self) -> None:
        segbench.report(self.folder.name)

    def peakmem_report(self) -> None:
        segbench.report(self.folder.name)


class StartUp(Timed):
    params = ("--help", "list")
    param_names = ("command",)

    def time_command(self, command: str) -> None:
        subprocess.run([sys.executable, "-P", "-m", "segbench", command], check=True, capture_output=True)
