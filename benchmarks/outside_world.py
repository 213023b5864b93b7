"""Our figures beside those of others: ``python -m benchmarks.outside_world [DATASET]...``.

It needs the whole of MNIST and of DAVIS 2016 val, and says so where either is lacking. ``idm`` takes minutes.
"""

import sys
import tempfile

import segbench
from segbench.datasets.base import Dataset

#: A dataset, a method, a metric, the figure to expect with its decimals, and where that comes from.
CHECKS = (
    ("mnist", "euclidean", "error", "0.0309", "published: 3.09 %"),
    ("mnist", "idm:k=3", "error", "0.0053", "published: 0.54 %"),
    ("davis:year=2016,split=val", "copy-mask", "jaccard", "0.266", "by the official toolkit"),
)


def measure(dataset: Dataset, method: str, metric: str) -> tuple[float, float]:
    """The score under the dataset's own average, and the method's seconds."""
    with tempfile.TemporaryDirectory() as folder:
        scores = segbench.run(dataset, [method], out=folder, jobs=1, report=False).scores
    values = (
        scores.groupby("group")[metric].mean() if dataset.benchmark.average == "group" else scores[metric]
    )
    return values.mean(), scores["seconds"].sum()


def main(names: list[str]) -> int:
    """Print a line for each check, and return how many did not pass."""
    misses = 0
    for spec, method, metric, expected, source in CHECKS:
        if names and spec.partition(":")[0] not in names:
            continue
        try:
            dataset = segbench.open_dataset(spec)
            obstacle = dataset.benchmark.subset
        except segbench.InputError as error:
            obstacle = str(error)
        if obstacle:
            print(f"{spec}, {method}: NOT CHECKED: {obstacle}")
            misses += 1
            continue
        value, seconds = measure(dataset, method, metric)
        found = f"{value:.{len(expected) - 2}f}"
        print(
            f"{spec}, {method}: {metric} {found} in {seconds:.0f} s; expected {expected} ({source})",
            flush=True,
        )
        misses += found != expected
    return misses


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
