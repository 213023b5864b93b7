"""The verdicts must follow the scores, so they are judged here on planted ones."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import segbench
from segbench.datasets.registry import open_dataset
from segbench.datasets.usps import TABLE_2
from segbench.papers.ddm import digits, silhouette_claims
from segbench.papers.ddm.pairs import beats
from segbench.papers.ddm.published import METHODS, TABLE_1
from segbench.papers.study import Study, Verdict
from segbench.reports.render.files import Files


def papers_scores():
    """Table 1 as if it had been measured, with everything else as the paper would have it."""
    rows = []
    for group, ratios in list(TABLE_1.items())[:25]:
        for method, ratio in zip([*METHODS, silhouette_claims.FIRST_STAGE], [*ratios, 50], strict=True):
            for level, p in ((1, ratio), (2, ratio - 0.1 * (method != "ddm"))):
                rows.append((group, str(level), level, method, p / 100, 100 - p, 0.0, 2.0, 1.0))
    columns = "group case level method matching_ratio epe folds energy_expansion energy"
    return pd.DataFrame(rows, columns=columns.split())


def papers_mistakes():
    return (
        pd.DataFrame({name: np.arange(2007) < round(20.07 * error) for name, error in TABLE_2.items()}) * 1.0
    )


def verdicts(claims):
    return {claim.statement: claim.verdict for claim in claims}


@pytest.fixture
def study(tmp_path):
    run = partial(segbench.run, out=tmp_path, report=False, isolate=False, progress=False)
    return Study(Files(tmp_path, "ddm"), run, quick=True)


def test_the_published_means_are_those_of_the_published_groups():
    np.testing.assert_allclose(np.mean(list(TABLE_1.values())[:25], axis=0), TABLE_1["mean"], atol=0.2)


def test_the_papers_own_table_reproduces_its_claims():
    found = verdicts(silhouette_claims.judge(papers_scores(), comparable=True))
    assert (
        found.pop("IDM is satisfactory on small deformations.") == Verdict.NOT_REPRODUCED
    )  # planted as 71.9
    assert set(found.values()) == {Verdict.REPRODUCED}


def test_verdicts_turn_with_the_scores():
    scores = papers_scores().replace({"method": {"ddm": "duchenne", "duchenne": "ddm"}})
    found = verdicts(silhouette_claims.judge(scores, comparable=False))
    assert found["DDM has the highest mean P."] == Verdict.NOT_REPRODUCED
    assert found["DDM has the highest P in 22 of the 25 groups."] == Verdict.NOT_REPRODUCED
    assert found["DDM's mean P is 90.7 %."] == Verdict.NOT_COMPARABLE


def test_a_lead_on_few_groups_is_not_comparable():
    scores = papers_scores().query("group in ['walk', 'step', 'run']")
    assert beats(scores, "epe", "ddm", ["idm"])[0] == Verdict.NOT_COMPARABLE
    assert beats(scores, "epe", "idm", ["ddm"])[0] == Verdict.NOT_REPRODUCED


def test_table_2_says_which_rows_do_not_reproduce():
    errors = papers_mistakes()
    assert {claim.verdict for claim in digits.judge(errors)[:2]} == {Verdict.REPRODUCED}
    errors.loc[:60, "ddm"] = 1
    table = digits.error_table(errors, comparable=True)
    assert table["Reproduces"].to_dict() == dict.fromkeys(TABLE_2, "yes") | {"ddm": "no: 1.14 points higher"}
    assert [claim.verdict == Verdict.REPRODUCED for claim in digits.judge(errors)] == [False, True, False]


def test_without_usps_it_says_how_to_fetch_it(study, tmp_path, monkeypatch):
    monkeypatch.delenv("SEGBENCH_DATA", raising=False)
    monkeypatch.setattr("segbench.datasets.base.cache_folder", lambda name: tmp_path / "empty" / name)
    (paragraph,), claims = digits.reproduce(study)
    assert "segbench fetch usps" in paragraph and str(tmp_path) not in paragraph
    assert {claim.verdict for claim in claims} == {Verdict.NOT_COMPARABLE}


@pytest.mark.parametrize("paper", [True, False])
def test_the_papers_column_stands_only_beside_its_own_data(study, monkeypatch, paper):
    stand_in = open_dataset("digits")
    stand_in = replace(stand_in, cases=list(stand_in.cases)[:30], paper=paper)
    monkeypatch.setattr(digits, "locate", lambda *_: None)
    monkeypatch.setattr(digits, "open_dataset", lambda _: stand_in)
    monkeypatch.setattr(digits, "METHODS", {name: f"euclidean:k={k}" for k, name in enumerate(TABLE_2, 2)})
    (exhibit,), claims = digits.reproduce(study)
    assert ("Paper (%)" in exhibit.table.frame) == paper
    assert all((claim.verdict == Verdict.NOT_COMPARABLE) != paper for claim in claims)
