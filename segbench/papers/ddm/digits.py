"""Section 5.3: Table 2 on USPS, which is the paper's own data, and the same models on MNIST."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from segbench.datasets.base import Dataset
from segbench.datasets.usps import TABLE_2
from segbench.papers.study import (
    Blame,
    Cause,
    Claim,
    Difference,
    Exhibit,
    Section,
    Study,
    Verdict,
    intervals,
    open_real,
    with_interval,
)
from segbench.reports.statistics import Estimate
from segbench.store.results import Results

AS_PUBLISHED, PLAIN_SVM = "ddm:optimiser=two-stage", "svm:virtual=false"
#: What is run on USPS, and the row of Table 2 that it stands for.
USPS_ROWS = {
    "euclidean": "euclidean",
    PLAIN_SVM: "svm",
    **{name: name for name in ("hmm", "idm", "hungarian", "hmdm", "ddm")},
    AS_PUBLISHED: "ddm",
}
#: Other readings of what the paper leaves open.
USPS_VARIANTS = {
    "svm": "svm",
    **{f"{name}:k=3": name for name in ("hmm", "idm", "hungarian", "hmdm", "ddm")},
    "ddm:shortlist=32": "ddm",
    "ddm:context=0,kb=0.25,kt=1": "ddm",
}
#: What is run on MNIST, and the name of its published score. Those are of k-NN, with a k that is not listed.
MNIST_ROWS = {"euclidean": "Euclidean nearest neighbour", "idm:k=3": "IDM", "hmdm:k=3": "P2DHMDM"}
MNIST_DDM = "ddm:k=3"
#: In points: how far rounding may have moved a printed error, and how near ours must come. That is two more
#: test images on USPS, and five on MNIST.
USPS_MARGINS, MNIST_MARGINS = {"rounding": 0.05, "tolerance": 0.15}, {"rounding": 0.005, "tolerance": 0.055}

_TERMS = {
    "1-NN, k=3": "The nearest training image gives the label, or the three nearest vote.",
    "shortlist": "The training images nearest under IDM. The costlier models rank only these.",
    "ICM": "Iterated conditional modes: each pixel in turn takes its best displacement.",
    AS_PUBLISHED: "DDM for digits with the paper's optimiser: alpha-expansion, then location moves.",
    PLAIN_SVM: "A plain support vector machine. Our default, svm, also trains on shifted copies.",
}
_ERROR = Claim(f"DDM's error on USPS is {TABLE_2['ddm']} %.", "Table 2", Verdict.NOT_COMPARABLE, "")
_RIVALS = replace(_ERROR, statement="The other six errors on USPS are as printed.")
_BEST = replace(
    _ERROR, statement="On USPS, DDM ties with HMDM and errs less than the other five.", where="Section 5.3"
)
_CHECK = replace(
    _ERROR, statement="On MNIST, our rivals err as their authors' did.", where="A check of our rivals"
)
_BEST_ON_MNIST = replace(
    _BEST, statement="On MNIST too, DDM ties with HMDM and errs less than IDM and the Euclidean distance."
)


def reproduce(study: Study) -> Section:
    """The tables of each dataset, or without it a paragraph that says so."""
    study.explain(_TERMS)
    exhibits: list[Exhibit | str] = []
    claims: list[Claim] = []
    for name, section, own in (
        ("usps", _usps, [_ERROR, _RIVALS, _BEST]),
        ("mnist", _mnist, [_CHECK, _BEST_ON_MNIST]),
    ):
        dataset = open_real(name)
        missing = f"{dataset} `segbench fetch {name}` downloads it."
        shown, judged = ([missing], []) if isinstance(dataset, str) else section(study, dataset)
        reason = f"The whole of {name.upper()} was not measured."
        exhibits += shown
        claims += judged or [replace(claim, found=reason) for claim in own]
    return exhibits, claims


def _usps(study: Study, usps: Dataset) -> Section:
    rows = USPS_ROWS if study.quick else USPS_ROWS | USPS_VARIANTS
    results = study.run(usps, list(rows), limit=100 if study.quick else None)
    errors, obstacle = _percent(results), _obstacle(usps, results)
    printed = {} if obstacle else {name: TABLE_2[row] for name, row in rows.items()}
    table = _error_table(
        study,
        "ddm-table2",
        {name: errors[name] for name in USPS_ROWS},
        printed,
        USPS_MARGINS,
        f"Table 2: digit recognition on {usps.name}",
        f"{obstacle} All but the SVM are 1-NN. ddm is minimised by ICM, and {AS_PUBLISHED} as in the paper; "
        "both rank a shortlist of 10 training images, as does hmm, and hungarian and hmdm rank 16 and 32. "
        f"{PLAIN_SVM} is not our default SVM.",
    )
    departures = study.departures("recognition", "ddm")
    if obstacle:
        return [table, departures], []
    variants = _error_table(
        study,
        "ddm-table2-settings",
        {name: errors[name] for name in USPS_VARIANTS},
        printed,
        USPS_MARGINS,
        "Table 2 under other settings",
        "The paper gives no moduli, patch size or shortlist, and no setting of a rival. These rows show how "
        "far such choices move an error. None of them was used to choose a default.",
    )
    rivals = [name for name, row in USPS_ROWS.items() if row != "ddm"]
    leads = _leads(results, AS_PUBLISHED, rivals)
    shown = [table, variants, _lead_table(study, "ddm-table2-leads", AS_PUBLISHED, "USPS", leads), departures]
    return shown, judge_usps(errors, leads)


def _mnist(study: Study, mnist: Dataset) -> Section:
    methods = ["euclidean"] if study.quick else [*MNIST_ROWS, MNIST_DDM]
    results = study.run(mnist, methods, limit=100 if study.quick else None)
    errors, obstacle = _percent(results), _obstacle(mnist, results)
    listed = {} if obstacle else {row.method: 100 * row.scores["error"] for row in mnist.benchmark.published}
    printed = {name: listed[row] for name, row in MNIST_ROWS.items() if row in listed}
    table = _error_table(
        study,
        "ddm-mnist",
        {name: errors[name] for name in methods},
        printed,
        MNIST_MARGINS,
        f"The same models on {mnist.name}",
        f"{obstacle} The DDM paper does not use MNIST. The papers' errors are from the table on the MNIST "
        "page, where IDM's and HMDM's are by Keysers et al. (PAMI 2007). Every setting is as on USPS, but "
        "that three neighbours vote, and ddm is minimised by ICM.",
    )
    if not printed:
        return [table], []
    leads = _leads(results, MNIST_DDM, list(MNIST_ROWS))
    shown = [table, _lead_table(study, "ddm-mnist-leads", MNIST_DDM, "MNIST", leads)]
    return shown, judge_mnist(errors, printed, leads)


def judge_usps(errors: Mapping[str, Estimate], leads: Mapping[str, Difference]) -> list[Claim]:
    """The claims, given the errors in percent and the ``leads`` of DDM as published over each rival."""
    printed = {name: TABLE_2[row] for name, row in USPS_ROWS.items()}
    verdicts = {
        name: Verdict.of_value(errors[name], value, **USPS_MARGINS) for name, value in printed.items()
    }
    missed = [USPS_ROWS[name] for name in leads if verdicts[name] != Verdict.REPRODUCED]
    error = replace(
        _ERROR,
        verdict=verdicts[AS_PUBLISHED],
        found=f"With the paper's optimiser {with_interval(errors[AS_PUBLISHED], 2)} %, and with ICM "
        f"{with_interval(errors['ddm'], 2)} %.",
        paper=f"{TABLE_2['ddm']} %.",
        exhibit="ddm-table2",
        cause=_cause(errors, ["ddm"]),
    )
    rivals = replace(
        _RIVALS,
        verdict=Verdict.of_all(verdicts[name] for name in leads),
        found=_listed({name: with_interval(errors[name], 2) for name in leads}),
        paper=_listed({USPS_ROWS[name]: printed[name] for name in leads}),
        exhibit="ddm-table2",
        cause=_cause(errors, missed),
    )
    best = replace(
        _judge_leads(_BEST, leads, "hmdm", "ddm-table2-leads"),
        paper=f"DDM and HMDM {TABLE_2['ddm']} %, the next {TABLE_2['hungarian']} %. It gives no test.",
        cause=_cause(errors, ["ddm"]),
    )
    return [error, rivals, best]


def judge_mnist(
    errors: Mapping[str, Estimate], printed: Mapping[str, float], leads: Mapping[str, Difference]
) -> list[Claim]:
    """Likewise, given the ``printed`` errors of the rivals."""
    check = replace(
        _CHECK,
        verdict=Verdict.of_all(
            Verdict.of_value(errors[name], value, **MNIST_MARGINS) for name, value in printed.items()
        ),
        found=_listed({name: with_interval(errors[name], 2) for name in printed}),
        paper=f"As published elsewhere: {_listed({name: f'{value:.2f}' for name, value in printed.items()})}",
        exhibit="ddm-mnist",
    )
    best = _judge_leads(_BEST_ON_MNIST, leads, "hmdm:k=3", "ddm-mnist-leads")
    return [check, replace(best, paper="It tests this on USPS alone, which has a fifth of the test images.")]


def _judge_leads(claim: Claim, leads: Mapping[str, Difference], equal: str, exhibit: str) -> Claim:
    """DDM must lead every rival but ``equal``, which must not lead it."""
    verdicts = {name: Verdict.of_lead(lead) for name, lead in leads.items()}
    verdicts[equal] = Verdict.of(verdicts[equal] != Verdict.NOT_REPRODUCED)
    found = "; ".join(f"{name} {lead.text(2, 100)}" for name, lead in leads.items())
    return replace(
        claim,
        verdict=Verdict.of_all(verdicts.values()),
        found=f"DDM's lead, in points, over {found}.",
        exhibit=exhibit,
    )


def _cause(errors: Mapping[str, Estimate], rows: Sequence[str]) -> Cause:
    """The settings are to blame if those that were tried span the paper's figure, in each of these rows."""
    tried = {
        row: [errors[name].mean for name, own in (USPS_ROWS | USPS_VARIANTS).items() if own == row]
        for row in rows
    }
    near = USPS_MARGINS["tolerance"]
    spanned = all(min(found) - near <= TABLE_2[row] <= max(found) + near for row, found in tried.items())
    spans = _listed({row: f"{min(found):.2f} to {max(found):.2f}" for row, found in tried.items()})
    experiment = f"Under the settings that we tried: {spans}" if rows else ""
    return Cause(Blame.SETTING if spanned else Blame.UNKNOWN, experiment, "ddm-table2-settings")


