"""``arap`` against the matching peers: ``python -m benchmarks.ratios.arap [DATASET] [--every N]``.

DATASET may also be ``warped-shapes``, the test split of `benchmarks.tuning.warped_shapes`.
"""

import argparse
import time
from functools import partial

import numpy as np

from benchmarks.tuning.warped_shapes import PEER_SETTINGS, warped_shapes
from segbench.datasets.registry import open_dataset
from segbench.methods.matching.arap.method import arap
from segbench.methods.matching.peers.optical_flow import dis, tvl1
from segbench.methods.matching.peers.registration import demons, syn
from segbench.metrics.matching import matching_scores


def measure(run, samples, families):
    """The mean error, the same in each family, the folds in percent, and the CPU milliseconds for a pair."""
    run(*samples[0].support, samples[0].query)
    start = time.process_time()
    flows = [run(*sample.support, sample.query) for sample in samples]
    milliseconds = 1000 * (time.process_time() - start) / len(samples)
    scores = [
        matching_scores(*s.support, s.query, flow, s.truth) for s, flow in zip(samples, flows, strict=True)
    ]
    errors = np.array([score["epe"] for score in scores])
    kinds = np.array([sample.attributes.get("family") for sample in samples])
    by_family = [errors[kinds == family].mean() for family in families]
    return errors.mean(), *by_family, 100 * np.mean([score["folds"] for score in scores]), milliseconds


def ours(reference, target, **options):
    return arap(reference, target, **options)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?", default="deform")
    parser.add_argument("--every", type=int, default=1, help="take every n-th case")
    parser.add_argument("--first", type=int, help="take only so many cases")
    options = parser.parse_args()
    chosen = slice(0, options.first, options.every)
    if options.dataset == "warped-shapes":
        samples, settings = list(warped_shapes("test"))[chosen], PEER_SETTINGS
    else:
        samples, settings = [case.load() for case in list(open_dataset(options.dataset).cases)[chosen]], {}
    families = sorted({sample.attributes.get("family") for sample in samples} - {None})
    rows = {
        peer.__name__: measure(partial(peer, **settings.get(peer.__name__, {})), samples, families)
        for peer in (dis, tvl1, demons, syn)
        if not peer.segbench_method.install_hint()
    }
    best = min(rows.values())
    rows["arap"] = measure(ours, samples, families)
    rows["arap:max_turn=0"] = measure(partial(ours, max_turn=0), samples, families)

    print("Ratios are to the peer of least error.\n")
    columns = [
        "EPE (px)",
        *map(str.capitalize, families),
        "Folds (%)",
        "ms a pair",
        "EPE ratio",
        "Time ratio",
    ]
    print(f"| Method | {' | '.join(columns)} |")
    print("| --- |" + " ---: |" * len(columns))
    for name, (*figures, milliseconds) in rows.items():
        cells = [f"{figure:.3f}".replace("nan", "") for figure in figures]
        cells += [f"{milliseconds:.0f}", f"{figures[0] / best[0]:.2f}", f"{milliseconds / best[-1]:.2f}"]
        print(f"| `{name}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
