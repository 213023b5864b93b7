"""Edits, seeds and the debugging loop, as a user sees them."""

import numpy as np
import pytest

import segbench
from segbench.reports.leaderboard import leaderboards
from segbench.runner import feed, giving_up, notes
from segbench.store.merging import Part, merge
from tests.runner.toys import boxes, method_file, shades

EXACT = "image[..., 1] > 0.5"


@pytest.fixture
def mine(tmp_path):
    return lambda *arguments, **options: method_file(tmp_path / "mine.py", *arguments, **options)


def test_an_edit_says_how_the_score_moved_and_its_undoing_costs_nothing(run_here, mine):
    run_here(boxes(), mine(EXACT))
    tried = run_here(boxes(), mine("mask"), cases=["g0/000", "001"])
    assert (
        "1.000 -> 0.857 (-0.143)" in tried.notes[0]
        and "2 cases that they share: 0 better, 1 worse" in tried.notes[0]
    )
    assert len(segbench.load_results(tried.folder).scores) == 2
    undone = run_here(boxes(), mine(EXACT), limit=1)
    assert undone.computed == 0 and list(segbench.load_results(tried.folder).scores["jaccard"]) == [1] * 4


def test_a_row_whose_code_has_changed_is_marked_and_not_ranked(run_here, mine):
    file = mine("image[..., 1] > level", parameters=", *, level=0.5")
    folder = run_here(boxes(), [file, f"{file}:level=0.45", "copy-mask"]).folder
    run_here(boxes(), mine("image[..., 1] > 9 * level", parameters=", *, level=0.5"), report=True)
    (board,) = leaderboards(segbench.load_results(folder))
    assert [item.method for item in board.ranked] == ["copy-mask", "mine"]
    assert "outdated, since mine.py changed" in (folder / "tables/boxes.leaderboard.md").read_text()
    file.unlink()  # as on another machine, where nothing can be said
    assert len(leaderboards(segbench.load_results(folder))[0].ranked) == 3


def test_a_function_in_memory_is_outdated_by_other_code_but_not_by_other_data(run_here):
    def made(by):
        return lambda template, mask, image: np.roll(mask, by)

    one, two = boxes(), segbench.open_dataset(feed.Dataset("segmentation", boxes(2).cases, name="two"))
    run_here(one, {"m": made(1)})
    folder = run_here(two, {"m": made(2)}).folder
    assert not segbench.load_results(folder).methods["boxes", "m"].outdated
    run_here(two, {"m": lambda template, mask, image: ~mask})
    assert segbench.load_results(folder).methods["boxes", "m"].outdated


def test_seeds_stand_side_by_side_with_their_mean_and_spread(run_here, mine):
    file = mine("np.random.rand(*mask.shape) > 0.5")
    each = [run_here(boxes(), file, seed=seed).scores["jaccard"].to_numpy() for seed in (0, 1)]
    run_here(boxes(), file, seed=2, limit=1)
    assert len(segbench.load_results(file.parent / "out").scores) == 4
    both = run_here(boxes(), file, seeds=2, report=True)
    assert both.computed == 0 and np.allclose(both.scores["jaccard"], np.mean(each, axis=0))
    assert sorted(both.by_seed["seed"].value_counts().items()) == [(0, 4), (1, 4), (2, 1)]
    means = np.mean(each, axis=1)
    table = (both.folder / "tables/boxes.leaderboard.md").read_text()
    assert f"{means.mean():.3f} ± {means.std(ddof=1):.3f}" in table
    assert len((both.folder / "scores.csv").read_text().splitlines()) == 5


def test_merged_seeds_join_the_mean_and_a_short_try_leaves_it(run_here, tmp_path):
    first, second = (run_here(boxes(), "copy-mask", seed=n, out=tmp_path / str(n)).folder for n in (0, 1))
    merge([Part(second, second)], first)
    for options in ({"dry_run": True}, {"cases": "001"}, {"limit": 1, "seed": 7}):
        run_here(boxes(), "copy-mask", out=first, **options)
        assert segbench.load_results(first).methods["boxes", "copy-mask"].seeds == (0, 1)


def test_a_failure_under_one_seed_is_a_failure_of_the_row(run_here):
    def unlucky(train_images, train_labels, test_images):
        return [int(image[1, 1] * 10 + 0.5) if np.random.rand() < 0.9 else 99 for image in test_images]  # noqa: NPY002

    results = run_here(shades(30), unlucky, seeds=3, report=True)
    assert list(results.scores["status"] != "ok") == list(results.scores["error"] > 0)
    assert results.scores["error"].sum() == pytest.approx((results.by_seed["status"] != "ok").sum() / 3)


