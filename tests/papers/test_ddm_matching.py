"""The verdicts on matching must follow the scores, so they are judged here on planted ones."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import segbench
from segbench.datasets.registry import open_dataset
from segbench.papers.ddm import colour, real_silhouettes, silhouettes
from segbench.papers.ddm import silhouette_claims as claims
from segbench.papers.ddm.energies import flow_energy
from segbench.papers.ddm.leads import Leads
from segbench.papers.ddm.published import METHODS, TABLE_1
from segbench.papers.ddm.table_1 import STIFF_DUCHENNE, judge_order
from segbench.papers.ddm.variants import AS_PUBLISHED, CONTINUOUS, FIRST_STAGE
from segbench.papers.study import Blame, Chapter, Study, Verdict
from segbench.reports.render.files import Files

YES, NO, OPEN = Verdict.REPRODUCED, Verdict.NOT_REPRODUCED, Verdict.INCONCLUSIVE


@pytest.fixture
def study(tmp_path):
    run = partial(segbench.run, out=tmp_path, report=False, isolate=False, progress=False)
    return Study(Files(tmp_path, "ddm"), run, quick=True)


def papers_scores():
    """Table 1 as if it had been measured, with everything else as the paper would have it."""
    rows = []
    for group, printed in list(TABLE_1.items())[:25]:
        ratios = dict(zip(METHODS, printed, strict=True))
        ratios |= dict.fromkeys([AS_PUBLISHED, CONTINUOUS], ratios["ddm"] - 0.01)
        ratios |= dict.fromkeys([FIRST_STAGE, "identity"], 50) | dict.fromkeys(
            STIFF_DUCHENNE, ratios["duchenne"]
        )
        for method, p in ratios.items():
            ratio = {1: 0.999 - (100 - p) / 1000, 2: p / 100}
            rows += [
                {"group": group, "case": str(level), "level": level, "method": method, "epe": 100 - p}
                | {"matching_ratio": ratio[level], "folds": 0.0, "collapsed": 1 - p / 100}
                | {"energy_expansion": 200 - p, "energy": 100 - p}
                for level in ratio
            ]
    return pd.DataFrame(rows)


def colour_scores(photographs=10):
    errors = {"ddm": 1, AS_PUBLISHED: 1.5, FIRST_STAGE: 1.8, "shekhovtsov": 2, "duchenne": 3}
    return pd.DataFrame(
        {
            "group": f"photo{number}-{half}",
            "case": "1",
            "method": method,
            "true_eq13": 2.5,
            "true_eq13_relaxed": 2,
        }
        | dict.fromkeys(["epe", "photometric", "folds", "eq13", "eq13_relaxed", "energy_expansion"], error)
        for number in range(photographs)
        for half in ("left", "right")
        for method, error in errors.items()
    )


def swapped(scores, first, second):
    return scores.replace({"method": {first: second, second: first}})


def verdicts(section):
    return [claim.verdict for claim in section[1]]


def order(study, scores):
    return judge_order(study, "order", scores, scores, on="these")


def stages(study, scores):
    return claims.judge_stages(study, scores, scores)


def test_the_published_means_are_those_of_the_published_groups():
    np.testing.assert_allclose(np.mean(list(TABLE_1.values())[:25], axis=0), TABLE_1["mean"], atol=0.2)


@pytest.mark.parametrize(
    ("judge", "first", "second", "turned"),
    [
        (claims.judge_groups, "ddm", "duchenne", [NO, YES]),
        (claims.judge_groups, "hmdm", "hmm", [YES, NO]),
        (claims.judge_rivals, "ddm", "idm", [NO, YES]),
        (claims.judge_rivals, "shekhovtsov", "duchenne", [YES, NO]),
        (claims.judge_levels, "ddm", "shekhovtsov", [NO, YES]),
        (claims.judge_structure, "ddm", "hmm", [NO]),
        (stages, AS_PUBLISHED, "idm", [NO, YES, YES]),
        (stages, "ddm", FIRST_STAGE, [YES, YES, NO]),
    ],
)
def test_verdicts_turn_with_the_scores(study, judge, first, second, turned):
    assert set(verdicts(judge(study, papers_scores()))) == {YES}
    assert verdicts(judge(study, swapped(papers_scores(), first, second))) == turned


def test_the_order_turns_and_stiffer_springs_are_blamed_only_if_they_restore_it(study):
    scores = papers_scores()
    scores.loc[scores["method"] == "idm", "matching_ratio"] -= (
        0.05  # the paper's last step is not significant
    )
    assert verdicts(order(study, scores)) == [YES, YES]
    scores.loc[scores["method"] == "duchenne", "matching_ratio"] += 0.055
    for turned, blame in ((scores, Blame.SETTING), (swapped(scores, "ddm", "hmm"), Blame.UNKNOWN)):
        highest, whole = order(study, turned)[1]
        assert (highest.verdict == YES, whole.verdict, whole.cause.blame) == (
            blame == Blame.SETTING,
            NO,
            blame,
        )


def test_a_few_groups_short_of_22_is_inconclusive(study):
    scores = papers_scores()
    scores.loc[scores["group"].isin(["walk", "run"]) & (scores["method"] == "ddm"), "matching_ratio"] = 0.5
    claim = claims.judge_groups(study, scores)[1][0]
    assert claim.verdict == OPEN and "20 of 25" in claim.found


@pytest.mark.parametrize(("ratios", "verdict"), [((0.8, 0.82), NO), ((0.85, 0.96), OPEN)])
def test_idm_is_held_to_its_bound(study, ratios, verdict):
    scores = papers_scores()
    scores.loc[(scores["method"] == "idm") & (scores["level"] == 1), "matching_ratio"] = np.linspace(
        *ratios, 25
    )
    assert verdicts(claims.judge_levels(study, scores))[1] == verdict
    scores.loc[scores["method"] == "identity", "matching_ratio"] = 0.7  # no deformation is small
    assert verdicts(claims.judge_levels(study, scores))[1] == OPEN


@pytest.mark.parametrize(("ratio", "verdict"), [(0.95, YES), (0.905, OPEN), (0.85, NO)])
def test_idm_is_judged_on_the_papers_own_examples(ratio, verdict):
    scores = papers_scores()
    assert not real_silhouettes.judge_small(scores, "")
    scores.loc[(scores["method"] == "idm") & (scores["group"] == "glass"), "matching_ratio"] = ratio
    (claim,) = real_silhouettes.judge_small(scores.replace({"group": {"glass": "glas"}}), "")
    assert claim.verdict == verdict


def test_structure_counts_folds_and_collapse_alike(study):
    for folds, verdict in (0.01, YES), (0.5, NO), (np.nan, NO):
        scores = papers_scores()
        scores.loc[scores["method"] == "ddm", "folds"] = folds
        assert verdicts(claims.judge_structure(study, scores)) == [verdict]


def test_location_moves_must_lower_the_energy(study):
    assert verdicts(stages(study, papers_scores().assign(energy_expansion=0.0)))[1] == NO


def test_a_lead_on_few_groups_is_inconclusive():
    scores = papers_scores().query("group in ['walk', 'step', 'run']")
    assert Leads(scores, "epe", "ddm", ["idm"]).verdict == OPEN


def test_halves_of_a_photograph_are_one_unit(study):
    for photographs, verdict in (10, YES), (5, OPEN):
        scores = colour_scores(photographs)
        assert set(verdicts(colour.judge(study, scores, scores))) == {verdict}


def test_energies_say_whether_the_optimiser_or_the_model_is_at_fault(study):
    beaten = swapped(colour_scores(), "ddm", "shekhovtsov")
    misled = beaten.assign(eq13=np.where(beaten["method"] == "ddm", 1, 2))
    for scores, blame in (beaten, Blame.IMPLEMENTATION), (misled, Blame.DATA):
        found = colour.judge(study, scores, colour_scores())[1]
        assert [(claim.verdict, claim.cause.blame) for claim in found[:2]] == [(NO, blame)] * 2
    stuck = colour.judge(study, beaten, swapped(colour_scores(), AS_PUBLISHED, "duchenne"))[1]
    assert [(claim.verdict, claim.cause.blame) for claim in stuck[2:]] == [(NO, Blame.SETTING)] * 2


def test_the_true_flow_has_less_energy_than_none_and_relaxing_lowers_it():
    sample = open_dataset("deform-colour:split=dev,size=64").cases[2].load()
    energy = partial(flow_energy, sample.support[0], sample.query)
    still = np.zeros_like(sample.truth)
    assert energy(still, relax=False) == pytest.approx(
        np.abs(sample.support[0] - sample.query).sum() / 3, 1e-4
    )
    assert energy(sample.truth, relax=True) < energy(sample.truth, relax=False) < energy(still, relax=False)


@pytest.mark.parametrize(
    ("part", "dataset", "stored"),
    [(silhouettes, "deform:size=32", "true_matching_ratio"), (colour, "deform-colour:size=32", "true_eq13")],
)
def test_a_part_runs_and_stores_what_it_shows(study, tmp_path, monkeypatch, part, dataset, stored):
    monkeypatch.setattr(part, "DATASET", dataset)
    chapter = Chapter.of("DDM", "", [part.reproduce(study)])
    assert all(claim.exhibit and claim.paper for claim in chapter.claims)
    assert segbench.load_results(tmp_path).scores[stored].notna().all()
    assert not list(tmp_path.glob("tables/ddm-table1.part*"))


def test_without_real_silhouettes_it_says_so(study, tmp_path, monkeypatch):
    monkeypatch.delenv("SEGBENCH_DATA", raising=False)
    monkeypatch.setattr("segbench.datasets.base.cache_folder", lambda name: tmp_path / name)
    paragraphs, found = real_silhouettes.reproduce(study)
    assert all("is not at hand" in text for text in paragraphs) and len(paragraphs) == 2
    assert {claim.verdict for claim in found} == {Verdict.NOT_COMPARABLE}
