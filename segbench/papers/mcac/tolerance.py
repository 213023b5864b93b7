"""Section 5.8: a sweep of the tolerance tau."""

import numpy as np
import pandas as pd

from segbench.metrics.segmentation import jaccard
from segbench.papers.mcac.measuring import drop, mean_of, run_mcac, variant
from segbench.papers.study import Claim, Difference, Section, Study, Verdict, with_interval
from segbench.reports.render.plots import new_figure
from segbench.tasks.base import Extras
from segbench.tasks.own_metrics import metric

ENERGIES = {"geodesic": "GAC", "chan-vese": "Chan-Vese"}
#: The tightest tolerance, mcac's own, and the one that is no constraint.
TIGHT, USUAL, FREE = 0.002, 0.05, 1.0
#: The least change of J that matters.
_LEAST = 0.01

#: The rows of each energy and tolerance.
Rows = dict[tuple[str, float], pd.DataFrame]


@metric("segmentation", higher_is_better=False)
def movement(truth: np.ndarray, prediction: np.ndarray, extras: Extras) -> float:
    """How far mcac's contour moves: 1 less the Jaccard index of its start and its end."""
    return 1 - jaccard(extras.get("initial_mask", prediction), prediction)


def reproduce(study: Study) -> Section:
    tolerances = (TIGHT, USUAL, FREE) if study.quick else (TIGHT, 0.01, USUAL, 0.2, FREE)
    methods = {
        (energy, value): variant(energy=energy, tolerance=value)
        for energy in ENERGIES
        for value in tolerances
    }
    experiment = run_mcac(
        study,
        f"leaves:tier=medium,cases=1,templates={1 if study.quick else 20}",
        methods.values(),
        extras=["tau", "matching_energy", "projected_steps"],
        metrics=[movement],
    )
    rows = {key: experiment.of(method) for key, method in methods.items()}
    table = {
        f"{ENERGIES[energy]}, {value:g}": {
            "Final J": own["jaccard"].mean(),
            "Over no constraint": with_interval(_worth(rows, energy, value)),
            "Movement": with_interval(mean_of(own, "movement")),
        }
        | _counts(own)
        for (energy, value), own in rows.items()
    }
    table["all"] = _counts(experiment.scores)

    figure, grid = new_figure(1, 2, size=(7, 2.9), sharex=True)
    for axes, (column, name) in zip(grid, (("jaccard", "Final J"), ("movement", "Movement")), strict=True):
        for (energy, title), marker in zip(ENERGIES.items(), "os", strict=True):
            axes.plot(
                tolerances, [rows[energy, t][column].mean() for t in tolerances], marker=marker, label=title
            )
        axes.set(xscale="log", xlabel=r"Tolerance, $1 - \tau / E_0$", ylabel=name)
        axes.grid()
    grid[0].axhline(
        experiment.scores["initial_jaccard"].mean(), color="#888888", linestyle=":", label="start"
    )
    grid[0].legend(fontsize=8)
    caption = (
        f"Means over {len(rows['geodesic', FREE])} scenes of the medium tier. The tolerance is the share of "
        "the start's matching score E that may be lost; at 1 there is no constraint. Movement is 1 - J "
        "between the start and the end."
    )
    exhibits = [
        study.figure("mcac-tau", figure, title="Section 5.8: the tolerance", caption=caption),
        study.table(
            "mcac-tolerance",
            pd.DataFrame.from_dict(table, "index").rename_axis("Energy and tolerance"),
            title="The tolerance in numbers",
            caption="Means with 95 % intervals. Of the descents, so many ran along the constraint "
            "(projected), and so many ended with E within the tolerance (feasible).",
            digits=dict.fromkeys(table["all"], 0),
            footer=1,
        ),
    ]
    return exhibits, judge(rows)


def judge(rows: Rows) -> list[Claim]:
    """The claims, given the rows of both energies at `TIGHT`, `USUAL` and `FREE`."""
    counts = _counts(pd.concat(rows.values()))
    tight, free = rows["geodesic", TIGHT], rows["geodesic", FREE]
    worth = {energy: _worth(rows, energy, USUAL) for energy in ENERGIES}
    return [
        Claim(
            "The projected gradient keeps the matching energy within the tolerance.",
            "Eq. 15",
            Verdict.of(counts["Feasible"] == counts["Descents"])
            if counts["Projected"]
            else Verdict.INCONCLUSIVE,
            f"It does in {counts['Feasible']} of {counts['Descents']} descents, of which "
            f"{counts['Projected']} ran along the constraint. That is with our Newton steps back to it.",
            paper="It proves that E is constant along the projected gradient.",
            exhibit="mcac-tolerance",
        ),
        Claim(
            "A tight tolerance lets the contour depart only a little from its start.",
            "Section 5.8",
            Verdict.of_lead(drop(free, tight, "movement")),
            f"With GAC it moves by {with_interval(mean_of(tight, 'movement'))} at the tightest tolerance, "
            f"and by {with_interval(mean_of(free, 'movement'))} with no constraint.",
            paper="It says so, without a measurement.",
            exhibit="mcac-tolerance",
        ),
        Claim(
            "Where the boundary is a local optimum of the energy, plain descent is enough.",
            "Section 5.8",
            Verdict.of_bound(worth["geodesic"], _LEAST, above=False),
            f"With GAC, a tolerance of {USUAL} adds {with_interval(worth['geodesic'])} to the J of descent "
            f"with no constraint. We ask for less than {_LEAST}.",
            paper="Its own pictures needed no constraint.",
            exhibit="mcac-tolerance",
        ),
        Claim(
            "Where it is not, the constraint helps.",
            "Section 5.8",
            Verdict.of_lead(worth["chan-vese"], least=_LEAST),
            f"With Chan-Vese, which clutter misleads, it adds {with_interval(worth['chan-vese'])}. We ask "
            f"for {_LEAST}.",
            paper="It expects so, without a measurement.",
            exhibit="mcac-tolerance",
        ),
    ]


def _worth(rows: Rows, energy: str, tolerance: float) -> Difference:
    """The J that a tolerance adds to that of descent with no constraint."""
    return drop(rows[energy, tolerance], rows[energy, FREE])


def _counts(rows: pd.DataFrame) -> dict[str, int]:
    descents = rows.reindex(columns=["tau", "matching_energy", "projected_steps"]).dropna()
    return {
        "Descents": len(descents),
        "Projected": int((descents["projected_steps"] > 0).sum()),
        "Feasible": int((descents["matching_energy"] <= descents["tau"]).sum()),
    }
