"""A dataset's own metrics, average, marks and published scores, from a run to everything that shows them."""

import io
import re
from functools import partial

import numpy as np
import pandas as pd
import pytest

import segbench
from segbench.datasets.base import Dataset
from segbench.datasets.benchmark import Benchmark, Published
from segbench.reports.averages import average
from segbench.reports.leaderboard import leaderboards
from segbench.reports.render.board_plots import board_plots
from segbench.reports.render.board_tables import board_tables
from segbench.reports.render.colours import looks
from segbench.reports.render.terminal import summary
from segbench.tasks.base import Case, Metric, Sample

PUBLISHED = (Published("Weak", {"epe": 9.0}, "Table 1"), Published("Best_<b>", {"epe": 0.25}, "Table 2"))


def pairs(**benchmark):
    """A group of three small pairs that move by 1 px, and one of a large pair that moves by 5."""

    def case(group, name, side, dx):
        picture = np.random.default_rng(name).random((side, side), np.float32)
        truth = np.full((side, side, 2), [dx, 0], np.float32)
        return Case(group, str(name), partial(Sample, (picture,), picture, truth))

    cases = [*(case("small", name, 8, 1) for name in range(3)), case("large", 3, 24, 5)]
    return Dataset(
        "matching", cases, name="pairs", reading="flow in pixels", benchmark=Benchmark(**benchmark)
    )


def shift(reference, target, *, dx=1.0):
    return np.zeros((*reference.shape[:2], 2)) + np.array([dx, 0])


@pytest.fixture
def run(tmp_path):
    methods = {"one": shift, "five": partial(shift, dx=5.0)}
    options = {"out": tmp_path / "results", "isolate": False, "progress": False, "report": False}
    return lambda dataset, methods=methods, **more: segbench.run(dataset, methods, **options | more)


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("case", 1.5 / 4),
        ("group", (0.5 + 0.25) / 2),
        ("pooled", 5 / 12),
        ("pooled-by-group", (0.75 + 0.25) / 2),
    ],
)
def test_averages_by_hand(how, expected):
    rows = pd.DataFrame({"group": list("aabbb"), "j": [0, 1, 0, 0.5, np.nan], "union": [1, 3, 4, 4, 7]})
    assert average(rows, Metric("j", "J", True, weight="union"), how) == pytest.approx(expected)


def test_a_missing_or_zero_weight_drops_no_case():
    metric = Metric("j", "J", True, weight="union")
    rows = pd.DataFrame({"group": list("aab"), "j": [1, 0, 1], "union": [5, np.nan, 0]})
    assert average(rows, metric, "pooled") == 0.5
    assert average(rows, metric, "pooled-by-group") == 0.75


@pytest.mark.parametrize(("how", "one", "five"), [("case", 1, 3), ("group", 2, 2), ("pooled", 3, 1)])
def test_every_view_follows_the_average(run, how, one, five):
    results = run(pairs(average=how))
    (board,) = leaderboards(results)
    expected = {"one": one, "five": five}
    assert {item.method: item.score.mean for item in board.standings} == pytest.approx(expected)
    assert board.ranked[0].score.mean == pytest.approx(min(one, five))
    tables = board_tables(board)
    assert tables["leaderboard"].data.set_index("method")["epe"].to_dict() == pytest.approx(expected)
    assert tables["epe"].data.iloc[-1, 1:].to_dict() == pytest.approx(expected)
    assert board_plots(board, "", looks(expected))["boxplot"].arguments[1] == pytest.approx(
        sorted([one, five])
    )
    assert {item.method: item.old for item in segbench.compare(results, results).changes} == pytest.approx(
        expected
    )


def test_a_sweep_picks_by_the_average_and_bears_the_marks(tmp_path):
    dataset = pairs(average="pooled", subset="4 of 9 pairs")
    done = segbench.sweep(dataset, shift, {"dx": [1, 5]}, out=tmp_path, isolate=False, report=False)
    assert done.best == {"dx": 5}
    assert set(done.table["subset"]) == {"4 of 9 pairs"}
    assert "on pairs (subset)" in done.text


def test_the_declared_metrics_are_shown_and_the_first_ranks(run):
    (board,) = leaderboards(run(pairs(metrics=("fl", "epe"))))
    assert [metric.name for metric in board.metrics] == ["fl", "epe"]
    assert [(item.rank, item.score.mean) for item in board.standings] == [(1, 0.25), (2, 0.75)]


def test_marks_go_wherever_the_scores_go(run, tmp_path):
    results = run(pairs(subset="4 of 9 pairs", tuned_on="all 4 pairs", published=PUBLISHED))
    site = segbench.report(results.folder, tmp_path / "site", publish=True)
    texts = [summary(site), segbench.compare(site, results).text, (site.folder / "index.html").read_text()]
    assert set(results.scores["subset"]) == {"4 of 9 pairs"}
    for file in [site.folder / "scores.csv", *(site.folder / "tables").iterdir()]:
        texts.append("".join(line for line in file.read_text().splitlines() if not line.startswith("%")))
    for text in texts:
        assert "4 of 9 pairs" in text
        assert "all 4 pairs" in text
        assert "Weak" not in text
    assert "flow in pixels" in texts[0]
    assert "flow in pixels" in next(site.folder.glob("pages/dataset.*")).read_text()
    for plot in board_plots(leaderboards(site)[0], "pairs", looks(["one", "five"])).values():
        assert plot.title == "pairs (subset, tuned on)"


