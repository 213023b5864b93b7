"""What shares a row, and what stays apart."""

import shutil

import numpy as np
import pytest

import segbench
from segbench.store.merging import Part, merge
from tests.runner.toys import boxes, method_file


def boards(folder):
    return segbench.load_results(folder).scores.groupby(["dataset", "method"]).size().to_dict()


@pytest.fixture
def data(tmp_path):
    return lambda name, **options: segbench.export(boxes(**options), tmp_path / name)


def test_namesakes_from_two_files_stay_apart_in_one_run_and_across_runs(run_here, tmp_path):
    unet, other = (
        method_file(tmp_path / f"{name}.py", body) for name, body in [("unet", "mask"), ("other", "~mask")]
    )
    run_here(boxes(), unet)
    assert set(run_here(boxes(), other).scores["method"]) == {"mine (other.py)"}
    both = run_here(boxes(), [other, unet])
    assert both.computed == 0 and both.scores.groupby("method")["jaccard"].max().to_dict() == {
        "mine": 1,
        "mine (other.py)": pytest.approx(18 / 174),
    }


def test_a_renamed_file_and_a_moved_project_keep_their_rows(run_here, tmp_path, monkeypatch):
    project = tmp_path / "project"
    method_file(project / "a.py", "np.roll(mask, helper.BY + int(np.load(HERE / 'w.npy')))", "import helper")
    (project / "helper.py").write_text("BY = 1")
    np.save(project / "w.npy", 1)
    segbench.export(boxes(), project / "data")
    run_here(project / "data", project / "a.py", out=project / "results")
    (project / "a.py").rename(project / "b.py")
    assert run_here(project / "data", project / "b.py", out=project / "results").computed == 0
    project = project.rename(tmp_path / "moved")
    assert run_here(project / "data", project / "b.py", out=project / "results").computed == 0
    project = project.rename(tmp_path / "moved again")
    np.save(project / "w.npy", 2)
    assert "w.npy" in segbench.load_results(project / "results").methods["data", "mine"].outdated
    assert run_here(project / "data", project / "b.py", out=project / "results").computed == 4
    assert boards(project / "results") == {("data", "mine"): 4}


def test_a_dataset_is_known_by_its_content(run_here, data, tmp_path):
    run_here(data("first"), {"a": "copy-mask", "b": "copy-mask"})
    renamed = (tmp_path / "first").rename(tmp_path / "renamed")
    assert run_here(renamed, {"a": "copy-mask"}).computed == 0
    copy = shutil.copytree(renamed, tmp_path / "scratch" / "renamed")
    assert run_here(copy, {"c": "copy-mask"}).computed == 0
    assert boards(tmp_path / "out") == {("renamed", name): 4 for name in "abc"}


def test_another_folder_of_the_same_name_is_another_dataset_even_while_the_first_is_away(
    run_here, data, tmp_path
):
    first, second = data("one/test"), data("two/test", edit=lambda index, image, truth: image.fill(index / 9))
    run_here(first, "copy-mask")
    (tmp_path / "one").rename(tmp_path / "away")
    run_here(second, "copy-mask")
    (tmp_path / "away").rename(tmp_path / "one")
    assert run_here(first, "copy-mask").computed == 0
    assert boards(tmp_path / "out") == {("test", "copy-mask"): 4, ("test (2)", "copy-mask"): 4}


def test_two_sets_of_saved_predictions_never_share_a_row(data, tmp_path):
    def score(dataset, folder, **options):
        for mask in dataset.glob("*/masks/*"):
            (tmp_path / folder / mask.parts[-3]).mkdir(parents=True, exist_ok=True)
            if not (copy := tmp_path / folder / mask.parts[-3] / mask.name).exists():
                shutil.copy(mask, copy)
        return segbench.score(
            dataset, tmp_path / folder, name="n", out=tmp_path / "out", report=False, **options
        )

    first, second = data("first"), data("second", count=2)
    score(first, "a"), score(first, "b", limit=1), score(second, "c")
    assert boards(tmp_path / "out") == {("first", "n"): 4, ("first", "n (b)"): 1, ("second", "n"): 2}
    shutil.copy(tmp_path / "a/g0/000.png", tmp_path / "a/g1/003.png")
    assert score(first, "a", limit=1).scores["jaccard"].item() < 1
    assert boards(tmp_path / "out")["first", "n"] == 1
    assert list(
        segbench.results(tmp_path / "out").table.query("method == 'n' and dataset == 'first'")["cases"]
    ) == [1, 4]


def test_two_datasets_in_memory_cannot_share_a_name(run_here):
    with pytest.raises(segbench.InputError, match="two datasets are called 'boxes'"):
        run_here([boxes(2), boxes(3)], "copy-mask")


def test_a_merged_row_is_checked_against_its_own_file_and_not_a_namesake(run_here, tmp_path):
    folders = [
        run_here(boxes(1), method_file(tmp_path / name / "mine.py", body), out=tmp_path / name / "out").folder
        for name, body in [("a", "mask"), ("b", "~mask")]
    ]
    merge([Part(folders[1], folders[1])], folders[0])
    assert [record.outdated for record in segbench.load_results(folders[0]).methods.values()] == ["", ""]
    method_file(tmp_path / "b/mine.py", "None")
    assert segbench.load_results(folders[0]).methods["boxes", "mine (out)"].outdated


def test_all_rows_of_a_file_follow_its_renaming(run_here, tmp_path):
    old = method_file(tmp_path / "a.py", parameters=", *, k=0")
    run_here(boxes(1), [old, f"{old}:k=1"])
    folder = run_here(boxes(1), old.rename(tmp_path / "b.py")).folder
    new = method_file(tmp_path / "b.py", "~mask", parameters=", *, k=0")
    assert segbench.load_results(folder).methods["boxes", "mine:k=1"].outdated == "b.py changed"
    assert set(run_here(boxes(1), f"{new}:k=1").scores["method"]) == {"mine:k=1"}


def test_cases_that_are_back_are_shown_even_after_a_limited_run(run_here):
    for count, limit in [(4, None), (2, None), (4, 1)]:
        folder = run_here(boxes(count), "copy-mask", limit=limit).folder
    assert boards(folder) == {("boxes", "copy-mask"): 4}