def _listed(percent: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {value} %" for name, value in percent.items()) + "."


def _percent(results: Results) -> dict[str, Estimate]:
    found = intervals(results, "error")
    return {name: Estimate(100 * e.mean, 100 * e.low, 100 * e.high) for name, e in found.items()}


def _leads(results: Results, method: str, rivals: Sequence[str]) -> dict[str, Difference]:
    leads = [Difference.between(results, "error", method, rival) for rival in rivals]
    return dict(zip(rivals, Difference.corrected(leads), strict=True))


def _obstacle(dataset: Dataset, results: Results) -> str:
    """Why these errors cannot stand beside published ones, if they cannot."""
    if dataset.benchmark.subset:
        return f"These are {dataset.benchmark.subset}."
    measured = results.scores.groupby("method").size().min()
    whole = measured == sum(1 for _ in dataset.cases)
    return "" if whole else f"Only {measured} of the test images were classified."


def _error_table(
    study: Study,
    name: str,
    errors: Mapping[str, Estimate],
    printed: Mapping[str, float],
    margins: Mapping[str, float],
    title: str,
    caption: str,
) -> Exhibit:
    frame = pd.DataFrame({"Error (%)": {method: error.mean for method, error in errors.items()}})
    frame["Paper (%)"] = pd.Series(printed, dtype=float)
    frame["95 % interval"] = [f"{error.low:.2f} to {error.high:.2f}" for error in errors.values()]
    frame["Verdict"] = [
        Verdict.of_value(error, printed[method], **margins).value if method in printed else ""
        for method, error in errors.items()
    ]
    rule = (
        f" An error is reproduced within {margins['tolerance']} points. A greater gap is inconclusive if "
        "the paper's error, before it was rounded, may lie in our interval."
    )
    return study.table(
        name,
        frame.drop(columns=[] if printed else ["Paper (%)", "Verdict"]).rename_axis("Method"),
        title=title,
        caption=caption.strip() + (rule if printed else ""),
        digits={"Error (%)": 2, "Paper (%)": round(-math.log10(2 * margins["rounding"]))},
        paper=["Paper (%)"] if printed else [],
    )


def _lead_table(
    study: Study, name: str, method: str, dataset: str, leads: Mapping[str, Difference]
) -> Exhibit:
    frame = pd.DataFrame({"Lead (points)": {rival: lead.text(2, 100) for rival, lead in leads.items()}})
    return study.table(
        name,
        frame.rename_axis("Rival"),
        title=f"The lead of {method} on {dataset}",
        caption="The rival's error less DDM's, on the same images, with its 95 % interval and the p-value of "
        "a paired test under Holm's correction.",
    )
