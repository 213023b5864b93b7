"""What the paper says of its silhouettes and of its optimiser, each beside the table that decides it."""

import pandas as pd

from segbench.papers.ddm.leads import Leads, leads_table
from segbench.papers.ddm.pairs import DIGITS, means, ratios
from segbench.papers.ddm.published import METHODS, RIVALS, TABLE_1
from segbench.papers.ddm.variants import AS_PUBLISHED, CONTINUOUS, FIRST_STAGE
from segbench.papers.study import Blame, Cause, Claim, Difference, Section, Study, Verdict, with_interval
from segbench.reports.render.tables import format_p
from segbench.reports.statistics import estimate

#: Our readings of "satisfactory" as a P, and of a "small" deformation as the P of no motion.
SATISFACTORY, SMALL = 0.9, 0.8
IDM_IN_PAPER = f"It has {TABLE_1['comma'][0]} % on comma and {TABLE_1['glass'][0]} % on glass."
_GROUP_UNITS = "A group counts as one unit."


def judge_groups(study: Study, scores: pd.DataFrame) -> Section:
    """The claims that count groups."""
    ours, theirs = ratios(scores, "group"), pd.DataFrame(TABLE_1, METHODS).T.drop("mean")
    rows, shares = {}, {}
    for method, rivals in (("ddm", list(RIVALS)), ("hmdm", ["idm", "hmm"])):
        won, printed = (table[method] > table[rivals].max(axis="columns") for table in (ours, theirs))
        shares[method] = estimate(won.astype(float), categorical=True)
        rows[method] = {
            "Above": ", ".join(rivals),
            "Groups": f"{won.sum()} of {len(won)}",
            "Share (%)": with_interval(shares[method], 0, 100),
            "Groups (paper)": f"{printed.sum()} of {len(printed)}",
            "Share (paper)": 100 * printed.mean(),
        }
    table = study.table(
        "ddm-table1-counts",
        pd.DataFrame.from_dict(rows, "index").rename_axis("method"),
        title="Table 1: the groups in which a method has the higher P",
        caption="Our share has its 95 % interval. The paper's are counted in its Table 1.",
        digits=0,
        paper=["Groups (paper)", "Share (paper)"],
    )
    wanted = rows["ddm"]["Share (paper)"] / 100
    most = Verdict.of_value(shares["ddm"], wanted, tolerance=0)
    verdicts = {
        "ddm": Verdict.REPRODUCED if shares["ddm"].mean >= wanted and len(ours) >= len(theirs) else most,
        "hmdm": Verdict.of_bound(shares["hmdm"], 0.5),
    }
    statements = {
        "ddm": "DDM has the highest P in 22 of the 25 groups.",
        "hmdm": "HMDM outperforms IDM and HMM on most groups.",
    }
    return [table], [
        Claim(
            statements[method],
            "Section 5.1",
            verdicts[method],
            f"It does in {row['Groups']} groups, or {row['Share (%)']} %.",
            paper=f"It does in {row['Groups (paper)']}, or {row['Share (paper)']:.0f} %.",
            exhibit=table.name,
        )
        for method, row in rows.items()
    ]


def judge_rivals(study: Study, scores: pd.DataFrame) -> Section:
    """The claims of one method's matching better than others."""
    error = Leads(scores, "epe", "ddm", RIVALS)
    models = [Leads(scores, metric, "shekhovtsov", ["duchenne"]) for metric in ("matching_ratio", "epe")]
    table = leads_table(
        study, "ddm-errors", [error, *models], title="Who matches better", caption=_GROUP_UNITS
    )
    printed = dict(zip(METHODS, TABLE_1["mean"], strict=True))
    return [table], [
        Claim(
            "DDM matches better than previous approaches.",
            "Abstract",
            error.verdict,
            error.text,
            paper="It measures P alone, having no true flow.",
            exhibit=table.name,
        ),
        Claim(
            "Duchenne's model matches less well than Shekhovtsov's.",
            "Section 5.1",
            Verdict.of_all(leads.verdict for leads in models),
            " ".join(leads.text for leads in models),
            paper=f"Their P is {printed['duchenne']} and {printed['shekhovtsov']} %.",
            exhibit=table.name,
        ),
    ]


