"""Each verdict must turn when the scores do, and each cause when its experiment does."""

import numpy as np
import pandas as pd
import pytest

from segbench.papers.mcac import (
    batch,
    cases,
    comparison,
    contour,
    invariance,
    noise,
    occlusion,
    search,
    shape,
    tolerance,
)
from segbench.papers.study import Blame, Verdict

YES, NO, OPEN, OTHER = Verdict


def rows(final=0.9, start=0.9, count=12, **columns):
    """A case of each of so many groups, whose J varies a little about the given means."""
    wobble = 0.004 * np.sin(np.arange(count) * (1 + 7 * np.mean(final)))
    table = {"group": np.arange(count).astype(str), "jaccard": final + wobble, "initial_jaccard": start}
    return pd.DataFrame(table | columns)


def verdicts(claims):
    return [claim.verdict for claim in claims]


@pytest.mark.parametrize(
    ("late", "chosen", "sign", "expected"), [(0.0401, 0.95, 1, YES), (0.05, 0.9, -1, NO)]
)
def test_shape(late, chosen, sign, expected):
    fits = np.linspace(0.5, 0.95, 12)
    descents = rows(first_error=0.08, late_error=late, last_error=0.04)
    sweep = rows(0.5 + sign * fits / 2, shape_fit=fits, sigma=20 * fits)
    found = shape.judge(descents, sweep, pd.Series({"sigma": 12, "shape_fit": chosen}))
    assert verdicts(found) == [expected] * 3


@pytest.mark.parametrize(
    ("eq9", "eq8", "expected"), [(0.005, 0.07, YES), (0.07, 0.07, NO), (0.005, 0.005, NO)]
)
def test_invariance(eq9, eq8, expected):
    scores = pd.concat([rows(method="shape-eq9", nhd=eq9), rows(method="shape-eq8", nhd=eq8)])
    assert verdicts(invariance.judge(scores)) == [expected]


def test_search():
    def judged(by_setting):
        return search.judge(
            {
                (setting, energy): rows(score, group=setting)
                for setting, pair in zip(search.SETTINGS, by_setting, strict=True)
                for energy, score in zip(search.ENERGIES, pair, strict=True)
            }
        )

    assert verdicts(judged([(0.99, 0.98), (0.1, 0.2), (0.1, 0.9), (0.1, 0.5), (0, 0)])) == [YES] * 4
    turned = [(0.1, 0.98), (0.1, 0.9), (0.9, 0.5), (0.1, 0.9)]
    assert verdicts(judged([*turned, (0.1, 0.1)])) == [NO] * 4
    assert [judged([*turned, (0.1, gac)])[1].cause.blame for gac in (0.1, 0.9)] == [Blame.DATA, Blame.UNKNOWN]


def test_tables_1_and_2():
    def judged(final, start, contour_seconds=1.0, comparable=True):
        times = {
            "matching_seconds": 1.0,
            "initial_contour_seconds": 0.0,
            "active_contour_seconds": contour_seconds,
        }
        return cases.judge(rows(final, start, 7, **times), rows(0.8, 0.7, 7), comparable)

    assert verdicts(judged(0.85, 0.67, 9)) == [YES] * 4
    assert verdicts(judged(0.3, 0.4, 0.1)) == [NO] * 4
    too_good = judged(0.96, 0.97, comparable=False)
    assert verdicts(too_good) == [YES, OPEN, OTHER, OTHER] and too_good[1].cause.blame == Blame.IMPLEMENTATION


def test_poor_starts():
    def judged(gains, start=0.65, kinds=(contour.LEAVES, contour.PLAIN, contour.PHOTOGRAPHS)):
        parts = [
            rows(start + gains.get((kind, name), 0), start, kind=kind, contour=name)
            for kind in kinds
            for name in contour.CONTOURS | contour.FREED
        ]
        return contour.judge(pd.concat(parts))

    def blamed(gains):
        return [claim.cause.blame for claim in judged(gains)]

    assert verdicts(judged({(contour.LEAVES, "mcac"): 0.17})) == [YES, NO]
    assert verdicts(judged({(contour.PHOTOGRAPHS, "mcac"): 0.17})) == [NO, YES]
    assert verdicts(judged({}, start=0.95, kinds=[contour.LEAVES])) == [OPEN, OTHER]
    assert blamed({(contour.PHOTOGRAPHS, "wide g, free"): 0.17})[1] == Blame.SETTING
    assert blamed({}) == [Blame.UNKNOWN] * 2
    assert blamed({(contour.LEAVES, "wide g"): 0.17}) == [Blame.SETTING, Blame.DATA]
    assert blamed({(contour.PLAIN, "mcac"): 0.17, (contour.PHOTOGRAPHS, "wide g"): 0.17}) == [
        Blame.DATA,
        Blame.SETTING,
    ]


