"""Section 5.6, Fig. 25-26: MCAC against global search and co-segmentation."""

import pandas as pd

from segbench.papers.mcac.measuring import Segmentations
from segbench.papers.mcac.pictures import KEY, show_result
from segbench.papers.panels import panels
from segbench.papers.study import Claim, Section, Study, Verdict, p_value
from segbench.reports.render.plots import boxplot, new_figure
from segbench.reports.statistics import ALPHA, estimate, holm, paired_test, units_needed

_RIVALS = ["gs-gac", "dccoseg", "socoseg"]
#: Not in the paper's comparison.
_OTHERS = ["gs-chan-vese", "sift-ransac"]


def reproduce(study: Study) -> Section:
    methods = ["mcac", *_RIVALS, *_OTHERS]
    dataset = f"leaves:tier=paper,cases={4 if study.quick else 50}"
    experiment = Segmentations(study, dataset, methods)
    scores = {method: experiment.of(method)["jaccard"].to_numpy() for method in methods}
    count = len(scores["mcac"])

    boxes, axes = new_figure(size=(6, 2.8))
    boxplot(axes, scores, "Jaccard")
    pictures, grid = panels(1 + len(_RIVALS), 4)
    for row, method in zip(grid, ["mcac", *_RIVALS], strict=True):
        row[0].set_ylabel(method)
        for axes, outcome in zip(row, experiment.outcomes(experiment.of(method)[:4]), strict=True):
            show_result(axes, outcome)
    table = pd.DataFrame(
        [vars(estimate(values)) for values in scores.values()], pd.Index(methods, name="Method")
    )
    caption = (
        f"{count} random affine maps of one picture. The rivals are reimplementations; "
        f"{' and '.join(_OTHERS)} are not in the paper's comparison."
    )
    exhibits = [
        study.figure("mcac-fig25", boxes, title="Fig. 25: comparison", caption=caption),
        study.table(
            "mcac-comparison",
            table.set_axis(["Mean J", "95% from", "95% to"], axis="columns"),
            title="The means of Fig. 25",
        ),
        study.figure("mcac-fig26", pictures, title="Fig. 26: the first four pictures", caption=KEY),
    ]
    means = table["mean"]
    largest = holm([paired_test(scores["mcac"], scores[rival]) for rival in _RIVALS]).max()
    ahead = means["mcac"] > means[_RIVALS].max()
    too_few = ahead and count < units_needed(len(_RIVALS))
    claim = Claim(
        "MCAC significantly outperforms global search, DCCoSeg and SOCoSeg.",
        "Fig. 25",
        Verdict.of(None if too_few else ahead and largest < ALPHA),
        f"Mean J over {count} pictures is {means['mcac']:.3f}, against "
        f"{', '.join(f'{means[rival]:.3f} for {rival}' for rival in _RIVALS)} "
        f"(at worst {p_value(largest)}, after Holm's correction). Plain sift-ransac, which the paper "
        f"leaves out, has {means['sift-ransac']:.3f}.",
    )
    return exhibits, [claim]
