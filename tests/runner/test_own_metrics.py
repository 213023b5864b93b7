import os
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

import segbench
from segbench.datasets.base import Dataset
from segbench.reports.leaderboard import leaderboards
from segbench.reports.render.terminal import summary
from segbench.tasks.base import Case, Sample

metric = partial(segbench.metric, "segmentation", higher_is_better=True)
FILE = """
import segbench
import helper

@segbench.metric("segmentation", higher_is_better=False)
def area(truth, prediction):
    return prediction.sum() * helper.scale() * {}
"""


def strips(valid=None):
    """Eight groups, in which the template's mask has 4 of 10 rows, and the truth 5."""
    rows = np.arange(10)[:, None] * np.ones(10)

    def case(number):
        image = np.full((10, 10, 3), number / 10, np.float32)
        return Case(f"g{number}", "a", partial(Sample, (image, rows < 4), image, rows < 5, valid))

    return Dataset("segmentation", list(map(case, range(8))), name="strips", generated=True)


def same(template, mask, image):
    return mask


def full(template, mask, image):
    return mask | True


def shy(template, mask, image):
    return mask & (image.max() < 0.35)


def fragile(template, mask, image):
    assert image.max() < 0.35
    return mask


@metric()
def covered(truth, prediction):
    return (truth & prediction).sum() / truth.sum()


@pytest.fixture
def run(tmp_path):
    options = {"out": tmp_path / "results", "isolate": False, "progress": False, "report": False}
    return lambda methods=None, dataset=None, **more: segbench.run(
        dataset or strips(), methods, **options | more
    )


def means(results, name):
    return {item.method: item.averages[name] for item in leaderboards(results)[0].standings}


def said(results):
    return " ".join(summary(results).split())


def test_it_is_computed_for_every_stored_method_and_ranks_like_a_built_in(run, tmp_path):
    run([same, full])
    results = run(metrics=covered, rank_by="covered", report=True)
    assert (results.computed, results.reused) == (0, 16)
    (board,) = leaderboards(results)
    assert [(item.method, item.letters) for item in board.ranked] == [("full", "a"), ("same", "b")]
    assert board.ranked[1].score.low == pytest.approx(0.8)
    assert "covered" in pd.read_csv(results.folder / "tables/strips.leaderboard.csv")
    other = run(shy, metrics=covered, out=tmp_path / "other").folder
    site = segbench.report([other, results.folder], tmp_path / "site", publish=True)
    assert means(site, "covered") == pytest.approx({"same": 0.8, "full": 1, "shy": 0.4})
    worse = run({"same": shy, "full": full}, metrics=covered, out=tmp_path / "worse")
    assert [change.ok for change in segbench.compare(results.folder, worse, rank_by="covered").changes] == [
        True,
        False,
    ]
    assert "the metric covered" in segbench.remove(results.folder, "covered").text
    assert "covered" not in segbench.load_results(results.folder).scores


def test_merging_keeps_the_values_that_only_one_folder_has(run, tmp_path):
    folders = [run(same).folder, run(same, metrics=covered, out=tmp_path / "other").folder]
    assert means(segbench.report(folders, tmp_path / "both"), "covered") == pytest.approx({"same": 0.8})


def test_an_edit_of_its_file_or_a_helper_computes_it_again(run, write):
    run(same)
    for factor, scale in [(1, 1), (2, 1), (2, 30), (1, 1)]:
        write("helper.py", f"def scale(): return {scale}")
        results = run(same, metrics=write("mine.py", FILE.format(factor)))
        assert (results.computed, set(results.scores["area"])) == (0, {40 * factor * scale})


def test_it_is_not_called_again_while_its_code_stands(run, monkeypatch):
    @metric()
    def outside(truth, prediction):
        return int(os.environ["SEGBENCH_TEST_VALUE"])

    for value, force, expected in [("1", False, 1), ("2", False, 1), ("2", True, 2)]:
        monkeypatch.setenv("SEGBENCH_TEST_VALUE", value)
        assert set(run(same, metrics=outside, force=force).scores["outside"]) == {expected}


def test_a_method_that_came_later_is_not_given_a_made_up_value(run, tmp_path):
    before = run(same, metrics=covered, out=tmp_path / "before")
    run(same, metrics=covered)
    results = segbench.load_results(run(full).folder)
    assert np.isnan(means(results, "covered")["full"])
    assert "has not been computed on all cases of full" in said(results)
    ranked = segbench.report(results.folder, rank_by="covered")
    assert [item.rank for item in leaderboards(ranked)[0].standings] == [1, None]
    with pytest.raises(segbench.InputError, match="lacks covered"):
        segbench.compare(before, run(same, out=tmp_path / "after"), rank_by="covered")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda: 1 / 0, "raised ZeroDivisionError in line"),
        (lambda: sys.exit(3), "raised SystemExit"),
        (lambda: "good", "returned 'good', not a finite number"),
        (lambda: np.nan, "returned nan"),
        (lambda: -np.inf, "returned -inf"),
        (lambda: 1e300, "not a finite number"),
        (lambda: 1j, "returned 1j"),
        (lambda: np.ones(3), "an array of shape (3,)"),
    ],
)
def test_nonsense_is_reported_and_loses_nothing(run, body, message):
    results = run(same, metrics=[metric(name="bad")(lambda t, p: body()), covered], rank_by="bad")
    assert message in said(results)
    assert len(results.metric_failures) == 8
    assert results.failures.empty
    assert results.scores[["jaccard", "covered"]].mean().tolist() == pytest.approx([0.8, 0.8])


