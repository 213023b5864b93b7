"""What the paper says of Table 1 and of its optimiser, judged by the scores."""

import pandas as pd

from segbench.papers.ddm.pairs import beats
from segbench.papers.ddm.published import GROUPS_WON, METHODS, TABLE_1
from segbench.papers.study import Claim, Verdict

#: DDM without its location moves.
FIRST_STAGE = "ddm:passes=0"
_RIVALS = METHODS[:-1]
#: Our readings of "satisfactory" as a P, of "preserves the structure" as folds, and of an equal P; percent.
_SATISFACTORY, _FEW_FOLDS, _SAME_P = 90.0, 1.0, 1.0


def judge(scores: pd.DataFrame, comparable: bool) -> list[Claim]:
    """The claims, given the rows of the six methods and of `FIRST_STAGE`."""
    groups, levels = (
        100 * scores.pivot_table("matching_ratio", rows, "method")[list(METHODS)]
        for rows in ("group", "level")
    )
    folds = 100 * scores.groupby("method")["folds"].mean()
    return [
        Claim("DDM has the highest mean P.", "Table 1", *beats(scores, "matching_ratio", "ddm", _RIVALS)),
        *_table_claims(groups, comparable),
        Claim(
            "Duchenne's model matches less well than Shekhovtsov's.",
            "Section 5.1",
            *beats(scores, "matching_ratio", "shekhovtsov", ["duchenne"]),
        ),
        Claim(
            "DDM matches better than previous approaches.", "Abstract", *beats(scores, "epe", "ddm", _RIVALS)
        ),
        *_level_claims(levels),
        Claim(
            "DDM preserves the structure of the distorted object.",
            "Fig. 6",
            Verdict.of(folds["ddm"] < _FEW_FOLDS),
            f"It folds {folds['ddm']:.2f} % of the object's triangles, and its rivals at most "
            f"{folds[list(_RIVALS)].max():.2f} %. The bound is {_FEW_FOLDS:g} %.",
        ),
        *_stage_claims(scores),
    ]


def _table_claims(groups: pd.DataFrame, comparable: bool) -> list[Claim]:
    means, published = groups.mean(), pd.Series(TABLE_1["mean"], METHODS)
    order, their_order = (" > ".join(row.sort_values(ascending=False).index) for row in (means, published))
    wins = int((groups["ddm"] > groups[list(_RIVALS)].max(axis=1)).sum())
    hmdm_wins = int((groups["hmdm"] > groups[["idm", "hmm"]].max(axis=1)).sum())
    return [
        Claim(
            f"DDM's mean P is {published['ddm']} %.",
            "Table 1",
            Verdict.of(abs(means["ddm"] - published["ddm"]) <= _SAME_P if comparable else None),
            f"It is {means['ddm']:.1f} %{'' if comparable else ', on other pictures'}.",
        ),
        Claim(
            f"DDM has the highest P in {GROUPS_WON} of the 25 groups.",
            "Section 5.1",
            Verdict.of(wins >= GROUPS_WON if len(groups) == 25 else None),
            f"It has in {wins} of {len(groups)}; at least {GROUPS_WON} of 25 are asked for.",
        ),
        Claim(f"By mean P, {their_order}.", "Table 1", Verdict.of(order == their_order), f"Here, {order}."),
        Claim(
            "HMDM outperforms IDM and HMM on most groups.",
            "Section 5.1",
            Verdict.of(2 * hmdm_wins > len(groups)),
            f"Its P is above both in {hmdm_wins} of {len(groups)} groups.",
        ),
    ]


def _level_claims(levels: pd.DataFrame) -> list[Claim]:
    lead, idm = levels["ddm"] - levels[list(_RIVALS)].max(axis=1), levels["idm"].iloc[0]
    by_level = ", ".join(f"{points:+.1f} at level {level:g}" for level, points in lead.items())
    return [
        Claim(
            "DDM's lead is greatest on complex deformations.",
            "Abstract",
            Verdict.of(lead.iloc[-1] > max(lead.iloc[0], 0) if len(lead) > 1 else None),
            f"Its lead in P over the best rival is {by_level}. It must be greater at the last level of "
            "deformation than at the first.",
        ),
        Claim(
            "IDM is satisfactory on small deformations.",
            "Section 5.1",
            Verdict.of(idm >= _SATISFACTORY),
            f"Its P at the mildest level is {idm:.1f} %. The bound is {_SATISFACTORY:g} %.",
        ),
    ]


def _stage_claims(scores: pd.DataFrame) -> list[Claim]:
    energies = scores[scores["method"] == "ddm"].reindex(columns=["energy_expansion", "energy"]).dropna()
    before, after = energies["energy_expansion"], energies["energy"]
    return [
        Claim(
            "Location moves lower the energy that alpha-expansion reaches.",
            "Section 4",
            Verdict.of(after.mean() < before.mean() if len(energies) else None),
            f"Its mean goes from {before.mean():.1f} to {after.mean():.1f}, and it falls on "
            f"{(after < before).sum()} of {len(energies)} pairs.",
        ),
        Claim(
            "Location moves make the match more precise.",
            "Section 4",
            *beats(scores, "epe", "ddm", [FIRST_STAGE]),
        ),
    ]
