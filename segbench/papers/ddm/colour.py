"""Section 5.2: Fig. 7 on photographs under generated warps, and whether its model or its optimiser errs."""

import numpy as np
import pandas as pd

from segbench.papers.ddm.energies import ENERGIES
from segbench.papers.ddm.leads import Leads, leads_table
from segbench.papers.ddm.pairs import DIGITS, Pairs, as_truth, means, printed
from segbench.papers.ddm.variants import AS_PUBLISHED, CONTINUOUS, FIRST_STAGE, TERMS
from segbench.papers.study import Blame, Cause, Claim, Exhibit, Section, Study, Verdict

DATASET = "deform-colour"
RIVALS = ("shekhovtsov", "duchenne")
_FIG_7 = "It shows three pairs, and gives no numbers."


def reproduce(study: Study) -> Section:
    """The methods compare RGB values, which is their default for colour pairs."""
    study.explain(TERMS)
    methods, kept = [*RIVALS, "ddm"], {"metrics": ENERGIES, "extras": ["energy_expansion"]}
    pairs = Pairs(study, DATASET, [*methods, FIRST_STAGE, CONTINUOUS], 2 if study.quick else None, **kept)
    sample = Pairs(study, DATASET, [*methods, AS_PUBLISHED], 1 if study.quick else 12, **kept)
    exhibits, claims = judge(study, pairs.scores, sample.scores)
    return [_examples(study, sample), *exhibits], claims


def judge(study: Study, scores: pd.DataFrame, sample: pd.DataFrame) -> Section:
    """The tables and the claims, given the scores of all pairs and those of a sample with `AS_PUBLISHED`."""
    scores, sample = (
        pd.concat([rows, as_truth(rows)]).assign(photograph=lambda rows: rows["group"].str.split("-").str[0])
        for rows in (scores, sample)
    )
    faults, fault = _fault(study, scores)
    likeness, error = (
        Leads(scores, metric, "ddm", RIVALS, "photograph") for metric in ("photometric", "epe")
    )
    ours = scores[scores["method"] == "ddm"]
    exhibits = [
        study.table(
            "ddm-colour",
            means(scores[scores["method"] != "truth"], ["epe", "photometric", "folds"]),
            title="Fig. 7 in numbers",
            caption=f"Means over {len(ours)} colour pairs. The paper gives none. The rivals move by whole "
            f"elements, as {FIRST_STAGE} does. On photographs ddm starts from a rough answer of "
            "Shekhovtsov's solver, so its lead is what Eq. 13 adds to that.",
            digits=DIGITS,
        ),
        leads_table(
            study,
            "ddm-colour-leads",
            [likeness, error],
            title="Fig. 7: DDM against its rivals",
            caption=f"The dataset's {ours['group'].nunique()} groups are halves of "
            f"{ours['photograph'].nunique()} photographs, and a photograph counts as one unit.",
        ),
        _energies(study, scores),
        faults,
    ]
    claims = [
        Claim(
            statement, where, leads.verdict, leads.text, paper=_FIG_7, exhibit="ddm-colour-leads", cause=fault
        )
        for statement, where, leads in (
            ("On colour pairs, DDM's distorted reference is the most like the target.", "Fig. 7", likeness),
            ("On colour pairs, DDM's model matches best.", "Section 5.2", error),
        )
    ]
    shown, further = _as_published(study, sample)
    return [*exhibits, *shown], [*claims, *further]


def _energies(study: Study, scores: pd.DataFrame) -> Exhibit:
    table = means(scores, ["eq13", "eq13_relaxed", "epe"])
    values = scores.pivot(index=["group", "case"], columns="method", values="eq13")
    table.insert(1, "Pairs with less than ddm", values.lt(values["ddm"], axis="index").sum())
    return study.table(
        "ddm-energies",
        table,
        title="Colour pairs: the energy of each answer",
        caption=f"Means over {len(values)} pairs, under ddm's settings, of each flow averaged over the "
        "elements. Relaxed is the energy after a descent to the local minimum nearby, which makes up for "
        "whole displacements, and for the parts of the truth that leave the picture.",
        digits=DIGITS,
    )


