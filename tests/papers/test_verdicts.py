from functools import partial

import numpy as np
import pytest

import segbench
from benchmarks.made_up import add_dataset
from segbench.papers.study import Chapter, Claim, Difference, Study, Verdict, intervals, open_real
from segbench.reports.leaderboard import leaderboards
from segbench.reports.render.files import Files
from segbench.reports.statistics import Estimate

YES, NO, OPEN = Verdict.REPRODUCED, Verdict.NOT_REPRODUCED, Verdict.INCONCLUSIVE


@pytest.mark.parametrize(("paper", "verdict"), [(2.1, YES), (2.5, OPEN), (2.7, NO), (1.3, NO)])
def test_a_printed_value_inside_our_interval_is_not_refuted(paper, verdict):
    assert Verdict.of_value(Estimate(2, 1.4, 2.6), paper, tolerance=0.15) == verdict


def test_a_result_near_our_own_bound_decides_nothing():
    found = Estimate(0.903, 0.87, 0.93)
    assert [Verdict.of_bound(found, bound) for bound in (0.8, 0.9, 0.95)] == [YES, OPEN, NO]
    assert [Verdict.of_bound(0.5, bound, above=False, margin=0.1) for bound in (0.3, 0.55, 0.7)] == [
        NO,
        OPEN,
        YES,
    ]
    assert Verdict.of_bound(Estimate(0.9, np.nan, np.nan), 0.5) == OPEN


@pytest.mark.parametrize(
    ("lead", "spread", "groups", "verdict"),
    [
        (0.1, 0.01, 20, YES),
        (-0.1, 0.01, 20, NO),
        (0.1, 0.01, 5, OPEN),
        (-0.1, 0.01, 5, OPEN),
        (0.003, 0.001, 20, OPEN),
        (0, 0.001, 20, NO),
        (0, 0.5, 20, OPEN),
    ],
)
def test_a_lead_needs_enough_groups_and_a_size_that_matters(lead, spread, groups, verdict):
    noise = np.random.default_rng(0).normal(0, spread, 40)
    found = Difference.of(lead + noise - noise.mean(), np.zeros(40), np.arange(40) % groups)
    assert Verdict.of_lead(found, least=0.01) == verdict


def test_a_claim_of_several_parts_takes_the_worst():
    assert [Verdict.of_all(parts) for parts in ([YES, YES], [YES, OPEN], [OPEN, NO])] == [YES, OPEN, NO]


def test_intervals_are_the_leaderboards(tmp_path):
    values = np.random.default_rng(0).random(30)
    results = segbench.load_results(add_dataset(tmp_path, {"a": values, "b": values / 2, "c": 1 - values}))
    (board,) = leaderboards(results)
    two = results.select(results.scores["method"] != "c")
    for item in (item for item in board.standings if item.method != "c"):
        assert vars(intervals(two, board.metric.name)[item.method]) == pytest.approx(vars(item.score))
    best, worst = board.standings[0], board.standings[-1]
    lead = Difference.between(results, board.metric.name, best.method, worst.method)
    assert lead.mean == pytest.approx(abs(best.score.mean - worst.score.mean))


def test_named_extras_are_published_with_the_scores(tmp_path):
    def still(reference, target):
        return np.zeros((*reference.shape[:2], 2)), {"energy": 7.5, "steps": 3}

    run = partial(segbench.run, out=tmp_path, report=False, isolate=False, progress=False)
    Study(Files(tmp_path, "ddm"), run).run("deform:size=40", still, limit=2, extras=["energy", "steps"])
    segbench.report(tmp_path, out=tmp_path / "public", publish=True)
    scores = segbench.load_results(tmp_path / "public").scores
    assert scores[["energy", "steps"]].to_numpy().tolist() == [[7.5, 3]] * 2


def test_a_claim_must_name_an_exhibit_that_is_there():
    with pytest.raises(ValueError, match="no exhibit fig9"):
        Chapter("A", "", [], [Claim("So.", "Fig. 9", YES, "So.", exhibit="fig9")])


def test_missing_data_is_a_paragraph_without_paths(tmp_path):
    paragraph = open_real(f"usps:path={tmp_path / 'none'}")
    assert "usps is not at hand" in paragraph and str(tmp_path) not in paragraph