def test_a_limited_run_that_meets_a_changed_truth_rescores_the_other_cases_too(run_here):
    run_here(boxes(), "copy-mask")
    edited = boxes(edit=lambda index, image, truth: truth.fill(True))
    folder = run_here(edited, "copy-mask", limit=1).folder
    assert list(segbench.load_results(folder).scores["jaccard"]) == [36 / 192] * 4


def test_a_dry_run_says_what_would_run_and_why_and_writes_nothing(run_here, mine, tmp_path):
    file = mine("np.roll(mask, int(np.load(HERE / 'w.npy')))")
    assert run_here(boxes(), file, dry_run=True).notes == ("mine on boxes: 4 to compute (not run before).",)
    assert not (tmp_path / "out").exists()
    np.save(tmp_path / "w.npy", 0)
    run_here(boxes(), [file, "copy-mask"])
    np.save(tmp_path / "w.npy", 1)
    before = (tmp_path / "out/results.sqlite").read_bytes()
    edited = boxes(edit=lambda index, image, truth: (truth, image)[index].fill(1) if index < 2 else None)
    dry = run_here(edited, [file, "copy-mask"], dry_run=True)
    assert dry.notes[0] == "copy-mask on boxes: 1 to compute (the case's inputs changed), 3 to reuse."
    assert "w.npy changed" in dry.notes[1] and "would be rescored" in dry.notes[2]
    assert (tmp_path / "out/results.sqlite").read_bytes() == before
    real = run_here(edited, [file, "copy-mask"])
    assert (dry.computed, dry.reused) == (real.computed, real.reused) == (5, 3)


def test_worst_cases_are_run_again_even_after_an_edit(run_here, mine):
    with pytest.raises(segbench.InputError, match="no results"):
        run_here(boxes(8), mine(), worst=2)
    run_here(boxes(8), mine("mask if image[0, 0, 0] else None"))
    assert list(run_here(boxes(8), mine(), worst=3).scores["case"]) == ["000", "003", "007"]
    assert run_here(boxes(8), mine(), worst=1).computed == 1
    with pytest.raises(segbench.InputError, match="Did you mean 'g0/001'"):
        run_here(boxes(8), mine(), cases="g0/01")


def test_the_first_failure_is_told_at_once_with_what_was_printed(run, mine, capfd):
    results = run(boxes(2), mine("print('x' * 100_000, 'then', 'this') or 1 / 0"), progress=True)
    told = capfd.readouterr().err
    assert told.count("ZeroDivisionError") == 1 and "then this" in told and len(told) < 10_000
    assert results.failures["output"].str.endswith("then this\n").all()
    assert list(run(boxes(1), mine("print('fine') or mask")).details["output"]) == ["fine\n"]


def test_a_method_that_fails_on_everything_is_given_up(run_here, mine):
    statuses = run_here(boxes(60), mine("1 / 0")).scores["status"].value_counts()
    tried = giving_up.FIRST_FAILURES + giving_up.CHEAP_TRIALS
    assert statuses.to_dict() == {"error": tried, "skipped": 60 - tried}
    assert set(run_here(boxes(60), mine("1 / 0"), give_up=False).scores["status"]) == {"error"}


def test_a_method_that_fails_only_on_the_first_groups_is_not_given_up(run_here, mine):
    results = run_here(boxes(60), mine("mask if image[0, 0, 0] * 255 > 49.5 else 1 / 0"))
    assert list(results.scores["status"]) == ["error"] * 50 + ["ok"] * 10 and results.computed == 60


def test_a_run_says_beforehand_that_it_needs_much_space(run_here, monkeypatch):
    monkeypatch.setattr(notes, "MANY_BYTES", 1e5)
    assert "prune --predictions" in run_here("deform", "identity", limit=12, dry_run=True).notes[-1]


@pytest.mark.parametrize(("kept", "loads"), [(feed.KEPT_BYTES, 4), (0, 12)])
def test_methods_that_take_turns_share_loaded_cases_while_those_fit(run_here, monkeypatch, kept, loads):
    monkeypatch.setattr(feed, "KEPT_BYTES", kept)
    monkeypatch.setattr("segbench.api.run.illustrate", lambda *_: None)
    seen = []
    dataset = boxes(edit=lambda index, image, truth: seen.append(index))
    methods = {"a": lambda t, m, i: m, "b": lambda t, m, i: ~m, "c": "copy-mask"}
    assert run_here(dataset, methods).computed == 12 and len(seen) == loads
    assert run_here(dataset, methods).reused == 12 and len(seen) == loads + 4
