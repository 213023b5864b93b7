"""Section 5.2, Fig. 14-17: the global optimum of a contour energy need not be the object."""

import pandas as pd

from segbench.papers.mcac.measuring import Segmentations, gain
from segbench.papers.mcac.pictures import KEY, show_result
from segbench.papers.mcac.stand_ins import search_cases
from segbench.papers.panels import panels
from segbench.papers.study import Claim, Section, Study, Verdict

#: The energies as the paper has them, and as segbench's methods improve them.
_PAPERS = {"Chan-Vese": "gs-chan-vese:colour=false", "GAC": "gs-gac:mean=false"}
_IMPROVED = {"Chan-Vese in colour": "gs-chan-vese", "GAC per length": "gs-gac"}
#: Each figure's title, its background, and whether the search is given the leaf's size.
_FIGURES = {
    14: ("plain ground", "plain", True),
    15: ("among other leaves", "clutter", True),
    16: ("on a photograph", "photograph", True),
    17: ("size unknown", "photograph", False),
}
_FOUND = 0.8


def reproduce(study: Study) -> Section:
    leaves = 2 if study.quick else 30
    energies = _PAPERS if study.quick else _PAPERS | _IMPROVED
    methods = [_spec(method, known) for method in energies.values() for known in (True, False)]
    experiment = Segmentations(study, search_cases(leaves), methods)
    rows = {
        (number, energy): experiment.of(_spec(method, known)).query(f"group == '{background}'")
        for number, (_, background, known) in _FIGURES.items()
        for energy, method in energies.items()
    }
    scores = {key: chosen["jaccard"] for key, chosen in rows.items()}

    figure, grid = panels(len(_PAPERS), len(_FIGURES), width=1.9)
    for line, energy in zip(grid, _PAPERS, strict=True):
        line[0].set_ylabel(energy)
        for axes, number in zip(line, _FIGURES, strict=True):
            show_result(axes, experiment.outcomes(rows[number, energy][:1])[0], f"Fig. {number}")
    means = pd.DataFrame(
        {energy: [scores[number, energy].mean() for number in _FIGURES] for energy in energies},
        pd.Index([f"Fig. {number}: {title}" for number, (title, _, _) in _FIGURES.items()], name="Setting"),
    )
    exhibits = [
        study.figure(
            "mcac-fig14-17",
            figure,
            title="Fig. 14-17: global search",
            caption="Eight orientations at every position, with the true pose among them. The leaf's size is "
            f"given, except in Fig. 17, where three are tried. {KEY}",
        ),
        study.table(
            "mcac-global-search",
            means,
            title="Global search in the settings of Fig. 14-17",
            caption=f"Mean J over {leaves} leaves. Chan-Vese in grey and the integral of g are the "
            "paper's forms.",
        ),
    ]

    def found(number: int) -> tuple[list[float], str]:
        counts = {energy: int((scores[number, energy] > _FOUND).sum()) for energy in _PAPERS}
        listed = " and ".join(f"{energy} finds {count}" for energy, count in counts.items())
        shares = [count / leaves for count in counts.values()]
        return shares, f"Of {leaves} leaves, {listed} (J above {_FOUND})."

    (plain, on_plain), (clutter, in_clutter), (single, on_photograph) = map(found, (14, 15, 16))
    helps, by_how_much = gain(scores[17, "GAC"], scores[16, "GAC"])
    return exhibits, [
        Claim(
            "Global search finds the object in a simple picture.",
            "Fig. 14",
            Verdict.of(min(plain) > 0.5),
            on_plain,
        ),
        Claim(
            "In clutter, the optimum of either energy need not be the object, even at the right size.",
            "Fig. 15",
            Verdict.of(max(clutter) < 1),
            in_clutter,
        ),
        Claim(
            "Given the size, GAC can find a single object in clutter where Chan-Vese does not.",
            "Fig. 16",
            Verdict.of(single[1] > single[0]),
            on_photograph,
        ),
        Claim(
            "Global search does worse when it must also find the size.",
            "Fig. 17",
            Verdict.of(helps),
            f"Once GAC is given the size, {by_how_much}.",
        ),
    ]


def _spec(method: str, size_known: bool) -> str:
    return f"{method}{',' if ':' in method else ':'}scales=1" if size_known else method
