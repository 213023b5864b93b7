"""``dino-arap`` against ``dinov2``: ``python -m benchmarks.ratios.dino_arap [DATASET] [--every N]``.

As in a run, each reference is prepared once for all of its targets, and loading the network is not timed.
"""

import argparse
import time
from itertools import groupby

import numpy as np

from segbench.datasets.registry import open_dataset
from segbench.errors import InputError
from segbench.methods.matching.arap.pretrained import dino_arap
from segbench.methods.matching.peers.nearest_patch import dinov2
from segbench.methods.networks.dinov2 import MODEL
from segbench.tasks import get_task


def flow_of(answer):
    return answer[0] if isinstance(answer, tuple) else answer


def measure(method, series, model):
    """Each pair's scores, and the CPU seconds for a pair."""
    method(*series[0][0].support, model=model, patches=16)(series[0][0].query)
    scores, seconds = [], 0.0
    for samples in series:
        start = time.process_time()
        predict = method(*samples[0].support, model=model)
        flows = [flow_of(predict(sample.query)) for sample in samples]
        seconds += time.process_time() - start
        scores += map(get_task("matching").score, samples, flows)
    return scores, seconds / len(scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?", default="pf-willow")
    parser.add_argument("--every", type=int, default=35, help="take every n-th reference")
    parser.add_argument("--model", default=MODEL)
    options = parser.parse_args()
    if hint := dino_arap.segbench_method.install_hint():
        return print(f"Skipped: {hint}")
    try:
        dataset = open_dataset(options.dataset)
    except InputError as error:
        return print(f"Skipped: {error}")
    import torch

    torch.set_num_threads(1)
    by_reference = groupby(dataset.cases, lambda case: (case.group, case.name.partition("--")[0]))
    chosen = [list(cases) for _, cases in by_reference][:: options.every]
    series = [[case.load() for case in cases] for cases in chosen]
    rows = {
        "dinov2": measure(dinov2, series, options.model),
        "dino-arap": measure(dino_arap, series, options.model),
    }
    metrics = [name for name in ("pck_box", "mask_jaccard", "epe") if name in rows["dinov2"][0][0]]

    print(f"| Method, on {sum(map(len, series))} pairs | {' | '.join(metrics)} | s a pair | Time ratio |")
    print("| --- |" + " ---: |" * (len(metrics) + 2))
    for name, (scores, seconds) in rows.items():
        means = " | ".join(f"{np.mean([score[metric] for score in scores]):.3f}" for metric in metrics)
        print(f"| `{name}` | {means} | {seconds:.2f} | {seconds / rows['dinov2'][1]:.2f} |")


if __name__ == "__main__":
    main()
