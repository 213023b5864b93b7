"""A minimum cut on a regular graph, by push-relabel (Goldberg and Tarjan, 1988).

In Ishikawa's graphs large terminal capacities drain far through thin edges. Augmenting paths, as in
PyMaxflow, then take many times as long; `benchmarks.ratios.cuts` measures it.
"""

import numpy as np
from numba import njit

_U = np.uint32


@njit(cache=True)
def sink_side(capacity: np.ndarray, excess: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Which nodes lie on the sink's side of a minimum cut. The first two arguments are used up.

    Arc ``a`` of node ``v`` leads to ``v + offsets[a]`` with ``capacity[v, a]``, and arc ``a ^ 1`` of that
    node leads back. ``excess`` is a node's capacity from the source minus that to the sink. Both ends of the
    graph must be padded with as many unconnected nodes as the largest offset.
    """
    nodes, arcs = capacity.shape
    height, queue, active = (
        np.empty(nodes, np.int32),
        np.empty(nodes, np.int32),
        np.empty(nodes + 1, np.int32),
    )
    while True:
        reached = 0  # heights are set to the exact distances to the sink
        for node in range(nodes):
            height[node] = nodes
            if excess[node] < 0:
                height[node], queue[reached] = 0, node
                reached += 1
        done = 0
        while done < reached:
            v = _U(queue[_U(done)])
            done += 1
            for arc in range(arcs):
                u = _U(v + offsets[arc])
                if height[u] == nodes and capacity[u, arc ^ 1] > 0:
                    height[u], queue[_U(reached)] = height[v] + 1, u
                    reached += 1
        head = tail = 0
        for i in range(reached - 1, -1, -1):
            if excess[queue[i]] > 0:
                active[tail] = queue[i]
                tail += 1
        if tail == 0:
            return height < nodes
        work = 0  # until discharging has cost about as much as setting the heights
        while head != tail and work < reached + 1000:
            v = _U(active[_U(head)])
            head = head + 1 if head < nodes else 0
            while excess[v] > 0 and height[v] < nodes:
                work += 1
                lowest = nodes - 1
                for arc in range(arcs):
                    if capacity[v, arc] == 0:
                        continue
                    u = _U(v + offsets[arc])
                    if height[u] >= height[v]:
                        lowest = min(lowest, height[u])
                        continue
                    flow = min(capacity[v, arc], excess[v])
                    if excess[u] <= 0 < excess[u] + flow:
                        active[_U(tail)] = u
                        tail = tail + 1 if tail < nodes else 0
                    capacity[v, arc] -= flow
                    capacity[u, arc ^ 1] += flow
                    excess[v] -= flow
                    excess[u] += flow
                    if excess[v] == 0:
                        break
                if excess[v] > 0:
                    height[v] = lowest + 1