def judge_levels(study: Study, scores: pd.DataFrame) -> Section:
    """The claims on small and on complex deformations."""
    pairs = scores.pivot(index=["level", "group"], columns="method", values="matching_ratio")
    rival = pairs[list(RIVALS)].mean().idxmax()
    subsets = {f"level {level:g}": rows.droplevel("level") for level, rows in pairs.groupby("level")}
    first, last = min(subsets), max(subsets)
    lead = {name: rows["ddm"] - rows[rival] for name, rows in subsets.items()}
    idm = {name: estimate(rows["idm"], rows.index) for name, rows in subsets.items()}
    rows = {
        name: {
            "identity": 100 * rows["identity"].mean(),
            "idm": with_interval(idm[name], 1, 100),
            rival: 100 * rows[rival].mean(),
            "ddm": 100 * rows["ddm"].mean(),
            "Lead": with_interval(estimate(lead[name], rows.index), 1, 100),
        }
        for name, rows in subsets.items()
    }
    verdict, found = Verdict.INCONCLUSIVE, "No group was measured at two levels."
    if first != last and len(both := lead[first].index.intersection(lead[last].index)):
        growth = Difference.of(lead[last][both], lead[first][both], both)
        rows[f"{last} less {first}"] = {"Lead": with_interval(growth, 1, 100), "p": format_p(growth.p)}
        verdict = Verdict.of_lead(growth)
        found = f"From {first} to {last}, its lead in P over {rival} grows by {growth.text(1, 100)}."
    table = study.table(
        "ddm-levels",
        pd.DataFrame.from_dict(rows, "index").rename_axis("pairs"),
        title="P (%) by the strength of the deformation",
        caption=f"The lead is ddm's over {rival}, its best rival. "
        f"Brackets hold 95 % intervals. {_GROUP_UNITS}",
        digits=1,
    )
    satisfactory, cause = Verdict.of_bound(idm[first], SATISFACTORY), Cause()
    if satisfactory != Verdict.REPRODUCED and rows[first]["identity"] < 100 * SMALL:
        satisfactory = Verdict.INCONCLUSIVE
        cause = Cause(
            Blame.DATA,
            f"Even our mildest level is not small: with no motion P is {rows[first]['identity']:.1f} %, "
            f"where we ask for {100 * SMALL:g}. IDM's P rises with that of no motion.",
        )
    return [table], [
        Claim(
            "DDM's lead is greatest on complex deformations.",
            "Abstract",
            verdict,
            found,
            paper="It says so in words, and does not grade its deformations.",
            exhibit=table.name,
        ),
        Claim(
            "IDM is satisfactory on small deformations.",
            "Section 5.1",
            satisfactory,
            f"Its P at {first} is {rows[first]['idm']} %. Our bound is {100 * SATISFACTORY:g} %.",
            paper=IDM_IN_PAPER,
            exhibit=table.name,
            cause=cause,
        ),
    ]


