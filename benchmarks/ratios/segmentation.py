"""Every segmentation method's time against ASIFT's: ``python -m benchmarks.ratios.segmentation [TIER]...``.

Times are CPU seconds a picture on one thread, each template's preparation shared among its pictures.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from inspect import signature
from itertools import groupby, islice
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

import segbench
from segbench.methods.registry import builtin_methods
from segbench.tasks.base import Sample

PEER, TEMPLATES = "asift-ransac", 3


def seconds_per_picture(prepare: Callable[..., Any], groups: list[list[Sample]]) -> float:
    start = time.process_time()
    for samples in groups:
        predict = prepare(*samples[0].support)
        for sample in samples:
            predict(sample.query)
    return (time.process_time() - start) / sum(map(len, groups))


def two_stage(function: Callable[..., Any]) -> Callable[..., Any]:
    if "image" not in signature(function).parameters:
        return function
    return lambda template, mask: partial(function, template, mask)


def first_groups(tier: str) -> list[list[Sample]]:
    groups = groupby(segbench.open_dataset(f"leaves:tier={tier}").cases, lambda case: case.group)
    return [[case.load() for case in cases] for _, cases in islice(groups, TEMPLATES)]


def main(tiers: list[str]) -> None:
    data = [first_groups(tier) for tier in tiers]
    times = {}
    cv2.setNumThreads(1)
    for (task, name), info in sorted(builtin_methods().items()):
        if task == "segmentation" and not info.extra:
            prepare = two_stage(info.load())
            with threadpool_limits(1):
                seconds_per_picture(prepare, [data[0][0][:1]])  # compiles
                times[name] = [seconds_per_picture(prepare, groups) for groups in data]
    print("| Method |", *(f"{tier}: ms | `{PEER}` over it |" for tier in tiers))
    print("| --- |" + " ---: | ---: |" * len(tiers))
    for name, row in times.items():
        cells = (
            f"{ours * 1e3:.1f} | {peer / ours:.1f}x |" for ours, peer in zip(row, times[PEER], strict=True)
        )
        print(f"| `{name}` |", *cells)


if __name__ == "__main__":
    main(sys.argv[1:] or ["medium", "hard", "extreme"])
