import json
import shutil

import pandas as pd
import pytest

import segbench
from benchmarks.made_up import add_dataset
from segbench.reports.render import plots
from segbench.reports.render.files import Files
from segbench.reports.write import write_report


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != "results.sqlite"]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    add_dataset(folder, {"a": [0.5, 0.75, 1, "boom"], "007": [0.25] * 4}, groups=["NA", "NA", "-1", "-1"])
    segbench.report(folder)
    return folder


@pytest.fixture
def folder(written, tmp_path):
    return shutil.copytree(written, tmp_path / "copy")


def test_scores_csv_has_a_row_for_each_outcome(written):
    scores = pd.read_csv(written / "scores.csv", dtype=str, keep_default_na=False)
    assert list(scores)[:9] == [
        *["task", "dataset", "group", "case", "method", "status", "seconds", "prepare_seconds"],
        "jaccard",
    ]
    assert scores.iloc[0, :5].tolist() == ["segmentation", "toy", "NA", "000", "007"]
    assert scores.iloc[-1][["group", "status", "jaccard"]].tolist() == ["-1", "error", "0.0"]


def test_every_format_is_written(written):
    files = contents(written)
    assert {name for name in files if name.endswith((".md", ".tex"))} == {
        "tables/toy.leaderboard.md",
        "tables/toy.leaderboard.tex",
    }
    assert {"tables/toy.leaderboard.csv", "tables/toy.jaccard.csv"} < files.keys()
    assert files["plots/toy.boxplot.png"].startswith(b"\x89PNG")
    assert files["plots/toy.boxplot.pdf"].startswith(b"%PDF")
    assert b"boom" in files["pages/dataset.toy.html"]


def test_equal_results_give_equal_bytes(written, tmp_path):
    segbench.report(written, tmp_path / "again")
    assert contents(tmp_path / "again") == contents(written)


def test_only_what_changed_is_drawn_again(folder, written, monkeypatch):
    drawn, render = [], plots.render
    monkeypatch.setattr(plots, "render", lambda figure: drawn.append(figure) or render(figure))
    (folder / "plots/toy.time.png").write_bytes(b"damaged")
    segbench.report(folder)
    assert len(drawn) == 1
    assert contents(folder) == contents(written)


def test_outdated_files_go_and_other_files_stay(folder):
    (folder / "plots/mine.png").write_text("mine")
    (folder / "tables/toy.leaderboard.tex").write_text("edited")
    results = segbench.load_results(folder)
    write_report(results.select(results.scores["method"] == "nobody"), folder)
    assert {name for name in contents(folder) if "/" in name and "pages/segbench" not in name} == {
        "plots/mine.png",
        "tables/toy.leaderboard.tex",
    }


def test_a_manifest_cannot_remove_files_outside_its_folder(folder, tmp_path):
    outside = shutil.copy(folder / "scores.csv", tmp_path / "outside.csv")
    listed = json.loads((folder / ".report.json").read_text())
    (folder / ".report.json").write_text(json.dumps(listed | {"../outside.csv": listed["scores.csv"]}))
    segbench.report(folder)
    assert outside.exists()


@pytest.mark.parametrize("name", ["index.html", "pages/method.segmentation.a.html"])
def test_someone_elses_page_is_not_overwritten(folder, name):
    (folder / name).write_text("my site")
    with pytest.raises(segbench.InputError, match="not written by segbench"):
        segbench.report(folder)
    assert (folder / name).read_text() == "my site"


def test_two_kinds_of_report_share_a_folder(folder, written):
    files = Files(folder, "paper")
    assert files.front == "paper.html"
    files.finish()
    assert contents(written).items() <= contents(folder).items()


def test_cases_without_any_truth_are_still_reported(tmp_path):
    segbench.report(add_dataset(tmp_path, {"a": [0, "boom"]}, metrics=["unknown"]))
    assert "Not ranked" in (tmp_path / "index.html").read_text()


def test_a_real_run_shows_confusions_and_mistakes(tmp_path):
    def always_three(train_images, train_labels, test_images):
        return [3] * len(test_images)

    segbench.run("digits", always_three, limit=20, out=tmp_path, isolate=False, progress=False)
    counts = pd.read_csv(tmp_path / "tables/digits.confusion.csv")
    assert counts[["truth", "predicted", "count"]].to_numpy().tolist() == [
        [digit, 3, 2] for digit in range(10)
    ]
    (page,) = (path.read_text() for path in tmp_path.glob("pages/method.*"))
    assert page.count("data:image/webp") == 18
    assert "7 → 3" in page


@pytest.mark.parametrize(("generated", "image"), [(True, b"webp"), (True, None), (False, b"webp")])
def test_a_page_with_generated_pictures_credits_the_photographs(tmp_path, generated, image):
    add_dataset(tmp_path, {"a": [0.5, 1]}, generated=generated, picture=lambda *_: image)
    segbench.report(tmp_path)
    page = (tmp_path / "pages/method.segmentation.a.html").read_text(encoding="utf-8")
    assert ("danielbuechele" in page) == ("CC BY 2.0" in page) == bool(generated and image)
