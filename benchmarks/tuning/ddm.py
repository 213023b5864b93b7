"""Try settings of DDM and its MRF rivals on the dev splits: ``python -m benchmarks.tuning.ddm duchenne``."""

import argparse
import time

import pandas as pd

from segbench.datasets.registry import open_dataset
from segbench.methods.matching.ddm import ddm
from segbench.methods.matching.ddm_continuous import ddm_continuous
from segbench.methods.matching.duchenne import duchenne
from segbench.methods.matching.shekhovtsov import shekhovtsov
from segbench.metrics.matching import matching_scores

MODULI = [{"kt": kt, "kb": kb} for kt, kb in ((0.005, 0.005), (0.02, 0.005), (0.02, 0.02), (0.05, 0.02))]
SEARCHES = {
    "ddm": (ddm, [*MODULI, {"kt": 0.1, "kb": 0.1}, {"kt": 0.3, "kb": 0.3}]),
    "ddm-continuous": (ddm_continuous, MODULI),
    "shekhovtsov": (shekhovtsov, [{"smoothness": value} for value in (0.001, 0.003, 0.01, 0.03)]),
    "duchenne": (
        duchenne,
        [
            {"smoothness": s, "crossing": c}
            for s, c in ((0.005, 0.5), (0.02, 0.02), (0.02, 0.5), (0.06, 0.5), (0.2, 0.5))
        ],
    ),
}


def measure(method, sample, settings):
    start = time.process_time()
    flow, _ = method(*sample.support, sample.query, **settings)
    seconds = time.process_time() - start
    return matching_scores(*sample.support, sample.query, flow, sample.truth) | {"seconds": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=SEARCHES)
    method, grid = SEARCHES[parser.parse_args().method]
    for name, every in (("deform", 7), ("deform-colour", 3)):
        samples = [case.load() for case in open_dataset(f"{name}:split=dev").cases[::every]]
        measure(method, samples[0], {})
        rows = [{**s, **pd.DataFrame(measure(method, x, s) for x in samples).mean()} for s in grid]
        print(f"{name}, {len(samples)} pairs", pd.DataFrame(rows).round(3).to_string(index=False), sep="\n")


if __name__ == "__main__":
    main()
