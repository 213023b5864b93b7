"""``locate-zoom`` against a peer: ``python -m benchmarks.ratios.locate_zoom [DATASET PEER] [--groups N]``.

Times are CPU seconds a picture on one thread. Each template's preparation is shared among its pictures, and
loading a network is not timed.
"""

import argparse
import time
from itertools import groupby, islice

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import segbench
from segbench.methods.registry import builtin_methods
from segbench.methods.running import CLOCK
from segbench.metrics.segmentation import jaccard

OURS = "locate-zoom"
#: Each dataset, the peer to compare with there, and how many groups to take.
COMPARISONS = [("leaves:tier=medium", "affine-vote", 20), ("davis:split=dev", "sam2", 2)]


def measure(name, samples):
    """The mean Jaccard index, and the seconds for a picture."""
    prepare, scores, marks = builtin_methods()["segmentation", name].load(), [], [time.process_time()]

    def toggle():
        marks.append(time.process_time())

    CLOCK.set((toggle, toggle))
    support = None, None
    for sample in samples:
        if not all(map(np.array_equal, support, sample.support)):
            support, predict = sample.support, prepare(*sample.support)
        found = predict(sample.query)
        scores.append(jaccard(sample.truth, found[0] if isinstance(found, tuple) else found))
    toggle()
    return np.mean(scores), np.diff(marks)[::2].sum() / len(scores)


def compare(dataset, peer, count):
    by_group = groupby(segbench.open_dataset(dataset).cases, lambda case: case.group)
    samples = [case.load() for _, cases in islice(by_group, count) for case in cases]
    measure("affine-vote", samples[:1])  # compiles
    (score, seconds), (peer_score, peer_seconds) = (measure(name, samples) for name in (OURS, peer))
    print(
        f"| `{dataset}` | {len(samples)} | {score:.3f} | {seconds:.3f} | `{peer}` "
        f"| {peer_score:.3f} | {peer_seconds:.3f} | {seconds / peer_seconds:.2f} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?")
    parser.add_argument("peer", nargs="?", default="sam2")
    parser.add_argument("--groups", type=int, default=2)
    options = parser.parse_args()
    if hint := builtin_methods()["segmentation", OURS].install_hint():
        return print(f"Skipped: {hint}")
    import torch

    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    print(f"| Dataset | Pictures | `{OURS}`: Jaccard | s | Peer | Jaccard | s | Time ratio |")
    print("| --- | ---: | ---: | ---: | --- | ---: | ---: | ---: |")
    for comparison in [(options.dataset, options.peer, options.groups)] if options.dataset else COMPARISONS:
        try:
            with threadpool_limits(1):
                compare(*comparison)
        except segbench.InputError as error:
            print(f"Skipped: {error}")


if __name__ == "__main__":
    main()