def _fault(study: Study, scores: pd.DataFrame) -> tuple[Exhibit, Cause]:
    """The optimiser is to blame if DDM leads wherever it has the least energy, and otherwise the model."""
    missed = _missed(scores)
    parts = {"the truth or a rival": scores[missed], "ddm": scores[~missed]}
    leads = {
        name: Leads(rows, "epe", "ddm", RIVALS, "photograph") for name, rows in parts.items() if len(rows)
    }
    counts = {name: (rows["method"] == "ddm").sum() for name, rows in parts.items()}
    rows = [
        found.rows.assign(**{"Least energy": name, "Pairs": counts[name]}) for name, found in leads.items()
    ]
    columns = ["Least energy", "Pairs", "Rival", "Method's", "Rival's", "Lead", "p"]
    exhibit = study.table(
        "ddm-fault",
        pd.concat(rows, ignore_index=True)[columns].rename(columns={"Method's": "ddm's"}),
        title="Colour pairs: the model or the optimiser?",
        caption="End-point errors (px), by whose answer has the least energy. Where it is not ddm's, the "
        "optimiser has missed a better answer. Elsewhere, the error that is left is the model's, as far as "
        "these answers show. A photograph counts as one unit.",
    )
    found = [
        f"On {counts[name]} pairs {name} has the least energy. {item.text}" for name, item in leads.items()
    ]
    optimiser = missed.any() and ("ddm" not in leads or leads["ddm"].verdict == Verdict.REPRODUCED)
    found.append(
        "So the optimiser keeps DDM from a sure lead."
        if optimiser
        else "So on these pictures the model itself gives no sure lead, even where it is well minimised."
    )
    return exhibit, Cause(Blame.IMPLEMENTATION if optimiser else Blame.DATA, " ".join(found), exhibit.name)


def _missed(scores: pd.DataFrame) -> np.ndarray:
    """For each row, whether on its pair the truth or a rival has less energy than ddm."""
    values = scores.pivot(index=["group", "case"], columns="method", values="eq13")
    missed = values[["truth", *RIVALS]].min(axis="columns") < values["ddm"]
    return missed.loc[pd.MultiIndex.from_frame(scores[["group", "case"]])].to_numpy()


def _as_published(study: Study, sample: pd.DataFrame) -> Section:
    error = Leads(sample, "epe", AS_PUBLISHED, RIVALS, "photograph")
    energy = Leads(sample, "eq13", AS_PUBLISHED, ["truth", *RIVALS], "photograph")
    start = Leads(sample, "energy_expansion", "ddm", [AS_PUBLISHED], "photograph")
    mended = Leads(sample, "epe", "ddm", [AS_PUBLISHED], "photograph")
    cause = Cause()
    if start.verdict == Verdict.REPRODUCED:
        ours, theirs = (printed("energy_expansion", start.means[name]) for name in ("ddm", AS_PUBLISHED))
        cause = Cause(
            Blame.SETTING,
            "The paper gives no start for alpha-expansion, nor says how it cuts an energy that is not "
            f"submodular. From no displacement the first stage stops at an energy of {theirs}, and from a "
            f"better start at {ours}. {mended.text}",
        )
    exhibit = leads_table(
        study,
        "ddm-colour-as-published",
        [error, energy, start, mended],
        title="Colour pairs with the paper's own optimiser",
        caption=f"A fixed sample of {(sample['method'] == 'ddm').sum()} pairs, since that optimiser is slow. "
        "A photograph counts as one unit.",
    )
    claims = (
        ("With its own optimiser, DDM matches colour pairs best.", "Section 5.2", error, _FIG_7),
        (
            "The two-stage optimiser comes near the minimum of Eq. 13.",
            "Section 4",
            energy,
            "It calls the first stage approximate and the second more precise, and gives no energies. We ask "
            "for less energy than the truth and the rivals' answers have.",
        ),
    )
    return [exhibit], [
        Claim(statement, where, leads.verdict, leads.text, paper=paper, exhibit=exhibit.name, cause=cause)
        for statement, where, leads, paper in claims
    ]


def _examples(study: Study, sample: Pairs) -> Exhibit:
    first = sample.of("ddm").sort_values("level", kind="stable").drop_duplicates("level")
    return study.figure(
        "ddm-fig7",
        sample.distorted(
            list(zip(first["group"], first["case"], strict=True)),
            [*RIVALS, AS_PUBLISHED, "ddm"],
            lambda row: f"{row['epe']:.1f} px",
        ),
        title="Fig. 7: colour pairs",
        caption="The reference as each method carries it onto the target, with the end-point error. Black is "
        "where nothing lands. The rows are the sample's first pair of each level.",
    )