def test_changing_its_arguments_harms_nothing(run):
    @metric()
    def careless(truth, prediction):
        truth &= prediction
        prediction[:] = False
        return truth.sum()

    results = run([same, full], metrics=[careless, covered])
    assert means(results, "careless") == {"same": 40, "full": 50}
    assert means(results, "covered") == pytest.approx({"same": 0.8, "full": 1})
    assert "changed its arguments" in said(results)
    assert "Careless Covered" in said(results)


@pytest.mark.parametrize("seeds", [1, 2])
def test_having_no_value_never_pays(run, seeds):
    @metric()
    def purity(truth, prediction):
        return (truth & prediction).sum() / prediction.sum()

    @metric(higher_is_better=False)
    def spill(truth, prediction):
        return (prediction & ~truth).sum()

    results = run([full, shy, fragile], metrics=[purity, spill], rank_by="purity", seeds=seeds)
    assert leaderboards(results)[0].ranked[0].method == "full"
    assert means(results, "purity") == {"full": 0.5, "shy": 0.75, "fragile": 0.75}
    assert means(results, "spill") == {"full": 50, "shy": 0, "fragile": 25}
    assert set(results.metric_failures["method"]) == {"shy"}


def test_a_failed_case_is_scored_as_an_empty_answer(run):
    assert means(run(fragile, metrics=covered), "covered") == pytest.approx({"fragile": 0.4})


def test_void_is_left_out_unless_it_is_asked_for(run):
    @metric()
    def size(truth, prediction):
        return prediction.sum()

    @metric()
    def everything(truth, prediction, valid, image):
        return prediction.sum() + valid.sum() + image.ndim

    scores = run(full, strips(np.arange(100).reshape(10, 10) < 70), metrics=[size, everything]).scores
    assert (set(scores["size"]), set(scores["everything"])) == ({70}, {173})


def test_a_name_that_is_taken_does_not_displace_the_built_in(run):
    results = run(same, metrics=metric(name="precision")(lambda t, p: 7), rank_by="precision")
    assert results.scores[["precision", "own_precision"]].mean().tolist() == [1, 7]
    assert leaderboards(results)[0].metric.name == "own_precision"
    assert "called own_precision" in results.notes[-1]


def test_labels_get_a_metric_whose_values_are_not_zero_or_one(run):
    @segbench.metric("recognition", higher_is_better=False)
    def distance(truth, prediction):
        return 10 * abs(truth - prediction)

    def always_three(train_images, train_labels, test_images):
        return [3] * len(test_images)

    results = run(always_three, "digits", metrics=distance, rank_by="distance", limit=10, report=True)
    score = leaderboards(results)[0].ranked[0].score
    assert 1 < score.low < score.mean == 27 < score.high


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: segbench.metric(covered), "needs the task and the direction"),
        (lambda run: segbench.metric("segmentation"), "needs the task and the direction"),
        (lambda run: metric()(lambda t, p: 1), "Give name="),
        (lambda run: metric(name="m")(lambda t, p, picture: 1), "then any of template, mask, image"),
        (lambda run: run(same, metrics=same), "is not a metric"),
        (lambda run: run(same, metrics="dice"), "--rank-by"),
        (lambda run: run("identity", "deform", metrics=covered), "is for segmentation"),
        (lambda run: run(same, metrics=[covered, metric(name="covered")(lambda t, p: 1)]), "two different"),
    ],
)
def test_wrong_calls_are_refused(run, call, message):
    with pytest.raises(segbench.InputError, match=message):
        call(run)


def test_the_command_line_exits_1_when_a_metric_fails(write, tmp_path):
    segbench.export(strips(), tmp_path / "strips")
    write("helper.py", "def scale(): return 1")
    write("mine.py", FILE.format(1) + FILE.format("missing").replace("area", "broken"))
    command = [sys.executable, "-m", "segbench", "run", "strips", "-m", "copy-mask", "--metric", "mine.py"]
    done = subprocess.run([*command, "--rank-by", "area"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Area" in done.stdout
    assert "raised NameError in line 14" in done.stdout
    assert set(pd.read_csv(tmp_path / "results/scores.csv")["area"]) == {40}
    assert len(pd.read_csv(tmp_path / "results/tables/metric-failures.csv")) == 8
