"""Section 5.1: Table 1, Fig. 5 and Fig. 6, on the generated silhouettes."""

import numpy as np
import pandas as pd

from segbench.metrics.matching import matching_scores
from segbench.papers.ddm.pairs import METRICS, Pairs, printed
from segbench.papers.ddm.published import METHODS, TABLE_1
from segbench.papers.ddm.silhouette_claims import FIRST_STAGE, judge
from segbench.papers.panels import panels, show
from segbench.papers.study import Exhibit, Section, Study
from segbench.reports.render.tables import best, scale
from segbench.reports.statistics import estimate

_OTHER_PICTURES = "The paper's figures are of other pictures, and cannot be compared with those beside them."
_ON_P = (
    "P asks only whether object lands on object and covers it, so it can be gamed: a meaningless map can "
    "score more than the true one, which leaves holes where it turns or stretches the lattice. A P above the "
    "truth's is no sign of a better match. Methods are ranked by end-point error (EPE)."
)


def reproduce(study: Study) -> Section:
    """The six methods share their defaults for the lattice (80), the range (20) and the feature (pixel)."""
    pairs = Pairs(study, "deform", [*METHODS, FIRST_STAGE, "identity"], limit=8 if study.quick else None)
    scores = pd.concat(
        [pairs.scores[pairs.scores["method"] != FIRST_STAGE], _truth(pairs)], ignore_index=True
    )
    exhibits: list[Exhibit | str] = [
        _database(study, pairs),
        _by_group(study, scores),
        _ON_P,
        *_summaries(study, scores),
    ]
    return [*exhibits, _examples(study, pairs)], judge(pairs.scores, pairs.comparable)


def _truth(pairs: Pairs) -> pd.DataFrame:
    """The scores of the true flow, as if it were a method."""
    rows = []
    for (group, case), sample in pairs.samples.items():
        assert sample.truth is not None
        scores = matching_scores(sample.support[0], sample.query, np.nan_to_num(sample.truth), sample.truth)
        rows.append({"group": group, "case": case, "method": "truth", **sample.attributes, **scores})
    return pd.DataFrame(rows)


def _by_group(study: Study, scores: pd.DataFrame) -> Exhibit:
    def means(rows: str) -> pd.DataFrame:
        return 100 * scores.pivot_table("matching_ratio", rows, "method", sort=False)[[*METHODS, "truth"]]

    groups, families = means("group"), means("family")
    ours = pd.concat([groups, families, groups.mean().to_frame("mean").T]).rename_axis("group", axis="index")
    theirs = pd.DataFrame.from_dict(TABLE_1, "index", columns=[f"{method} (paper)" for method in METHODS])
    return study.table(
        "ddm-table1",
        ours.join(theirs),
        title="Table 1: the matching ratio P (%) of every group",
        caption="All methods have the same lattice of 80 x n elements, range of 20 and pixel features; ddm "
        "has its fast schedule. The best method of each row is bold, and truth is the true flow's own P. "
        f"{_OTHER_PICTURES}",
        digits=1,
        paper=list(theirs),
        bold=best(ours[list(METHODS)], higher_is_better=True, digits=1),
        footer=len(families) + 1,
    )


def _summaries(study: Study, scores: pd.DataFrame) -> list[Exhibit]:
    overall = _means(scores, ["epe", "matching_ratio", "folds", "collapsed"])
    intervals = {method: estimate(rows["epe"], rows["group"]) for method, rows in scores.groupby("method")}
    overall.insert(
        1, "95 % interval", pd.Series({m: f"{e.low:.2f} to {e.high:.2f}" for m, e in intervals.items()})
    )
    overall.insert(3, "P (paper)", pd.Series(TABLE_1["mean"], METHODS))
    families = {
        name: _means(rows, ["epe", "matching_ratio", "folds"]) for name, rows in scores.groupby("family")
    }
    digits = {metric.title: metric.digits for metric in METRICS.values()} | {"P (paper)": 1}
    return [
        study.table(
            "ddm-table1-ranking",
            overall,
            title="Table 1, ranked by end-point error",
            caption="Folds and collapsed are the shares of the object's triangles that are turned over and "
            f"flattened; identity is no motion. {_OTHER_PICTURES}",
            digits=digits,
            paper=["P (paper)"],
        ),
        study.table(
            "ddm-table1-families",
            pd.concat(families, names=["family"]),
            title="Table 1, the two families apart",
            caption="Articulated figures turn their joints; elastic ones are warped smoothly.",
            digits=digits,
        ),
    ]


def _means(scores: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    """Each method's means in the units of their titles, the least end-point error first."""
    means = scores.groupby("method")[metrics].mean().sort_values("epe")
    return pd.DataFrame({METRICS[m].title: means[m] * scale(METRICS[m]) for m in metrics})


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
