"""What the paper says of Table 1's order, judged on any set of silhouettes."""

from itertools import pairwise

import pandas as pd

from segbench.papers.ddm.leads import Leads, leads_table
from segbench.papers.ddm.pairs import DIGITS, means
from segbench.papers.ddm.published import METHODS, RIVALS, TABLE_1
from segbench.papers.study import Blame, Cause, Claim, Exhibit, Section, Study, Verdict

PAPERS_MEANS = pd.Series(TABLE_1["mean"], METHODS).sort_values(ascending=False)
#: The paper does not say how stiff Duchenne's springs were. Ours are tuned, and these are stiffer.
STIFF_DUCHENNE = ("duchenne:smoothness=0.2", "duchenne:smoothness=0.5")


def judge_order(
    study: Study, name: str, scores: pd.DataFrame, sample: pd.DataFrame, *, on: str, unit: str = "group"
) -> Section:
    """Whether DDM has the highest P, and the others follow as in the paper. ``on`` names the silhouettes.

    ``sample`` has the scores of some pairs, for `STIFF_DUCHENNE` too.
    """
    highest = Leads(scores, "matching_ratio", "ddm", RIVALS, unit)
    steps = [Leads(scores, "matching_ratio", a, [b], unit) for a, b in pairwise(PAPERS_MEANS.index)]
    table = leads_table(
        study,
        f"{name}-leads",
        [highest, *steps[1:]],
        title=f"Table 1 on {on}: the order by P",
        caption="DDM against each rival, and then each rival against the next in the paper's order. The "
        f"{scores[unit].nunique()} groups of the table above are the units.",
    )
    order = " > ".join(highest.means.sort_values(ascending=False).index)
    doubts = [step.text for step in steps if step.verdict != Verdict.REPRODUCED]
    experiment, cause = _stiffer_duchenne(study, name, sample, on)
    return [table, experiment], [
        Claim(
            f"DDM has the highest mean P, on {on}.",
            "Table 1",
            highest.verdict,
            highest.text,
            paper=f"DDM has {PAPERS_MEANS.iloc[0]} %, and the next best {PAPERS_MEANS.iloc[1]}.",
            exhibit=table.name,
        ),
        Claim(
            f"The six methods stand in the order of Table 1, on {on}.",
            "Table 1",
            Verdict.of_all(step.verdict for step in steps),
            " ".join([f"Here, {order}.", *doubts]),
            paper=" > ".join(f"{method} {ratio}" for method, ratio in PAPERS_MEANS.items()) + ".",
            exhibit=table.name,
            cause=cause,
        ),
    ]


def _stiffer_duchenne(study: Study, name: str, sample: pd.DataFrame, on: str) -> tuple[Exhibit, Cause]:
    table = means(sample[sample["method"].isin([*METHODS, *STIFF_DUCHENNE])], ["matching_ratio"])
    ratio = table["P (%)"]
    exhibit = study.table(
        f"{name}-duchenne",
        table.join(PAPERS_MEANS.rename("P (paper)")),
        title=f"Table 1 on {on}: Duchenne's model with stiffer springs",
        caption=f"A fixed sample of {(sample['method'] == 'ddm').sum()} pairs. The smoothness of duchenne "
        "itself was tuned on other pairs. The paper's figures are of other pictures.",
        digits=DIGITS | {"P (paper)": 1},
        paper=["P (paper)"],
    )
    for stiff in STIFF_DUCHENNE:
        if ratio[PAPERS_MEANS.rename({"duchenne": stiff}).index].is_monotonic_decreasing:
            found = (
                f"The paper does not give Duchenne's smoothness. With {stiff} its P on a sample falls from "
                f"{ratio['duchenne']:.1f} to {ratio[stiff]:.1f} %, and the order is the paper's."
            )
            return exhibit, Cause(Blame.SETTING, found, exhibit.name)
    found = "Stiffer springs for Duchenne's model do not give the paper's order either."
    return exhibit, Cause(Blame.UNKNOWN, found, exhibit.name)
