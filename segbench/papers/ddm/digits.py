"""Section 5.3: Table 2, on USPS. These are the only figures that can be set against the paper's."""

import pandas as pd

from segbench.datasets.base import locate
from segbench.datasets.registry import open_dataset
from segbench.datasets.usps import TABLE_2
from segbench.errors import InputError
from segbench.papers.study import Claim, Section, Study, Verdict, p_value
from segbench.reports.statistics import ALPHA, estimate, holm, paired_test

#: What is run for each row. The paper's SVM has no shifted copies of the training images.
METHODS = {name: name for name in TABLE_2} | {"svm": "svm:virtual=false"}
#: A row reproduces within this many points: the paper's rounding, and two of the 2007 test images.
TOLERANCE = 0.15

_FETCH = "Run `segbench fetch usps` (or set SEGBENCH_DATA to a folder that holds usps/), then this again."
_ERROR = f"DDM's error on USPS is {TABLE_2['ddm']} %."
_RIVALS = "The other six errors on USPS are as printed."
_BEST = "On USPS, DDM ties with HMDM and errs less than the other five."


def reproduce(study: Study) -> Section:
    """Table 2, or without the data a paragraph on how to get it."""
    try:
        locate("usps", "")
    except InputError:
        return [f"Table 2 needs USPS. {_FETCH}"], _not_comparable(f"USPS is not at hand. {_FETCH}")
    try:
        usps = open_dataset("usps")
    except InputError as error:
        return [f"Table 2 needs USPS: {error} {_FETCH}"], _not_comparable("USPS could not be read.")
    results = study.run(usps, list(METHODS.values()), limit=100 if study.quick else None)
    errors = results.scores.pivot(index=["group", "case"], columns="method", values="error")
    errors = errors[list(METHODS.values())].set_axis(list(METHODS), axis="columns")

    obstacle = ""
    if not usps.paper:
        obstacle = f"These are not the paper's images ({usps.name}). {usps.note}"
    elif len(errors) < sum(1 for _ in usps.cases):
        obstacle = f"Only {len(errors)} of the test images were classified."
    frame = error_table(errors, comparable=not obstacle)
    caption = obstacle or f"A row reproduces if it is within {TOLERANCE} points of the paper's."
    table = study.table(
        "ddm-table2",
        frame.rename(index=METHODS),
        title=f"Table 2: digit recognition on {usps.name}",
        caption=f"{caption} All but the SVM are 1-NN. The paper gives few settings: these are the methods' "
        "defaults, with the departures that `segbench list` shows.",
        digits={"Error (%)": 2, "Paper (%)": 1},
        paper=["Paper (%)"],
    )
    return [table], _not_comparable(obstacle) if obstacle else judge(errors)


def error_table(errors: pd.DataFrame, *, comparable: bool) -> pd.DataFrame:
    """A row for each column of 0s and 1s. Only if ``comparable`` do the paper's figures stand beside them."""
    rows = {}
    for name, column in errors.items():
        found = estimate(column, categorical=True)
        rows[name] = {
            "Mistakes": int(column.sum()),
            "Error (%)": 100 * found.mean,
            "95 % interval": f"{100 * found.low:.1f} to {100 * found.high:.1f}",
        }
        if comparable:
            gap = 100 * found.mean - TABLE_2[name]
            miss = f"no: {abs(gap):.2f} points {'higher' if gap > 0 else 'lower'}"
            rows[name] |= {"Paper (%)": TABLE_2[name], "Reproduces": "yes" if abs(gap) <= TOLERANCE else miss}
    return pd.DataFrame.from_dict(rows, "index").rename_axis("method")


def judge(errors: pd.DataFrame) -> list[Claim]:
    """The claims, given each method's mistakes on the paper's test set."""
    percent = 100 * errors.mean()
    holds = (percent - pd.Series(TABLE_2)).abs() <= TOLERANCE

    def listed(names: list[str]) -> str:
        return ", ".join(f"{name} {percent[name]:.2f} % (paper {TABLE_2[name]})" for name in names) or "none"

    rivals = [name for name in TABLE_2 if name != "ddm"]
    corrected = holm([paired_test(errors["ddm"], errors[name], categorical=True) for name in rivals])
    tests = dict(zip(rivals, corrected, strict=True))
    leads = all(percent["ddm"] < percent[name] and tests[name] < ALPHA for name in rivals if name != "hmdm")
    ties = percent["ddm"] <= percent["hmdm"] or tests["hmdm"] >= ALPHA
    against = ", ".join(f"{name} {percent[name]:.2f} % ({p_value(p)})" for name, p in tests.items())
    return [
        Claim(
            _ERROR,
            "Table 2",
            Verdict.of(holds["ddm"]),
            f"{listed(['ddm'])}. The bound is {TOLERANCE} points.",
        ),
        Claim(
            _RIVALS,
            "Table 2",
            Verdict.of(holds[rivals].all()),
            f"Within {TOLERANCE} points: {listed([name for name in rivals if holds[name]])}. "
            f"Not so: {listed([name for name in rivals if not holds[name]])}.",
        ),
        Claim(
            _BEST,
            "Section 5.3",
            Verdict.of(leads and ties),
            f"ddm {percent['ddm']:.2f} %, against {against}. A lead must be significant by McNemar's test.",
        ),
    ]


def _not_comparable(reason: str) -> list[Claim]:
    places = {_ERROR: "Table 2", _RIVALS: "Table 2", _BEST: "Section 5.3"}
    return [Claim(statement, where, Verdict.NOT_COMPARABLE, reason) for statement, where in places.items()]
