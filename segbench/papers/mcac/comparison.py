"""Section 5.6, Fig. 25-26: MCAC against global search and co-segmentation."""

import pandas as pd

from segbench.papers.mcac.measuring import Segmentations, drop
from segbench.papers.mcac.pictures import KEY, show_result
from segbench.papers.panels import panels
from segbench.papers.study import Claim, Difference, Section, Study, Verdict, intervals, with_interval
from segbench.reports.render.plots import boxplot, new_figure

RIVALS = {"gs-gac": "global search", "dccoseg": "DCCoSeg", "socoseg": "SOCoSeg"}
#: Not in the paper's comparison.
_OTHERS = ["gs-chan-vese", "sift-ransac"]
#: The least lead in J that matters.
_LEAST = 0.01
_TERMS = {
    "gs-gac, gs-chan-vese": "Global search: the template's outline is tried at every place, in eight "
    "orientations and three sizes, and the least GAC or Chan-Vese energy wins.",
    "dccoseg, socoseg": "Co-segmentation of the template and the picture, by discriminative clustering "
    "(DCCoSeg) and by submodular optimisation (SOCoSeg).",
    "sift-ransac": "The template's mask under an affine map that RANSAC fits to SIFT matches, with no "
    "contour.",
}


def reproduce(study: Study) -> Section:
    study.explain(_TERMS)
    methods = ["mcac", *RIVALS, *_OTHERS]
    experiment = Segmentations(study, f"leaves:tier=paper,cases={2 if study.quick else 50}", methods)
    scores = {method: experiment.of(method)["jaccard"] for method in methods}

    boxes, axes = new_figure(size=(6, 2.8))
    boxplot(axes, scores, "J")
    pictures, grid = panels(1 + len(RIVALS), min(len(scores["mcac"]), 4))
    for row, method in zip(grid, ["mcac", *RIVALS], strict=True):
        row[0].set_ylabel(method)
        for axes, outcome in zip(row, experiment.outcomes(experiment.of(method)[:4]), strict=True):
            show_result(axes, outcome)
    table = {
        "J": {
            method: with_interval(mean) for method, mean in intervals(experiment.results, "jaccard").items()
        },
        "Lead of mcac": {rival: lead.text() for rival, lead in _leads(experiment.scores).items()},
    }
    caption = (
        f"{len(scores['mcac'])} random affine maps of one picture, as in the paper. The rivals are "
        f"reimplementations; {' and '.join(_OTHERS)} are not in the paper's comparison."
    )
    exhibits = [
        study.figure("mcac-fig25", boxes, title="Fig. 25: comparison", caption=caption),
        study.table(
            "mcac-comparison",
            pd.DataFrame(table).rename_axis("Method"),
            title="Fig. 25 in numbers",
            caption="Means with 95 % intervals. The p-values are corrected for three tests by Holm's method.",
        ),
        study.figure("mcac-fig26", pictures, title="Fig. 26: the first pictures", caption=KEY),
    ]
    return exhibits, judge(experiment.scores)


def judge(scores: pd.DataFrame) -> list[Claim]:
    """The claim, given the rows of mcac and of its rivals."""
    leads = _leads(scores)
    listed = "; ".join(f"{RIVALS[rival]} by {lead.text()}" for rival, lead in leads.items())
    return [
        Claim(
            "MCAC significantly outperforms global search, DCCoSeg and SOCoSeg.",
            "Fig. 25",
            Verdict.of_all(Verdict.of_lead(lead, least=_LEAST) for lead in leads.values()),
            f"In J it leads {listed}. We ask for {_LEAST}.",
            paper="It says so of 50 affine maps of one leaf, and has the scores only in a figure.",
            exhibit="mcac-comparison",
        )
    ]


def _leads(scores: pd.DataFrame) -> dict[str, Difference]:
    rows = dict(iter(scores.groupby("method")))
    return dict(zip(RIVALS, Difference.corrected([drop(rows["mcac"], rows[r]) for r in RIVALS]), strict=True))
