"""Tune a matching peer on the dev splits: ``python -m benchmarks.tuning.matching_peers dis silhouettes``.

A coordinate search on the mean end-point error, starting from the present settings. Each setting is doubled
or halved for as long as that gains, then the same is done with steps of the square root of 2. There is no
grid whose edge could stop it, only a limit on the time for a pair.
"""

import argparse
import time
from functools import cache

import numpy as np

from benchmarks.tuning.warped_shapes import warped_shapes
from segbench.datasets.registry import open_dataset
from segbench.methods.matching.peers.optical_flow import dis, tvl1
from segbench.methods.matching.peers.registration import demons, syn
from segbench.methods.matching.peers.settings import PHOTOGRAPHS, RANGES, SILHOUETTES
from segbench.metrics.matching import end_point_errors

PEERS = {"dis": dis, "tvl1": tvl1, "demons": demons, "syn": syn}
KINDS = {"silhouettes": "deform", "photographs": "deform-colour", "warped-shapes": None}
#: The share by which a step must cut the error: more if it buys the gain with time.
GAIN, COSTLY_GAIN = 0.01, 0.03
COSTLY = ("iterations", "warps", "side")


def neighbours(key, value, factor):
    low, high = RANGES[key]
    if key == "centre":
        return [1 - value]
    steps = [value * factor, value / factor] if value else [0.5]
    steps = [round(step) if isinstance(low, int) else float(f"{step:.2g}") for step in steps]
    return [step for step in steps + [0] * (key in ("clip", "fluid")) if low <= step <= high]


def search(error, settings):
    for factor in (2, 2**0.5):
        improved = True
        while improved:
            improved = False
            for key in settings:
                for value in neighbours(key, settings[key], factor):
                    gain = COSTLY_GAIN if key in COSTLY and value > settings[key] else GAIN
                    if error(**settings | {key: value}) < (1 - gain) * error(**settings):
                        settings, improved = settings | {key: value}, True
                        break
    return settings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("--every", type=int, default=5, help="take every n-th case; odd, to meet all levels")
    parser.add_argument("--seconds", type=float, default=4.0, help="the most that a pair may take")
    options = parser.parse_args()
    name, tuned = KINDS[options.kind], PHOTOGRAPHS if options.kind == "photographs" else SILHOUETTES
    if name:
        samples = [case.load() for case in open_dataset(f"{name}:split=dev").cases[:: options.every]]
    else:
        samples = list(warped_shapes("dev"))[:: options.every]

    @cache
    def error(**settings):
        start = time.process_time()
        flows = [PEERS[options.peer](*sample.support, sample.query, **settings) for sample in samples]
        mean = np.mean(
            [np.nanmean(end_point_errors(f, s.truth)) for f, s in zip(flows, samples, strict=True)]
        )
        seconds = (time.process_time() - start) / len(samples)
        print(f"{mean:.3f} px, {seconds:.3f} s", settings, flush=True)
        return mean if seconds <= options.seconds else np.inf

    best = search(error, tuned[options.peer])
    print(f"best: {error(**best):.3f} px", best)


if __name__ == "__main__":
    main()
