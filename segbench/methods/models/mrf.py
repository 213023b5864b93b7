"""The n-dimensional label MRF of the DDM paper (section 3.1), and binary moves on it by graph cuts."""

from functools import lru_cache

import numpy as np

from segbench.methods.models import mrf_kernels
from segbench.methods.models.data_term import DataTerm
from segbench.methods.models.springs import Springs, bending_energy, directions, spring_energy

#: Rows ``top:bottom`` and columns ``left:right`` of the lattice, as (top, left, bottom, right).
Window = tuple[int, int, int, int]

_SHORT_SPRINGS = 21


def total_energy(data: DataTerm, springs: Springs, labels: np.ndarray) -> float:
    """Eq. 13, by its definition, for integer or real labels (H, W, n)."""
    return data.energy(labels) + springs.energy(labels)


class LabelMRF:
    """A labelling of the lattice with vectors in {-radius..radius}^n, which moves can only improve.

    A cut is a proposal: springs are not a metric and bending joins three nodes, so no cut solves a move
    exactly. Each connected part of it is taken if it lowers the true energy, and otherwise left.

    Attributes
    ----------
    energy : Eq. 13 of the present labels.
    """

    def __init__(self, data: DataTerm, springs: Springs, start: np.ndarray | None = None) -> None:
        import maxflow

        height, width = self.shape = data.origins.shape
        self.dimensions, self.radius = len(data.strides), data.radius
        labels = np.zeros((height, width, self.dimensions), np.int64) if start is None else start
        if labels.shape != (height, width, self.dimensions) or np.abs(labels).max() > data.radius:
            raise ValueError("start must give each node a label within the radius")
        self.energy = total_energy(data, springs, labels)

        vectors, basis, tables = _spring_tables(self.dimensions, data.radius, springs.collapsed_angle)
        self._vectors, self._basis, self._zero = (
            vectors[:, : self.dimensions],
            basis[: self.dimensions],
            len(vectors) // 2,
        )
        allowed = (np.abs(self._vectors) <= data.radius).all(axis=1)
        self._data = (
            data.values,
            data.table,
            data.origins,
            np.stack([self._vectors @ data.strides, allowed], 1),
        )
        self._springs = self._zero + basis[:2], *tables, float(springs.kt), float(springs.kb)
        self._codes = np.ascontiguousarray(labels @ self._basis + self._zero, np.int64)

        self._moves = 0
        self._changed_at = np.zeros(self.shape, np.int64)
        self._failed_at: dict[tuple[bool, int, Window], int] = {}

        size = height * width
        self._graph = maxflow.GraphFloat(size, 2 * size)
        self._ids = np.arange(size)
        self._moved, self._node = np.zeros((2, height, width), np.int64)
        self._unary, self._weight = np.zeros(self.shape), np.zeros((2, height, width))
        self._ends, self._capacity = np.zeros((2, 2 * size), np.int64), np.zeros((3, 2 * size))

    @property
    def labels(self) -> np.ndarray:
        """The present labels, (H, W, n)."""
        return self._vectors[self._codes]

    def expand(self, label: np.ndarray, window: Window | None = None) -> None:
        """Alpha-expansion: each node in the window keeps its label or takes this one."""
        self._move(False, int(label @ self._basis) + self._zero, window)

    def jump(self, step: np.ndarray, window: Window | None = None) -> None:
        """Each node in the window keeps its label or adds ``step`` to it, a step of at most the radius."""
        self._move(True, int(step @ self._basis), window)

    def _move(self, relative: bool, code: int, window: Window | None) -> None:
        """Make a move, unless it has failed before and nothing that it depends on has changed since."""
        window = window or (0, 0, self.shape[0], self.shape[1])
        top, left, bottom, right = window
        failed_at = self._failed_at.get((relative, code, window), 0)
        around = self._changed_at[max(top - 2, 0) : bottom + 2, max(left - 2, 0) : right + 2]
        if failed_at and around.max() < failed_at:
            return
        present = self._codes[top:bottom, left:right]
        self._cut(present + code if relative else np.full_like(present, code), window)
        self._failed_at[relative, code, window] = self._moves

    def _cut(self, proposal: np.ndarray, window: Window) -> None:
        self._moves += 1
        codes, moved, ends, capacity = self._codes, self._moved, self._ends, self._capacity
        mrf_kernels.move_graph(
            codes, moved, proposal, window[0], window[1], self._data, self._springs, self._unary, self._weight
        )
        nodes, edges = mrf_kernels.open_choices(self._unary, self._weight, window, self._node, ends, capacity)
        if not nodes:
            return
        graph, ids = self._graph, self._ids[:nodes]
        graph.reset()
        graph.add_nodes(nodes)
        if edges:
            graph.add_edges(ends[0, :edges], ends[1, :edges], capacity[2, :edges], capacity[2, :edges])
        graph.add_grid_tedges(ids, capacity[0, :nodes], capacity[1, :nodes])
        graph.maxflow()
        cut = graph.get_grid_segments(ids)
        self.energy -= mrf_kernels.accept_cut(
            codes,
            moved,
            self._node,
            cut,
            window,
            self._data,
            self._springs,
            ends,
            self._changed_at,
            self._moves,
        )


@lru_cache(maxsize=8)
def _spring_tables(
    dimensions: int, radius: int, collapsed_angle: float
) -> tuple[np.ndarray, np.ndarray, tuple]:
    """Every spring that two labels can make, the code of each unit vector, and the kernels' tables.

    The tables hold each spring's energy, its rank by length, its bending against the shortest ones, and
    its direction.
    """
    reach = 2 * radius + 1
    sides = [2 * reach + 1] * dimensions if dimensions > 1 else [2 * reach + 1, 3]
    vectors = np.indices(sides[::-1]).reshape(len(sides), -1).T[:, ::-1] - np.array(sides) // 2
    order = np.argsort((vectors**2).sum(axis=1), kind="stable")
    bends = bending_energy(vectors[:, None], vectors[order[:_SHORT_SPRINGS]], collapsed_angle)
    tables = spring_energy(vectors), np.argsort(order), bends, directions(vectors)
    return (
        np.ascontiguousarray(vectors),
        np.cumprod([1, *sides[:-1]]),
        tuple(map(np.ascontiguousarray, tables)),
    )
