"""Tune a segmentation rival: ``python -m benchmarks.tuning.segmentation_rivals socoseg sources=4/8/16``.

One pass of coordinate search on the mean Jaccard over dev tiers of ``leaves`` and, where they are at hand,
the DAVIS clips. Each parameter in turn tries its listed values, and keeps one that gains.
"""

import argparse
import inspect
import time
from contextlib import suppress
from functools import cache
from itertools import groupby

import numpy as np

from segbench.datasets.registry import open_dataset
from segbench.errors import InputError
from segbench.methods.registry import builtin_methods
from segbench.metrics.segmentation import jaccard
from segbench.spec import bind

#: The least gain in mean Jaccard for which a setting is changed.
GAIN = 0.003


def load(tiers, templates, every):
    specs = {tier: f"leaves:split=dev,tier={tier},templates={templates},cases=2" for tier in tiers}
    sets = {tier: open_dataset(spec).cases for tier, spec in specs.items()}
    with suppress(InputError):
        sets["davis"] = list(open_dataset("davis").cases)[::every]
    return {
        name: [[case.load() for case in group] for _, group in groupby(cases, lambda case: case.group)]
        for name, cases in sets.items()
    }


def scores(function, settings, samples):
    if "image" in inspect.signature(function).parameters:
        masks = [function(*sample.support, sample.query, **settings)[0] for sample in samples]
    else:
        predict = function(*samples[0].support, **settings)
        masks = [predict(sample.query)[0] for sample in samples]
    return [jaccard(sample.truth, mask) for sample, mask in zip(samples, masks, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method")
    parser.add_argument("choices", nargs="*", metavar="NAME=A/B/C")
    parser.add_argument("--tiers", default="paper/easy/medium")
    parser.add_argument("--templates", type=int, default=10)
    parser.add_argument("--every", type=int, default=2, help="take every n-th DAVIS frame")
    options = parser.parse_intermixed_args()
    info = builtin_methods()["segmentation", options.method]
    function = info.load()
    sets = load(options.tiers.split("/"), options.templates, options.every)

    @cache
    def quality(settings):
        start = time.process_time()
        found = {
            name: [score for samples in groups for score in scores(function, dict(settings), samples)]
            for name, groups in sets.items()
        }
        seconds = (time.process_time() - start) / sum(map(len, found.values()))
        mean = np.mean([np.mean(values) for values in found.values()])
        each = ", ".join(f"{name} {np.mean(values):.3f}" for name, values in found.items())
        print(f"{mean:.3f} ({each}), {seconds:.3f} s", dict(settings), flush=True)
        return mean

    best = ()
    quality(best)
    for choice in options.choices:
        name, _, values = choice.partition("=")
        for value in values.split("/"):
            trial = tuple(bind(info.name, info.parameters, dict(best) | {name: value}).items())
            if quality(trial) > quality(best) + GAIN:
                best = trial
    print("best:", dict(best))


if __name__ == "__main__":
    main()
