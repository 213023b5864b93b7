"""The verdicts must follow the scores, so they are judged here on planted ones."""

from dataclasses import replace
from functools import partial

import pytest

import segbench
from segbench.datasets.benchmark import Benchmark
from segbench.datasets.registry import open_dataset
from segbench.datasets.usps import TABLE_2
from segbench.papers.ddm import digits
from segbench.papers.study import Blame, Chapter, Difference, Study, Verdict
from segbench.reports.render.files import Files
from segbench.reports.statistics import Estimate

YES, NO, OPEN = Verdict.REPRODUCED, Verdict.NOT_REPRODUCED, Verdict.INCONCLUSIVE
AHEAD, LEVEL, BEHIND = (
    Difference(m, m - 0.005, m + 0.005, p, 2007) for m, p in [(0.01, 0), (0, 1), (-0.01, 0)]
)


def about(error):
    return Estimate(error, error - 0.6, error + 0.6)


def judged(errors=(), leads=()):
    found = {name: TABLE_2[row] for name, row in (digits.USPS_ROWS | digits.USPS_VARIANTS).items()}
    planted = {name: AHEAD for name, row in digits.USPS_ROWS.items() if row != "ddm"} | {"hmdm": LEVEL}
    return digits.judge_usps({n: about(e) for n, e in (found | dict(errors)).items()}, planted | dict(leads))


@pytest.mark.parametrize(
    ("errors", "leads", "verdicts"),
    [
        ({}, {}, [YES, YES, YES]),
        ({"ddm": 3}, {}, [YES, YES, YES]),
        ({digits.AS_PUBLISHED: 2.4}, {}, [OPEN, YES, YES]),
        ({digits.AS_PUBLISHED: 2.54}, {}, [OPEN, YES, YES]),
        ({digits.AS_PUBLISHED: 3}, {}, [NO, YES, YES]),
        ({"hmm": 3}, {"idm": LEVEL}, [YES, OPEN, OPEN]),
        ({"hmm": 4}, {"idm": BEHIND}, [YES, NO, NO]),
        ({}, {"hmdm": BEHIND}, [YES, YES, NO]),
    ],
)
def test_the_verdicts_on_usps_turn_with_the_scores(errors, leads, verdicts):
    assert [claim.verdict for claim in judged(errors, leads)] == verdicts


def test_settings_are_blamed_only_where_they_reach_the_papers_figure():
    assert judged({"hmm": 4})[1].cause.blame == Blame.SETTING
    assert judged({"hmm": 4, "hmm:k=3": 3.5})[1].cause.blame == Blame.UNKNOWN


def test_the_verdicts_on_mnist_turn_with_the_scores():
    def verdicts(error, lead):
        leads = {"idm:k=3": lead, "hmdm:k=3": LEVEL}
        return [claim.verdict for claim in digits.judge_mnist({"idm": about(error)}, {"idm": 0.54}, leads)]

    assert (verdicts(0.53, AHEAD), verdicts(0.7, LEVEL), verdicts(2, BEHIND)) == (
        [YES] * 2,
        [OPEN] * 2,
        [NO] * 2,
    )


@pytest.fixture
def study(tmp_path):
    run = partial(segbench.run, out=tmp_path, report=False, isolate=False, progress=False)
    return Study(Files(tmp_path, "ddm"), run, quick=False)


def test_without_the_data_it_says_how_to_fetch_it(study, tmp_path, monkeypatch):
    monkeypatch.delenv("SEGBENCH_DATA", raising=False)
    monkeypatch.setattr("segbench.datasets.base.cache_folder", lambda name: tmp_path / "empty" / name)
    (usps, mnist), claims = digits.reproduce(study)
    assert "segbench fetch usps" in usps and "segbench fetch mnist" in mnist and str(tmp_path) not in usps
    assert [claim.verdict for claim in claims] == [Verdict.NOT_COMPARABLE] * 5


@pytest.mark.parametrize("subset", ["", "not the canonical images"])
def test_the_papers_column_stands_only_beside_its_own_data(study, monkeypatch, subset):
    stand_in = open_dataset("digits")
    stand_in = replace(stand_in, cases=list(stand_in.cases)[:30], benchmark=Benchmark(subset=subset))
    quick = {name: f"euclidean:k={k}" for k, name in enumerate(digits.USPS_ROWS | digits.USPS_VARIANTS, 1)}
    run = study.run
    monkeypatch.setattr(
        study, "run", lambda data, names, **_: run(data, {name: quick[name] for name in names})
    )
    monkeypatch.setattr(digits, "open_real", lambda name: stand_in if name == "usps" else "Not at hand.")
    chapter = Chapter.of("DDM", "", [digits.reproduce(study)])
    assert ("Paper (%)" in chapter.exhibits[0].table.frame) == (not subset)
    assert all((claim.verdict == Verdict.NOT_COMPARABLE) == bool(subset) for claim in chapter.claims[:3])
