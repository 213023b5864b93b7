"""Section 5.8: a sweep of the tolerance tau."""

import numpy as np
import pandas as pd

from segbench.methods.registry import builtin_methods
from segbench.metrics.segmentation import jaccard
from segbench.papers.mcac.measuring import Segmentations
from segbench.papers.study import Claim, Section, Study, Verdict
from segbench.reports.render.plots import new_figure
from segbench.spec import bind, label

_ENERGIES = "geodesic", "chan-vese"


def reproduce(study: Study) -> Section:
    tolerances = (0.01, 1.0) if study.quick else (0.002, 0.01, 0.05, 0.2, 1.0)
    methods = {(energy, value): _spec(energy, value) for energy in _ENERGIES for value in tolerances}
    dataset = f"leaves:tier=medium,cases=1,templates={2 if study.quick else 20}"
    experiment = Segmentations(study, dataset, list(methods.values()))
    rows = {}
    for key, method in methods.items():
        outcomes = experiment.outcomes(experiment.of(method))
        rows[key] = {
            "Initial J": np.mean([outcome.initial for outcome in outcomes]),
            "Final J": np.mean([outcome.final for outcome in outcomes]),
            "Departure": np.mean([1 - jaccard(outcome.initial_mask, outcome.mask) for outcome in outcomes]),
            "Projected steps": experiment.of(method)["projected_steps"].mean(),
        }
    table = pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows, names=["Energy", "Tolerance"]))

    figure, (accuracy, departure) = new_figure(1, 2, size=(7, 2.9), sharex=True)
    for axes, column in ((accuracy, "Final J"), (departure, "Departure")):
        for energy, marker in zip(_ENERGIES, "os", strict=True):
            axes.plot(table.loc[energy, column], marker=marker, label=energy)
        axes.set(xscale="log", xlabel=r"Tolerance, $1 - \tau / E_0$", ylabel=column)
        axes.grid()
    accuracy.axhline(table["Initial J"].iloc[0], color="#888888", linestyle=":", label="initial contour")
    accuracy.legend(fontsize=8)
    caption = (
        f"Means over {len(outcomes)} medium scenes. The tolerance is the share of the initial "
        "matching score that "
        "may be lost; at 1 there is no constraint. Departure is 1 - J between the initial and final masks."
    )
    exhibits = [
        study.figure("mcac-tau", figure, title="Section 5.8: the tolerance", caption=caption),
        study.table(
            "mcac-tolerance", table, title="The tolerance", caption=caption, digits={"Projected steps": 1}
        ),
    ]
    return exhibits, _claims(table, experiment.scores.dropna(subset="tau"))


def _claims(table: pd.DataFrame, descents: pd.DataFrame) -> list[Claim]:
    departure = table.loc["geodesic", "Departure"]
    final = {energy: table.loc[energy, "Final J"] for energy in _ENERGIES}
    worth = {energy: scores.iloc[:-1].max() - scores.iloc[-1] for energy, scores in final.items()}
    feasible = descents["matching_energy"] <= descents["tau"]
    return [
        Claim(
            "The projected gradient keeps the matching energy within the tolerance.",
            "Eq. 15",
            Verdict.of(feasible.all() if descents["projected_steps"].any() else None),
            f"E is at most tau after {feasible.sum()} of {len(descents)} descents, of which "
            f"{(descents['projected_steps'] > 0).sum()} took projected steps.",
        ),
        Claim(
            "A tight tolerance lets the contour depart only a little from its start.",
            "Section 5.8",
            Verdict.of(departure.iloc[0] < departure.iloc[-1]),
            f"The departure is {departure.iloc[0]:.3f} at the tightest, and "
            f"{departure.iloc[-1]:.3f} unconstrained.",
        ),
        Claim(
            "Where the boundary is a local optimum of the energy, plain descent is enough.",
            "Section 5.8",
            Verdict.of(worth["geodesic"] < 0.01),
            f"With the geodesic energy, the best tolerance adds {worth['geodesic']:+.3f} to the mean J of "
            "unconstrained descent (bound: 0.01).",
        ),
        Claim(
            "Where it is not, the constraint helps.",
            "Section 5.8",
            Verdict.of(worth["chan-vese"] >= 0.01),
            f"With the Chan-Vese energy, which clutter misleads, it adds {worth['chan-vese']:+.3f} "
            "(bound: 0.01).",
        ),
    ]


def _spec(energy: str, tolerance: float) -> str:
    parameters = builtin_methods()["segmentation", "mcac"].parameters
    return label("mcac", bind("mcac", parameters, {"energy": energy, "tolerance": tolerance}))
