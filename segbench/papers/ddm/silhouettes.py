"""Sections 4 and 5.1: Table 1, Fig. 5, Fig. 6 and the optimiser, on the generated silhouettes."""

import numpy as np
import pandas as pd

from segbench.metrics.matching import matching_ratio
from segbench.papers.ddm import silhouette_claims as claims
from segbench.papers.ddm.pairs import DIGITS, Pairs, as_truth, means, printed, ratios
from segbench.papers.ddm.published import METHODS, TABLE_1
from segbench.papers.ddm.table_1 import PAPERS_MEANS, STIFF_DUCHENNE, judge_order
from segbench.papers.ddm.variants import AS_PUBLISHED, CONTINUOUS, FIRST_STAGE, TERMS
from segbench.papers.panels import panels, show
from segbench.papers.study import Claim, Exhibit, Section, Study, Verdict, intervals, joined, with_interval
from segbench.reports.render.tables import best
from segbench.tasks.own_metrics import metric

DATASET = "deform"
_OTHER_PICTURES = "The paper's figures are of other pictures, and cannot be compared with ours."
_ON_P = (
    "P asks only whether object lands on object and covers it, so it can be gamed: a meaningless map can "
    "score more than the true one, which leaves holes where it turns or stretches the lattice. A P above the "
    "truth's is no sign of a better match. Methods are ranked by end-point error (EPE)."
)


@metric("matching", higher_is_better=True, digits=1, percent=True)
def true_matching_ratio(
    truth: np.ndarray, prediction: np.ndarray, reference: np.ndarray, target: np.ndarray
) -> float:
    """The P of the true flow."""
    return matching_ratio(reference > 0, target > 0, np.nan_to_num(truth))


def reproduce(study: Study) -> Section:
    """The six methods share their defaults for the lattice (80), the range (20) and the feature (pixel)."""
    study.explain(TERMS)
    kept = {"extras": ["energy", "energy_expansion"], "metrics": [true_matching_ratio]}
    methods = [*METHODS, FIRST_STAGE, CONTINUOUS, "identity"]
    pairs = Pairs(study, DATASET, methods, 4 if study.quick else None, **kept)
    sample = Pairs(
        study, DATASET, [*METHODS, AS_PUBLISHED, *STIFF_DUCHENNE], 1 if study.quick else 25, **kept
    )
    scores = pd.concat([pairs.scores, as_truth(pairs.scores)])
    return joined(
        [
            ([_database(study, pairs), _by_group(study, scores)], []),
            judge_order(study, "ddm-table1", scores, sample.scores, on="generated silhouettes"),
            ([_papers_table(study)], []),
            claims.judge_groups(study, scores),
            _ranking(study, pairs, scores),
            claims.judge_rivals(study, scores),
            claims.judge_levels(study, scores),
            ([_examples(study, pairs)], []),
            claims.judge_structure(study, scores),
            claims.judge_stages(study, scores, sample.scores),
        ]
    )


def _by_group(study: Study, scores: pd.DataFrame) -> Exhibit:
    groups, families = ratios(scores, "group"), ratios(scores, "family")
    table = pd.concat([groups, families, groups.mean().to_frame("mean").T])
    return study.table(
        "ddm-table1",
        table[[*METHODS, "truth"]].rename_axis("group", axis="index"),
        title="Table 1: the matching ratio P (%) of every group",
        caption="Generated silhouettes, in groups named as the paper's. All methods have the same lattice of "
        "80 x n elements, range of 20 and pixel features. The best method of each row is bold.",
        digits=1,
        bold=best(table[list(METHODS)], higher_is_better=True, digits=1),
        footer=len(families) + 1,
    )


def _papers_table(study: Study) -> Exhibit:
    table = pd.DataFrame(TABLE_1, METHODS).T.rename_axis("group")
    return study.table(
        "ddm-table1-paper",
        table,
        title="Table 1 as the paper prints it",
        caption=_OTHER_PICTURES,
        digits=1,
        paper=METHODS,
        bold=best(table, higher_is_better=True, digits=1),
        footer=1,
    )


def _ranking(study: Study, pairs: Pairs, scores: pd.DataFrame) -> Section:
    overall = means(scores, ["epe", "matching_ratio"]).join(PAPERS_MEANS.rename("P (paper)"))
    errors = {method: with_interval(error, 2) for method, error in intervals(pairs.results, "epe").items()}
    overall["End-point error (px)"] = pd.Series(errors | {"truth": "0.00"})
    by_family = scores.pivot_table("epe", "method", "family").add_suffix(" EPE")
    table = study.table(
        "ddm-table1-ranking",
        overall.join(by_family),
        title="Table 1, ranked by end-point error",
        caption="Brackets hold 95 % intervals. Articulated figures turn their joints, and elastic ones are "
        f"warped smoothly. {_OTHER_PICTURES}",
        digits=DIGITS | {"P (paper)": 1} | dict.fromkeys(by_family, 2),
        paper=["P (paper)"],
    )
    claim = Claim(
        f"DDM's mean P is {PAPERS_MEANS['ddm']} %.",
        "Table 1",
        Verdict.NOT_COMPARABLE,
        f"It is {overall.loc['ddm', 'P (%)']:.1f} %, on other pictures.",
        paper=f"It is {PAPERS_MEANS['ddm']} % on the authors' own 25 groups, of which we found no copy.",
        exhibit=table.name,
    )
    return [_ON_P, table], [claim]


def _database(study: Study, pairs: Pairs) -> Exhibit:
    last = {group: sample for (group, _), sample in pairs.samples.items()}
    figure, grid = panels(-(-len(last) // 5), 10, width=0.96)
    for (group, sample), (left, right) in zip(last.items(), grid.reshape(-1, 2), strict=False):
        show(left, sample.support[0], group)
        show(right, sample.query)
    caption = "Each group's reference, and on its right the most deformed of its measured targets."
    return study.figure("ddm-fig5", figure, title="Fig. 5: the database", caption=caption)


def _examples(study: Study, pairs: Pairs) -> Exhibit:
    last = list({group: (group, case) for group, case in pairs.samples}.values())
    keys = [last[index] for index in np.linspace(0, len(last) - 1, 3 if study.quick else 7).astype(int)]
    return study.figure(
        "ddm-fig6",
        pairs.distorted(keys, METHODS, lambda row: printed("matching_ratio", row["matching_ratio"])),
        title="Fig. 6: distorted references",
        caption="The reference, as each method carries it onto the target, with P (%). The groups are evenly "
        "spaced in Table 1, each with its most deformed measured target.",
    )