def test_noise():
    steady, decaying, frail = (0.99,) * 4, (0.9, 0.9, 0.5, 0.2), (0.9, 0.5, 0.5, 0.5)

    def judged(*series):
        names = noise.ONE, noise.MANY, noise.AS_PRINTED, noise.REAL
        return noise.judge(
            {
                name: pd.concat(
                    [rows(score, noise=level) for level, score in zip(noise.LEVELS, scores, strict=True)]
                )
                for name, scores in zip(names, series, strict=False)
            }
        )

    assert verdicts(judged(decaying, steady, steady)) == [YES, YES]
    assert verdicts(judged(frail, steady, steady)) == [NO, NO]
    assert judged(steady, steady, decaying)[1].cause.blame == Blame.IMPLEMENTATION
    assert judged(steady, steady, steady, decaying)[1].cause.blame == Blame.DATA
    assert judged(steady, steady, steady)[1].cause.blame == Blame.UNKNOWN


def test_occlusion():
    def judged(*series):
        names = occlusion.OURS, occlusion.AS_PRINTED, occlusion.WIDER
        return occlusion.judge(
            {
                name: pd.concat([rows(0.99, 0.99, hidden=0), rows(final, start, hidden=0.3)])
                for name, (start, final) in zip(names, series, strict=True)
            }
        )

    unmoved, stuck, recovered = (0.98, 0.98), (0.6, 0.62), (0.6, 0.96)
    assert verdicts(judged(recovered, stuck, stuck)) == [YES, YES]
    assert verdicts(judged((0.6, 0.9005), stuck, stuck)) == [YES, OPEN]
    claims = judged(stuck, stuck, recovered)
    assert (claims[1].verdict, claims[1].cause.blame) == (NO, Blame.SETTING)
    claims = judged(unmoved, stuck, stuck)
    assert verdicts(claims) == [NO, OPEN] and claims[0].cause.blame == Blame.IMPLEMENTATION


@pytest.mark.parametrize(("socoseg", "count", "expected"), [(0.8, 12, YES), (0.95, 12, NO), (0.8, 4, OPEN)])
def test_comparison(socoseg, count, expected):
    means = {"mcac": 0.9, "gs-gac": 0.3, "dccoseg": 0.7, "socoseg": socoseg}
    scores = pd.concat([rows(mean, count=count, method=method) for method, mean in means.items()])
    assert verdicts(comparison.judge(scores)) == [expected]


def test_batch():
    def views(gain, close=0.8, **columns):
        means = {"affine": 0.9, "perspective": close}
        return pd.concat([rows(mean, mean - gain, camera=name, **columns) for name, mean in means.items()])

    assert verdicts(batch.judge(views(0.05), views(0))) == [YES, YES]
    assert verdicts(batch.judge(views(-0.05, close=0.95), views(0))) == [NO, NO]
    slight = batch.judge(views(0.003), views(0.05))[0]
    assert (slight.verdict, slight.cause.blame) == (OPEN, Blame.IMPLEMENTATION)
    two_scenes = views(0.05, group=np.arange(12) % 2)
    assert verdicts(batch.judge(two_scenes, two_scenes)) == [OPEN, OPEN]


@pytest.mark.parametrize(
    ("matching", "moved", "free", "expected"),
    [(-6, 0.03, {"geodesic": 0.9, "chan-vese": 0.7}, YES), (-4, 0, {"geodesic": 0.7, "chan-vese": 0.95}, NO)],
)
def test_tolerance(matching, moved, free, expected):
    descent = {"tau": -5, "matching_energy": matching, "projected_steps": 1}
    table = {}
    for energy, score in free.items():
        table[energy, tolerance.TIGHT] = table[energy, tolerance.USUAL] = rows(movement=0.01, **descent)
        table[energy, tolerance.FREE] = rows(score, movement=moved, **descent)
    assert verdicts(tolerance.judge(table)) == [expected] * 4
