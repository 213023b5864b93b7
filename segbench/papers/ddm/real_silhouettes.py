"""Table 1 on the kinds of silhouettes that the paper's database was made of: people, and MPEG-7's shapes."""

import pandas as pd

from segbench.papers.ddm.pairs import Pairs, ratios
from segbench.papers.ddm.published import METHODS
from segbench.papers.ddm.table_1 import STIFF_DUCHENNE, judge_order
from segbench.papers.ddm.variants import TERMS
from segbench.papers.study import Claim, Exhibit, Section, Study, Verdict, joined, open_real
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
    return [_by_row(study, name, pairs), *exhibits], claims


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
