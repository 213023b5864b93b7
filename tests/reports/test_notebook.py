import shutil

import pytest

import segbench
from benchmarks.made_up import add_dataset


def test_ranks_and_intervals_as_a_frame(tmp_path):
    add_dataset(tmp_path, {"low": [0.1, 0.2, 0.3, 0.4], "high": [0.9, 0.8, 0.7, 0.6], "part": [1, None]})
    results = segbench.load_results(tmp_path)
    frame = results.leaderboard()
    assert frame["method"].tolist() == ["high", "low", "part"] and frame["rank"].dropna().tolist() == [1, 2]
    assert frame["score"].tolist() == pytest.approx([0.75, 0.25, 1])
    assert (frame["low"] < frame["score"])[:2].all() and (frame["score"] < frame["high"])[:2].all()
    assert results.leaderboard("hausdorff")["method"][0] == "low"
    assert results.select(results.scores["method"] == "nobody").leaderboard().empty


def test_results_show_their_leaderboard_and_pictures(run_here):
    results = run_here("deform:size=40", ["identity", "dis"], limit=2)
    html = results._repr_html_()
    assert "deform:size=40 (partial)" in html and "95% interval" in html and "data:image/webp" in html
    shutil.rmtree(results.folder)
    assert "95% interval" in results._repr_html_()


def test_names_stay_text(tmp_path, odd_names):
    add_dataset(tmp_path, {name: [0.5, 0.5] for name in odd_names}, name="<i>", picture=lambda *_: b"x")
    for html in (segbench.load_results(tmp_path)._repr_html_(), segbench.table(tmp_path)._repr_html_()):
        assert "&lt;script&gt;" in html and not any(text in html for text in ("<script", "<i>", "$x^$"))