def test_published_scores_stand_unranked_beside_a_whole_benchmark(run):
    results = run(pairs(published=PUBLISHED), report=True)
    table = board_tables(leaderboards(results)[0])["leaderboard"]
    assert [[cell.text for cell in row[:3]] for row in table.cells[2:]] == [
        ["", "Best_<b>", "0.25"],
        ["", "Weak", "9.00"],
    ]
    assert [row[2].bold for row in table.cells] == [True, False, False, False]
    rows = pd.read_csv(io.StringIO(table.csv())).set_index("kind").loc["published"]
    assert rows["rank"].isna().all()
    assert rows["source"].tolist() == ["Table 2", "Table 1"]
    assert "[1] Table 2" in summary(results)
    assert "Best_&lt;b&gt;" in next(results.folder.glob("pages/dataset.*")).read_text()


def test_a_limit_is_not_the_whole_benchmark(run):
    assert "partial" not in run(pairs(published=PUBLISHED)).scores
    results = run(pairs(published=PUBLISHED), limit=3)
    assert set(results.scores["partial"]) == {"3 of 4 cases"}
    text = summary(results)
    assert "3 of 4 cases" in text
    assert "Weak" not in text


def test_a_metric_can_be_left_unweighted(run):
    (board,) = leaderboards(run(pairs(metrics=("fl", "epe"), average="pooled", unweighted=("epe",))))
    assert board.ranked[0].averages == pytest.approx({"fl": 0.25, "epe": 3})


def test_a_folder_declares_its_benchmark_and_an_export_keeps_it(tmp_path):
    original = pairs(metrics=("fl", "epe"), average="pooled", unweighted=("epe",), tuned_on="one pair")
    folder = segbench.export(original, tmp_path / "all")
    assert segbench.open_dataset(folder).benchmark == original.benchmark
    assert (
        segbench.open_dataset(segbench.export(original, tmp_path / "few", limit=2)).benchmark.subset
        == "2 of 4 cases"
    )
    (folder / "dataset.toml").write_text('rank_by = "PCK"\naverage = "group"')
    benchmark = segbench.open_dataset(folder).benchmark
    assert (benchmark.metrics[:2], benchmark.average) == (("pck", "epe"), "group")
    for line, message in [('rank_by = "dice"', "unknown metric"), ('average = "groups"', "mean 'group'")]:
        (folder / "dataset.toml").write_text(line)
        with pytest.raises(segbench.InputError, match=f"dataset.toml: .*{message}"):
            segbench.open_dataset(folder)


def test_rank_by_takes_any_metric_and_the_gallery_follows(run):
    results = run(pairs(average="pooled"), rank_by="pck_1", report=True)
    assert leaderboards(results)[0].metric.name == "pck_1"
    assert re.search(
        r"<img[^>]*></a>\s*<figcaption><b>\d+\.\d</b> on",
        next(results.folder.glob("pages/method.*")).read_text(),
    )
    assert leaderboards(segbench.report(results.folder))[0].metric.name == "epe"
    assert segbench.compare(results.folder, results.folder, rank_by="fl").changes[0].metric.name == "fl"
    for call in (partial(run, pairs()), partial(segbench.report, results.folder)):
        with pytest.raises(segbench.InputError, match="Did you mean 'epe'"):
            call(rank_by="epee")


def test_users_published_rows_are_kept_with_the_results(run, write, tmp_path):
    folder = run(pairs(published=PUBLISHED[:1])).folder
    file = write(
        "others.csv", "From papers\n\nSource;Method;Year;Fl-all (%);EPE\nTable 3;Theirs;2020;12,5;1,25\n"
    )
    assert "left out: year" in segbench.report(folder, published=file).notes[0]
    other = run(pairs(published=PUBLISHED[:1]), {"third": shift}, out=tmp_path / "other").folder
    run(pairs(published=PUBLISHED[:1]))
    site = segbench.report([other, folder], tmp_path / "site", publish=True)
    assert leaderboards(site)[0].published == [
        Published("Theirs", {"fl": 0.125, "epe": 1.25}, "Table 3"),
        PUBLISHED[0],
    ]
    assert "the published scores of Theirs" in segbench.remove(folder, "Theirs").text
    assert "Theirs" not in next(folder.glob("pages/dataset.*")).read_text()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("method,source,fl\nA,S,0.5", "line 2: fl is 0.5, which may be a share or a percentage"),
        ("method,source,fl (%)\nA,S,120", "0 to 100"),
        ("method,source,epe\nA,S,3 %", "no share"),
        ("method,source,epe\nA,,3", "no source"),
        ("method,source,dice\nA,S,3", "no score"),
        ("method,source,epe\nA,S,inf", "not a number"),
        ('method,source,epe\nA,S,"1,250"', "thousands"),
        ("method,source,epe\nA,S,1\nA,S,2", "line 3: A has other scores"),
        ("dataset,method,source,epe\npair,A,S,1", "Did you mean 'pairs'"),
    ],
)
def test_doubtful_published_rows_are_refused(run, write, rows, message):
    folder = run(pairs()).folder
    with pytest.raises(segbench.InputError, match=message):
        segbench.report(folder, published=write("others.csv", rows))
    assert not segbench.load_results(folder).datasets["pairs"].benchmark.published
