"""The verdicts must follow the scores, so they are judged here on planted ones."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import segbench
from segbench.datasets.registry import open_dataset
from segbench.datasets.usps import TABLE_2
from segbench.papers.ddm import digits
from segbench.papers.study import Study, Verdict
from segbench.reports.render.files import Files


def papers_mistakes():
    return (
        pd.DataFrame({name: np.arange(2007) < round(20.07 * error) for name, error in TABLE_2.items()}) * 1.0
    )


@pytest.fixture
def study(tmp_path):
    run = partial(segbench.run, out=tmp_path, report=False, isolate=False, progress=False)
    return Study(Files(tmp_path, "ddm"), run, quick=True)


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
