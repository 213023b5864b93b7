"""Push-relabel against PyMaxflow on the graphs of `duchenne`: ``python -m benchmarks.ratios.cuts [PAIRS]``.

PyMaxflow's time is that of its cut alone, without the building of its graph.
"""

import sys
import time
from unittest.mock import patch

import maxflow
import numpy as np

from segbench.datasets.registry import open_dataset
from segbench.methods.matching.duchenne import duchenne
from segbench.methods.models import curve_expansion
from segbench.methods.models.push_relabel import sink_side


def as_pymaxflow(capacity, excess, offsets):
    graph = maxflow.GraphInt(len(excess), capacity.size // 2)
    nodes = graph.add_grid_nodes(excess.shape)
    for arc in range(0, len(offsets), 2):
        starts = np.flatnonzero((capacity[:, arc] > 0) | (np.roll(capacity[:, arc + 1], -offsets[arc]) > 0))
        ends = starts + offsets[arc]
        graph.add_edges(starts, ends, capacity[starts, arc], capacity[ends, arc + 1])
    graph.add_grid_tedges(nodes, np.maximum(excess, 0), np.maximum(-excess, 0))
    return graph, nodes


def measure(sample):
    """The seconds of each for all the cuts of one pair."""
    seconds = np.zeros(2)

    def both(capacity, excess, offsets):
        graph, nodes = as_pymaxflow(capacity, excess, offsets)
        start = time.process_time()
        ours = sink_side(capacity, excess, offsets)
        middle = time.process_time()
        graph.maxflow()
        seconds[:] += middle - start, time.process_time() - middle
        if not np.array_equal(ours, graph.get_grid_segments(nodes)):
            raise SystemExit("The two cuts differ.")
        return ours

    with patch.object(curve_expansion, "sink_side", both):
        duchenne(*sample.support, sample.query)
    return seconds


def main(pairs="3"):
    duchenne(*np.eye(8, dtype=np.float32).reshape(2, 4, 8))  # compiles
    print("| Dataset | Pairs | Push-relabel, s a pair | PyMaxflow, s a pair | Ratio |")
    print("| --- |" + " ---: |" * 4)
    for name in ("deform", "deform-colour"):
        cases = list(open_dataset(name).cases)
        chosen = np.linspace(0, len(cases) - 1, int(pairs) + 2)[1:-1].astype(int)
        ours, theirs = np.mean([measure(cases[index].load()) for index in chosen], axis=0)
        print(f"| `{name}` | {pairs} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
