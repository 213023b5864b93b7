"""DDM and its rivals against the baseline: ``python -m benchmarks.ratios.ddm [PAIRS] [DATASET]``.

The baseline takes about 12 s a pair. The pairs are spread over the dataset, and must be silhouettes that
are 80 pixels long.
"""

import sys
import time

import numpy as np
import pandas as pd

from benchmarks.baselines.ddm_plain import ddm_plain
from segbench.datasets.registry import open_dataset
from segbench.methods.matching.ddm import ddm
from segbench.methods.matching.ddm_continuous import ddm_continuous
from segbench.methods.matching.distortion import hmdm, hmm, idm
from segbench.methods.matching.duchenne import duchenne
from segbench.methods.matching.shekhovtsov import shekhovtsov
from segbench.metrics.matching import matching_scores

#: The columns after the method's name: heading, key, factor and decimals.
COLUMNS = (
    ("Seconds a pair", "seconds", 1, 3),
    ("Times the baseline's speed", "speed", 1, 0),
    ("P (%)", "matching_ratio", 100, 1),
    ("EPE (px)", "epe", 1, 2),
    ("Eq. 13 after expansion", "energy_expansion", 1, 1),
    ("Eq. 13 at the end", "energy", 1, 1),
)


def measure(method, sample):
    start = time.process_time()
    result = method(*sample.support, sample.query)
    seconds = time.process_time() - start
    flow, extras = result if isinstance(result, tuple) else (result, {})
    energies = extras if method in (ddm_plain, ddm, ddm_continuous) else {}
    return (
        matching_scores(*sample.support, sample.query, flow, sample.truth) | energies | {"seconds": seconds}
    )


def main(pairs="4", dataset="deform"):
    cases = list(open_dataset(dataset).cases)
    samples = [
        cases[index].load() for index in np.linspace(0, len(cases) - 1, int(pairs) + 2)[1:-1].astype(int)
    ]
    rows = {}
    for method in (ddm_plain, ddm, ddm_continuous, idm, hmm, hmdm, shekhovtsov, duchenne):
        method(samples[0].support[0][:12, :12], samples[0].query[:12, :12])  # compiles
        rows[method.__name__.replace("_", "-")] = pd.DataFrame(measure(method, s) for s in samples).mean()
    print(f"| Method, on {len(samples)} pairs of {dataset} | {' | '.join(column[0] for column in COLUMNS)} |")
    print("| --- |" + " ---: |" * len(COLUMNS))
    for name, row in rows.items():
        row["speed"] = rows["ddm-plain"]["seconds"] / row["seconds"]
        cells = [
            f"{row[key] * factor:.{digits}f}" if key in row else "" for _, key, factor, digits in COLUMNS
        ]
        print(f"| `{name}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
