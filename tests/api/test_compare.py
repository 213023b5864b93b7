import numpy as np
import pytest

import segbench
from benchmarks.made_up import add_dataset

BASE, NOISE = 0.5 + np.random.default_rng(0).random((2, 40)) / 10


@pytest.fixture
def compare(tmp_path):
    def compare(old, new, changed=None, **options):
        before = add_dataset(tmp_path / "old", old, **options)
        return segbench.compare(before, add_dataset(tmp_path / "new", new, **options | (changed or {})))

    return compare


@pytest.mark.parametrize(
    ("new", "task", "ok", "verdict"),
    [
        (BASE, "segmentation", True, "same"),
        (BASE - 1e-9, "segmentation", True, "same"),
        (NOISE, "segmentation", True, "tied"),
        (BASE + 0.01, "segmentation", True, "better"),
        (BASE - 0.01, "segmentation", False, "WORSE"),
        (BASE + 0.01, "matching", False, "WORSE"),
        (["boom", *BASE[1:]], "segmentation", False, "1 NEWLY FAILED"),
        (BASE[:30], "segmentation", False, "10 VANISHED"),
    ],
)
def test_verdicts(compare, new, task, ok, verdict):
    comparison = compare({"m": BASE}, {"m": new}, task=task)
    assert (comparison.ok, comparison.changes[0].verdict) == (ok, verdict)
    assert verdict in comparison.text
    assert comparison.text.splitlines()[-1].startswith("OK" if ok else "FAILED")


def test_more_mistakes_are_a_loss(compare):
    assert not compare(
        {"m": [0] * 40}, {"m": [1] * 7 + [0] * 33}, task="recognition", groups=["0", "1"] * 20
    ).ok


def test_an_old_failure_and_a_new_method_pass(compare):
    comparison = compare({"m": ["boom", *BASE[1:]]}, {"m": ["boom", *BASE[1:]], "extra": BASE})
    assert comparison.ok
    assert "extra on toy" in comparison.text


@pytest.mark.parametrize("changed", [{}, {"name": "other"}])
def test_a_vanished_method_or_dataset_fails(compare, changed):
    assert compare({"m": BASE}, {"n": BASE}, changed).changes[0].vanished == 40


@pytest.mark.parametrize(
    ("new", "ok", "verdict"),
    [
        ([0] * 10, False, "WORSE (untested)"),
        ([0.895] * 10, True, "close, untested"),
        ([1] * 10, True, "better, untested"),
    ],
)
def test_a_drop_on_too_few_groups_fails(compare, new, ok, verdict):
    comparison = compare({"m": [0.9] * 10}, {"m": new})
    assert (comparison.ok, comparison.changes[0].verdict) == (ok, verdict)
    assert "too few groups or cases to test" in comparison.text


def test_a_collapse_of_a_few_among_many_groups_fails(compare):
    assert not compare({"m": BASE}, {"m": [*[0] * 8, *BASE[8:] + 1e-4]}).ok


@pytest.mark.parametrize(
    ("new", "task", "passing", "failing"),
    [(BASE - 0.01, "segmentation", 0.01, 0.009), (BASE + 0.01, "recognition", 1.1, 0.9)],
)
def test_max_drop_is_the_tolerance_in_printed_units(tmp_path, new, task, passing, failing):
    folders = [add_dataset(tmp_path / name, {"m": s}, task=task) for name, s in (("old", BASE), ("new", new))]
    assert segbench.compare(*folders, max_drop=passing).changes[0].verdict == f"worse, within {passing}"
    assert not segbench.compare(*folders, max_drop=failing).ok
    with pytest.raises(segbench.InputError, match="max_drop"):
        segbench.compare(*folders, max_drop=float("nan"))


@pytest.mark.parametrize(
    "changed", [{"version": "2"}, {"digests": {"inputs": "x"}}, {"digests": {"truth": "x"}}]
)
def test_other_data_is_refused(compare, changed):
    with pytest.raises(segbench.InputError, match="cannot compare toy"):
        compare({"m": BASE}, {"m": BASE}, changed)
