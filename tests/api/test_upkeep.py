from dataclasses import replace

import pytest

import segbench
from segbench import InputError
from segbench.tasks import get_task
from tests.runner.toys import boxes, method_file


@pytest.fixture
def folder(run_here, tmp_path):
    """``mine`` has two versions, and its second two seeds."""
    run_here(boxes(), [method_file(tmp_path / "mine.py"), "copy-mask"])
    run_here(boxes(), method_file(tmp_path / "mine.py", "~mask"), seeds=2)
    return tmp_path / "out"


def held(folder):
    return segbench.results(folder).table[["method", "version", "seed", "cases"]].values.tolist()


def test_results_lists_versions_seeds_and_failures_with_their_output(folder, run, tmp_path):
    assert held(folder) == [["copy-mask", 1, 0, 4], ["mine", 2, 0, 4], ["mine", 2, 1, 4], ["mine", 1, 0, 4]]
    run(boxes(1), method_file(tmp_path / "mine.py", "print('the last words') or 1 / 0"))
    text = segbench.results(folder).text
    assert "older version" in text and "| the last words" in text and "ZeroDivisionError" in text


def test_prune_says_what_goes_and_keeps_what_reports_show(folder, run_here, tmp_path):
    before = segbench.load_results(folder).scores
    assert segbench.prune(folder, dry_run=True).scores == 4 and len(held(folder)) == 4
    deleted = segbench.prune(folder)
    assert deleted.lines == ["mine (version 1, seed 0) on boxes: 4 scores and 4 predictions"]
    assert segbench.load_results(folder).scores.equals(before)
    assert run_here(boxes(), tmp_path / "mine.py", seeds=2).computed == 0
    assert "nothing" in segbench.prune(folder).text


def test_pruned_predictions_leave_scores_that_are_reused_until_the_truth_changes(folder, run_here):
    before = held(folder)
    deleted = segbench.prune(folder, predictions=True)
    assert (deleted.scores, deleted.predictions) == (0, 16) and held(folder) == before
    assert run_here(boxes(), "copy-mask").computed == 0
    edited = boxes(edit=lambda index, image, truth: truth.fill(True) if index == 0 else None)
    assert "pruned" in run_here(edited, "copy-mask", dry_run=True).notes[0]
    assert run_here(edited, "copy-mask").computed == 1


def test_a_new_version_of_a_metric_reruns_what_was_pruned(folder, run_here, monkeypatch):
    segbench.prune(folder, predictions=True)
    task = get_task("segmentation")
    monkeypatch.setattr(task, "metrics", (replace(task.metrics[0], version=99), *task.metrics[1:]))
    again = run_here(boxes(), "copy-mask")
    assert again.computed == 4 and again.scores["jaccard"].notna().all()
    assert run_here(boxes(), "copy-mask").computed == 0


def test_remove_takes_one_name_and_rewrites_the_report(folder, run_here):
    run_here(boxes(), {"twin": "copy-mask"}, report=True)
    assert segbench.remove(folder, "mine").scores == 12
    assert segbench.remove(folder, "copy-mask").scores == 4
    assert "mine" not in (folder / "scores.csv").read_text() and not list(folder.glob("tables/*seeds*"))
    assert run_here(boxes(), {"twin": "copy-mask"}).computed == 0
    with pytest.raises(InputError, match="Did you mean 'twin'"):
        segbench.remove(folder, "twim")
    assert segbench.remove(folder, "boxes").scores == 4
    assert segbench.load_results(folder).scores.empty and "0 scores" in segbench.results(folder).text


def test_a_new_name_lasts_through_later_runs(folder, run_here, tmp_path):
    segbench.rename(folder, "mine", "Ours, final"), segbench.rename(folder, "boxes", "Toys")
    again = run_here(boxes(), method_file(tmp_path / "mine.py"))
    assert again.computed == 0 and set(again.methods) == {("Toys", "Ours, final")}
    with pytest.raises(InputError, match="already"):
        segbench.rename(folder, "copy-mask", "Ours, final")
