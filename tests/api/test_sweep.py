from functools import partial

import numpy as np
import pytest

import segbench
from segbench.datasets.base import Dataset
from segbench.tasks.base import Case, Sample


def shift(reference, target, *, dx=0.0, mode="plain"):
    return np.zeros((*reference.shape[:2], 2)) + np.array([dx, 0 if mode == "plain" else 5])


def moved(name, dx):
    """Pairs whose true flow is ``dx`` to the right."""
    pictures = np.random.default_rng(dx).random((4, 8, 8), np.float32)
    truth = np.full((8, 8, 2), [dx, 0], np.float32)
    cases = [
        Case("", str(n), partial(Sample, (picture,), picture, truth)) for n, picture in enumerate(pictures)
    ]
    return Dataset("matching", cases, name=name)


@pytest.fixture
def sweep(tmp_path):
    return partial(segbench.sweep, out=tmp_path, isolate=False, progress=False, report=False)


def test_the_pick_is_made_on_dev_and_alone_meets_the_test_set(sweep):
    result = sweep(
        moved("dev", 2), shift, {"mode": ["odd", "plain"], "dx": ["0", "2", "3"]}, test=moved("held", 3)
    )
    assert (result.best, result.pick) == ({"mode": "plain", "dx": 2.0}, "shift:dx=2")
    assert result.table["epe"].tolist()[:3] == [0, 1, 2]
    assert result.test.scores.groupby("method")["epe"].mean().to_dict() == {"shift:dx=2": 1}
    assert "optimistic" not in result.text
    assert result.plot.is_file()
    assert result.plot.with_suffix(".pdf").is_file()


@pytest.mark.parametrize("test", [None, moved("copy", 2)])
def test_a_pick_on_the_reported_cases_says_so(sweep, test):
    assert "optimistic" in sweep(moved("dev", 2), shift, {"dx": np.arange(3.0)}, test=test).text


def test_a_built_in_dataset_is_swept_on_its_dev_split(sweep):
    result = sweep("deform:size=40", shift, {"dx": [0.5, 16]}, limit=2)
    assert list(result.dev.datasets) == ["deform:size=40,split=dev"]
    assert list(result.test.datasets) == ["deform:size=40"]


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({}, "needs a parameter"),
        ({"dx": []}, "at least one value"),
        ({"dy": [1]}, "unknown parameter"),
        ({"dx": ["far"]}, "must be a number"),
        ({"dx": range(1000)}, "at most"),
    ],
)
def test_a_wrong_grid_is_refused_before_anything_runs(sweep, tmp_path, grid, message):
    with pytest.raises(segbench.InputError, match=message):
        sweep(moved("dev", 2), shift, grid)
    assert not list(tmp_path.iterdir())


def test_a_setting_whose_row_was_renamed_can_be_picked(sweep, run_here, tmp_path):
    run_here(moved("dev", 2), partial(shift, dx=2), out=tmp_path)
    segbench.rename(tmp_path, "shift:dx=2", "ours")
    result = sweep(moved("dev", 2), shift, {"dx": [1, 2]})
    assert (result.best, result.pick) == ({"dx": 2}, "ours")
