"""The examples that users copy, in methods/ and datasets/."""

import shutil
from pathlib import Path

import pytest

import segbench

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("dataset", "method", "metric", "low", "high"),
    [
        ("examples/segmentation", "colour_model.py", "jaccard", 0.9, 1),
        ("examples/matching", "farneback.py", "epe", 0, 1),
        ("examples/recognition", "nearest_mean.py", "error", 0, 0),
        ("shifted_discs.py", "centroid_shift.toml", "epe", 0, 1e-3),
    ],
)
def test_example_methods_solve_the_example_datasets(tmp_path, dataset, method, metric, low, high):
    if method.endswith(".toml") and not shutil.which("perl"):
        pytest.skip("needs Perl")
    options = {"out": tmp_path, "jobs": 1, "report": False, "progress": False}
    results = segbench.run(ROOT / "datasets" / dataset, ROOT / "methods" / method, **options)
    assert results.failures.empty and low <= results.scores[metric].mean() <= high
