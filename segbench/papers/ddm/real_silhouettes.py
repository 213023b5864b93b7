"""Table 1 on the kinds of silhouettes that the paper's database was made of: people, and MPEG-7's shapes."""

import pandas as pd

from segbench.papers.ddm.pairs import Pairs, ratios
from segbench.papers.ddm.published import METHODS
from segbench.papers.ddm.silhouette_claims import IDM_IN_PAPER, SATISFACTORY, SMALL
from segbench.papers.ddm.table_1 import STIFF_DUCHENNE, judge_order
from segbench.papers.ddm.variants import TERMS
from segbench.papers.study import Blame, Cause, Claim, Exhibit, Section, Study, Verdict, joined, open_real
from segbench.reports.render.tables import best

#: For each dataset, what it shows, the column that gives Table 1's rows, and the most pairs that are run.
SETS = {
    "weizmann": ("Weizmann's people", "family", 93),
    "mpeg7": ("MPEG-7's shapes", "group", 140),
}


def reproduce(study: Study) -> Section:
    study.explain(TERMS)
    return joined([_on(study, name) for name in SETS])


def _on(study: Study, name: str) -> Section:
    shows, rows, limit = SETS[name]
    dataset = open_real(name)
    if isinstance(dataset, str):
        statement = f"DDM has the highest mean P, on {shows}."
        return [dataset], [Claim(statement, "Table 1", Verdict.NOT_COMPARABLE, dataset)]
    pairs = Pairs(study, dataset, [*METHODS, "identity"], 2 if study.quick else limit)
    sample = Pairs(study, dataset, [*METHODS, *STIFF_DUCHENNE], 1 if study.quick else 25)
    exhibits, claims = judge_order(study, f"ddm-{name}", pairs.scores, sample.scores, on=shows, unit=rows)
    table = _by_row(study, name, pairs)
    return [table, *exhibits], [*judge_small(pairs.scores, table.name), *claims]


def judge_small(scores: pd.DataFrame, exhibit: str) -> list[Claim]:
    """The claim on IDM, if the scores have the two classes of MPEG-7 that the paper gives as its examples."""
    found = ratios(scores, "group").reindex(["comma", "glas"])
    if found["idm"].isna().any():
        return []
    listed = " and ".join(f"{ratio:.1f} % on {name}" for name, ratio in found["idm"].items())
    still = " and ".join(f"{ratio:.1f}" for ratio in found["identity"])
    verdict, cause = Verdict.of_bound(found["idm"].min(), 100 * SATISFACTORY, margin=1), Cause()
    if found["identity"].min() < 100 * SMALL:
        cause = Cause(Blame.DATA, f"Our pairs differ more than slightly: with no motion P is {still} %.")
    claim = Claim(
        "IDM is satisfactory on MPEG-7's comma and glass.",
        "Section 5.1",
        verdict,
        f"It has {listed}. Our bound is {100 * SATISFACTORY:g} %, to be cleared by a point.",
        paper=f"{IDM_IN_PAPER} It does not say which shapes of these classes it took.",
        exhibit=exhibit,
        cause=cause,
    )
    return [claim]


def _by_row(study: Study, name: str, pairs: Pairs) -> Exhibit:
    shows, rows, _ = SETS[name]
    overall = 100 * pairs.scores.groupby("method")[["matching_ratio", "folds"]].mean().T
    table = pd.concat([ratios(pairs.scores, rows).sort_index(), overall.set_axis(["mean", "folds (%)"])])
    return study.table(
        f"ddm-{name}",
        table[[*METHODS, "identity"]].rename_axis("group", axis="index"),
        title=f"Table 1 on {shows}: the matching ratio P (%)",
        caption=f"{len(pairs.of('ddm'))} of the {len(pairs.cases)} pairs of {name} that are at hand, chosen "
        "without regard to the scores. No method of this table was tuned on them. There is no true flow, so "
        "read P beside the folds. The best of each row is bold.",
        digits=1,
        bold=best(table[list(METHODS)].iloc[:-1], higher_is_better=True, digits=1),
        footer=2,
    )
