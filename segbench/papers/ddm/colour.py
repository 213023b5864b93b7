"""Section 5.2: Fig. 7, on photographs under generated warps."""

from segbench.papers.ddm.pairs import METRICS, Pairs, beats
from segbench.papers.study import Claim, Section, Study
from segbench.reports.render.tables import scale

_METHODS = ("shekhovtsov", "duchenne", "ddm")


def reproduce(study: Study) -> Section:
    """The three methods compare RGB values, which is their default for colour pairs."""
    pairs = Pairs(study, "deform-colour", _METHODS, limit=2 if study.quick else None)
    groups = list(dict.fromkeys(group for group, _ in pairs.samples))
    by_group = [[key for key in pairs.samples if key[0] == group] for group in groups]
    keys = [cases[min(row, len(cases) - 1)] for row, cases in enumerate(by_group[:4])]
    figure = study.figure(
        "ddm-fig7",
        pairs.distorted(keys, _METHODS, lambda row: f"{row['epe']:.1f} px"),
        title="Fig. 7: colour pairs",
        caption="The reference as each method carries it onto the target, with the end-point error. Black is "
        "where nothing lands. Row n is the n-th pair of the n-th photograph.",
    )
    metrics = [METRICS[name] for name in ("epe", "folds", "photometric")]
    means = pairs.scores.groupby("method")[[metric.name for metric in metrics]].mean().sort_values("epe")
    table = study.table(
        "ddm-colour",
        (means * [scale(metric) for metric in metrics]).set_axis(
            [metric.title for metric in metrics], axis="columns"
        ),
        title="Fig. 7 in numbers",
        caption=f"Means over {len(pairs.samples)} colour pairs. The paper gives none.",
        digits={metric.title: metric.digits for metric in metrics},
    )
    return [figure, table], [
        Claim(
            "On colour pairs, DDM's distorted reference is the most like the target.",
            "Fig. 7",
            *beats(pairs.scores, "photometric", "ddm", _METHODS[:-1]),
        ),
        Claim(
            "On colour pairs, DDM matches best.",
            "Section 5.2",
            *beats(pairs.scores, "epe", "ddm", _METHODS[:-1]),
        ),
    ]
