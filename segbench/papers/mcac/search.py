"""Section 5.2, Fig. 14-17: the global optimum of a contour energy need not be the object."""

import pandas as pd

from segbench.papers.mcac.measuring import Segmentations, cause, drop, mean_of
from segbench.papers.mcac.pictures import KEY, show_result
from segbench.papers.mcac.stand_ins import ROUGH, search_cases
from segbench.papers.panels import panels
from segbench.papers.study import Blame, Claim, Difference, Exhibit, Section, Study, Verdict, with_interval

#: The energies as the paper has them.
ENERGIES = {"Chan-Vese": "gs-chan-vese:colour=false", "GAC": "gs-gac:mean=false"}
#: Each setting's title, its group of `search_cases`, and whether the search is given the leaf's size.
SETTINGS = {
    "Fig. 14": ("plain ground", "plain", True),
    "Fig. 15": ("among other leaves", "clutter", True),
    "Fig. 16": ("on a photograph", "photograph", True),
    "Fig. 17": ("size unknown", "photograph", False),
    "As Fig. 15": (f"turned {ROUGH}° off the search's grid", "rough", True),
}
#: With a J above the first, the leaf is found. The second is the least difference in J that matters.
_FOUND, _LEAST = 0.7, 0.05

#: The rows of each setting and energy.
Rows = dict[tuple[str, str], pd.DataFrame]


def reproduce(study: Study) -> Section:
    leaves = 1 if study.quick else 30
    methods = [_spec(method, known) for method in ENERGIES.values() for known in (True, False)]
    experiment = Segmentations(study, search_cases(leaves), methods)
    rows = {
        (setting, energy): experiment.of(_spec(method, known)).query(f"group == '{group}'")
        for setting, (_, group, known) in SETTINGS.items()
        for energy, method in ENERGIES.items()
    }
    table = {
        f"{setting}: {title}": {f"J, {e}": with_interval(mean_of(rows[setting, e])) for e in ENERGIES}
        | {f"Found, {e}": str(_found(rows[setting, e]).sum()) for e in ENERGIES}
        for setting, (title, _, _) in SETTINGS.items()
    }
    by_energy, by_size = _leads(rows)
    table["Fig. 16, GAC less Chan-Vese"] = {"J, GAC": by_energy.text()}
    table["Fig. 16 less Fig. 17"] = {"J, GAC": by_size.text()}
    numbers = study.table(
        "mcac-global-search",
        pd.DataFrame.from_dict(table, "index").rename_axis("Setting"),
        title="Fig. 14-17 in numbers",
        caption=f"Mean J over {leaves} leaves with 95 % intervals, and how many are found, with a J above "
        f"{_FOUND}. The energies are the paper's: Chan-Vese in grey, and the integral of g.",
        footer=2,
    )
    return [_pictures(study, experiment, rows), numbers], judge(rows)


def judge(rows: Rows) -> list[Claim]:
    """The claims, given the rows of each of `SETTINGS` and `ENERGIES`."""

    def counts(setting: str) -> str:
        listed = " and ".join(f"{energy} finds {_found(rows[setting, energy]).sum()}" for energy in ENERGIES)
        return f"of {len(rows[setting, 'GAC'])} leaves, {listed}."

    def both_miss(setting: str) -> Verdict:
        return Verdict.of(not any(_found(rows[setting, energy]).all() for energy in ENERGIES))

    by_energy, by_size = _leads(rows)
    return [
        Claim(
            "Global search finds the object in a simple picture.",
            "Fig. 14",
            Verdict.of_all(Verdict.of_bound(mean_of(rows["Fig. 14", energy]), _FOUND) for energy in ENERGIES),
            f"On a plain ground, {counts('Fig. 14')} We ask for a mean J of {_FOUND}.",
            paper="It shows both energies' results on one simple picture of a leaf.",
            exhibit="mcac-global-search",
        ),
        Claim(
            "In clutter, the optimum of either energy need not be the object, even at the right size.",
            "Fig. 15",
            both_miss("Fig. 15"),
            f"Among other leaves, {counts('Fig. 15')} We ask that each misses one.",
            paper="Both energies miss the object in one picture, whose true shape the search covers roughly.",
            exhibit="mcac-global-search",
            cause=cause(
                "Our search holds each leaf's exact outline, which no photograph would give. With the "
                f"leaves turned by {ROUGH}° more, {counts('As Fig. 15')}",
                "mcac-global-search",
                (Blame.DATA, both_miss("As Fig. 15")),
            ),
        ),
        Claim(
            "Given the size, GAC can find a single object in clutter where Chan-Vese does not.",
            "Fig. 16",
            Verdict.of_lead(by_energy, least=_LEAST),
            f"On a photograph, {counts('Fig. 16')} GAC leads in J by {by_energy.text()}. We ask for "
            f"{_LEAST}.",
            paper="In one picture, GAC finds the object and Chan-Vese does not.",
            exhibit="mcac-global-search",
        ),
        Claim(
            "Global search does worse when it must also find the size.",
            "Fig. 17",
            Verdict.of_lead(by_size, least=_LEAST),
            f"With three sizes to try, GAC's J falls by {by_size.text()}. We ask for {_LEAST}.",
            paper="With three sizes to try, GAC strays from the boundary in that picture.",
            exhibit="mcac-global-search",
        ),
    ]


def _found(rows: pd.DataFrame) -> pd.Series:
    return rows["jaccard"] > _FOUND


def _leads(rows: Rows) -> tuple[Difference, Difference]:
    """What GAC has on a photograph over Chan-Vese, and over itself without the size."""
    known = rows["Fig. 16", "GAC"]
    return drop(known, rows["Fig. 16", "Chan-Vese"]), drop(known, rows["Fig. 17", "GAC"])


def _pictures(study: Study, experiment: Segmentations, rows: Rows) -> Exhibit:
    figure, grid = panels(len(ENERGIES), len(SETTINGS), width=1.45)
    for column, setting in zip(grid.T, SETTINGS, strict=True):
        scores = pd.DataFrame({energy: rows[setting, energy]["jaccard"].to_numpy() for energy in ENERGIES})
        typical = int((scores - scores.median()).abs().sum(axis=1).argmin())
        for axes, energy in zip(column, ENERGIES, strict=True):
            show_result(axes, experiment.outcomes(rows[setting, energy].iloc[[typical]])[0], setting)
    for axes, energy in zip(grid[:, 0], ENERGIES, strict=True):
        axes.set_ylabel(energy)
    caption = (
        "In each setting, the leaf whose two scores are nearest the medians. The search tries eight "
        f"orientations at every position. The leaf's size is given, except in Fig. 17. {KEY}"
    )
    return study.figure("mcac-fig14-17", figure, title="Fig. 14-17: global search", caption=caption)


def _spec(method: str, size_known: bool) -> str:
    return f"{method},scales=1" if size_known else method
