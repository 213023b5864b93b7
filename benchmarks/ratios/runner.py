"""The harness's own costs: ``python -m benchmarks.ratios.runner [CASES]``. It needs two quiet cores."""

import resource
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.ndimage import binary_erosion
from skimage.metrics import hausdorff_distance

import segbench
from benchmarks.harness import shifted, trivial_cases
from segbench.metrics.segmentation import segmentation_scores


def busy(template: np.ndarray, mask: np.ndarray, image: np.ndarray) -> np.ndarray:
    sum(number * number for number in range(3_000_000))
    return mask


def seconds_to_run(method: Callable[..., Any], cases: int, jobs: int) -> float:
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        segbench.run(trivial_cases(cases), method, out=out, jobs=jobs, report=False, progress=False)
        return time.perf_counter() - start


def best(call: Callable[[], Any], number: int = 1) -> float:
    return min(timeit.repeat(call, number=number, repeat=7)) / number


def main(largest: int = 20_000) -> None:
    print("| Measure | Figure |\n| --- | --- |")
    for command in ("--help", "list"):
        start = partial(subprocess.run, [sys.executable, "-m", "segbench", command], capture_output=True)
        print(f"| `segbench {command}` | {best(start):.2f} s |")

    truth = next(iter(segbench.open_dataset("leaves:tier=easy").cases)).load().truth
    found = np.roll(truth, (2, 3), axis=(0, 1))
    ours = best(lambda: segmentation_scores(truth, found), 20)
    theirs = best(lambda: hausdorff_distance(*(mask & ~binary_erosion(mask) for mask in (truth, found))), 20)
    print(f"| The segmentation metrics of a 400 x 320 pair | {ours * 1e3:.2f} ms |")
    print(f"| The Hausdorff distance alone, by SciPy and scikit-image | {theirs * 1e3:.2f} ms |")

    seconds_to_run(shifted, 1, 1)
    one, two = (seconds_to_run(busy, 200, jobs) for jobs in (1, 2))
    print(f"| A CPU-bound method, two workers against one | {one / two:.2f}x |")
    for cases in (largest // 10, largest):
        each = seconds_to_run(shifted, cases, 1) / cases
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        print(f"| {cases:,} trivial cases, isolated, one worker | {each * 1e3:.2f} ms each, {peak:.0f} MB |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