def judge_structure(study: Study, scores: pd.DataFrame) -> Section:
    """Fig. 6. A failed case has no triangles to count, and counts as wholly broken."""
    scores = scores.assign(broken=(scores["folds"] + scores["collapsed"]).fillna(1))
    leads = Leads(scores, "broken", "ddm", RIVALS)
    shown = scores[scores["method"].isin([*METHODS, FIRST_STAGE, CONTINUOUS])]
    own_energy = shown["energy"].where(shown["method"].str.startswith("ddm"))  # the rivals' is not Eq. 13
    frame = means(shown.assign(energy=own_energy), ["broken", "folds", "collapsed", "energy"])
    table = study.table(
        "ddm-structure",
        frame.join(leads.rows.set_index("Rival")[["Lead", "p"]]),
        title="Fig. 6 in numbers: how much of the object is broken",
        caption="The shares of the object's triangles that are turned over, or left with no area. The lead "
        f"is ddm's in their sum, with its 95 % interval. {_GROUP_UNITS}",
        digits=DIGITS,
    )
    broken, folds, energy = (frame[title] for title in ("Folded or collapsed (%)", "Folds (%)", "Eq. 13"))
    found = (
        f"{leads.text} Of folds alone it has {folds['ddm']:.2f} %, and the rivals at most "
        f"{folds[list(RIVALS)].max():.2f} %. They move by whole elements, which collapses triangles; so does "
        f"{FIRST_STAGE}, which breaks {broken[FIRST_STAGE]:.1f} %."
    )
    cause = Cause()
    if energy[CONTINUOUS] < energy["ddm"] and folds[CONTINUOUS] < folds["ddm"]:
        optimiser = (
            f"Its folds go with the optimiser: {CONTINUOUS} lowers the same energy from {energy['ddm']:.1f} "
            f"to {energy[CONTINUOUS]:.1f}, and folds {folds[CONTINUOUS]:.2f} %."
        )
        cause = Cause(Blame.IMPLEMENTATION, optimiser)
        found += f" {optimiser}" if leads.verdict == Verdict.REPRODUCED else ""
    claim = Claim(
        "DDM preserves the structure of the distorted object.",
        "Fig. 6",
        leads.verdict,
        found,
        paper="Its distorted references look the most like the targets. It gives no measure of structure.",
        exhibit=table.name,
        cause=cause,
    )
    return [table], [claim]


def judge_stages(study: Study, scores: pd.DataFrame, sample: pd.DataFrame) -> Section:
    """The claims on the paper's optimiser. ``sample`` has the pairs that `AS_PUBLISHED` was run on."""
    published = sample[sample["method"] == AS_PUBLISHED]
    expanded = published.assign(method="its first stage", energy=published["energy_expansion"])
    energy = Leads(pd.concat([published, expanded]), "energy", AS_PUBLISHED, ["its first stage"])
    error = Leads(scores, "epe", "ddm", [FIRST_STAGE])
    stages = leads_table(
        study,
        "ddm-stages",
        [energy, error],
        title="What location moves add",
        caption=f"Energies are of a sample of {len(published)} pairs, and errors of all. {_GROUP_UNITS}",
    )
    ratio = Leads(sample, "matching_ratio", AS_PUBLISHED, RIVALS)
    own_error = Leads(sample, "epe", AS_PUBLISHED, ["shekhovtsov"])
    ours = [Leads(sample, metric, "ddm", [AS_PUBLISHED]) for metric in ("energy", "matching_ratio", "epe")]
    table = leads_table(
        study,
        "ddm-as-published",
        [ratio, own_error, *ours],
        title="Table 1 with the paper's own optimiser",
        caption=f"A fixed sample of {len(published)} pairs, since that optimiser is slow. {_GROUP_UNITS}",
    )
    cause = Cause()
    if all(leads.over[AS_PUBLISHED].mean > 0 for leads in ours):
        start = "The paper gives no start for alpha-expansion, and ddm has a better one."
        cause = Cause(Blame.SETTING, f"{start} {ours[0].text} {ours[1].text}")
    return [table, stages], [
        Claim(
            "With its own optimiser, DDM has the highest mean P.",
            "Table 1",
            ratio.verdict,
            f"{ratio.text} {own_error.text}",
            paper=f"DDM has {TABLE_1['mean'][-1]} %, and the best of the others {max(TABLE_1['mean'][:-1])}.",
            exhibit=table.name,
            cause=cause,
        ),
        *(
            Claim(statement, "Section 4", leads.verdict, leads.text, paper=paper, exhibit=stages.name)
            for statement, leads, paper in (
                (
                    "Location moves lower the energy that alpha-expansion reaches.",
                    energy,
                    "It argues so, and gives no energies.",
                ),
                ("Location moves make the match more precise.", error, "It argues so, and measures nothing."),
            )
        ),
    ]
