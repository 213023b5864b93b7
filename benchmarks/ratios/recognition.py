"""Exact 1-NN under IDM against plain loops, on one core: ``python -m benchmarks.ratios.recognition``.

It needs USPS. The 28 x 28 images are USPS digits under random affine maps.
"""

import time
import tracemalloc

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import segbench
from benchmarks.baselines.idm_plain import idm_distances
from segbench.methods.recognition.nearest import idm
from segbench.tasks import get_task

CHUNK = get_task("recognition").batch


def enlarged(images: np.ndarray, count: int) -> np.ndarray:
    """``count`` images of 28 x 28, each with a digit of about 20 x 20 in its middle."""
    generator, result = np.random.default_rng(0), np.empty((count, 28, 28), np.float32)
    for index in range(count):
        linear = 1.25 * np.eye(2) + generator.normal(0, 0.08, (2, 2))
        matrix = np.column_stack([linear, 13.5 - linear @ (7.5, 7.5)])
        result[index] = cv2.warpAffine(images[index % len(images)], matrix, (28, 28))
    return result


def row(title: str, train: np.ndarray, test: np.ndarray, warp: int) -> str:
    """Our time includes building the index; neither includes compilation."""
    idm_distances(test[:1], train[:1], warp)
    start = time.process_time()
    plain_pairs = idm_distances(test[:10], train[:500], warp).size
    plain = (time.process_time() - start) / plain_pairs

    labels = np.zeros(len(train))
    idm(train[:1], labels[:1], warp=warp)(test[:1])
    start = time.process_time()
    predict = idm(train, labels, warp=warp)
    for first in range(0, len(test), CHUNK):
        predict(test[first : first + CHUNK])
    seconds = time.process_time() - start
    ours = seconds / (len(train) * len(test))

    tracemalloc.start()
    idm(train, labels, warp=warp)(test[:CHUNK])
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    return (
        f"| {title}, {len(test):,} x {len(train):,} | {warp} | {seconds:.1f} | {ours * 1e6:.3f} "
        f"| {plain * 1e6:.0f} | {plain / ours:.0f}x | {peak:.0f} |"
    )


def main() -> None:
    samples = [case.load() for case in segbench.open_dataset("usps").cases]
    train, test = samples[0].support[0], np.stack([sample.query for sample in samples])
    print("| Images | Warp | CPU s | us a pair | Plain, us a pair | Ratio | Peak MiB beyond the images |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    with threadpool_limits(1):
        for warp in 2, 1, 3:
            print(row("USPS", train, test, warp), flush=True)
        print(row("28 x 28", enlarged(train, 60_000), enlarged(test, 2 * CHUNK), 2))


if __name__ == "__main__":
    main()
