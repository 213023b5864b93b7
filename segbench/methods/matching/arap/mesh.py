"""A mesh of square bilinear cells over a region. Parts that are near but not joined share none."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from segbench.methods.matching.arap.system import Stencil

CORNERS = np.array([0, 1, 1j, 1 + 1j])
#: A region in more pieces than this, such as a dithered one, gets one cell for each square.
MOST_PIECES = 1500


@dataclass(frozen=True)
class Mesh:
    """Cells and their nodes. Positions are in units of a cell's side.

    Attributes
    ----------
    side : a cell's side in pixels.
    rest : the nodes' positions.
    cells : each cell's four nodes, in the order of `CORNERS`.
    cover : the share of each cell that the region fills.
    bends : three nodes in a line, for each side of each two joined cells.
    joints : the width, in cells, over which the region runs through each bend.
    reach : the most by which the numbers of two nodes differ within a cell or a bend.
    owner : each pixel's cell; off the region, that of the nearest pixel on it.
    """

    side: float
    rest: np.ndarray
    cells: np.ndarray
    cover: np.ndarray
    bends: np.ndarray
    joints: np.ndarray
    reach: int
    owner: np.ndarray

    def at(self, pixels: np.ndarray) -> Stencil:
        """Bilinear interpolation at points x + iy of the picture."""
        rows = np.rint(pixels.imag).astype(int).clip(0, self.owner.shape[0] - 1)
        columns = np.rint(pixels.real).astype(int).clip(0, self.owner.shape[1] - 1)
        nodes = self.cells[self.owner[rows, columns]]
        local = (pixels + 0.5 + 0.5j) / self.side - self.rest[nodes[:, 0]]
        x, y = local.real, local.imag
        return Stencil(nodes, np.column_stack([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y]))

    def render(self, values: np.ndarray) -> np.ndarray:
        """Complex values at the nodes, interpolated at every pixel. Off the region they stay level."""
        a, b, c, d = values[self.cells].astype(np.complex64).T
        corner = self.rest[self.cells[:, 0]].astype(np.complex64)[self.owner]
        y, x = (
            (np.arange(length, dtype=np.float32) + 0.5) / np.float32(self.side) for length in corner.shape
        )
        x, y = (x - corner.real).clip(0, 1), (y[:, None] - corner.imag).clip(0, 1)
        return (
            a[self.owner]
            + x * (b - a)[self.owner]
            + y * ((c - a)[self.owner] + x * (a - b - c + d)[self.owner])
        )

    def flow(self, ends: np.ndarray) -> np.ndarray:
        """The flow (H, W, 2) that takes the nodes to the pixel positions ``ends``."""
        moves = self.render(ends - (self.rest * self.side - 0.5 - 0.5j))
        return moves[..., None].view(np.float32)


def build_mesh(region: np.ndarray, side: float) -> Mesh:
    """The mesh over a bool region that is not empty, with cells of at least one pixel."""
    row, column = (((np.arange(length) + 0.5) / side).astype(int) for length in region.shape)
    spaced = np.ix_(np.arange(len(row)) + row, np.arange(len(column)) + column)
    apart = np.zeros((len(row) + row[-1], len(column) + column[-1]), np.uint8)
    apart[spaced] = region  # an empty line between squares, so that no piece spans two
    count, labels = cv2.connectedComponents(apart, connectivity=8)
    if count > MOST_PIECES and not region.all():
        return build_mesh(np.ones_like(region), side)
    owner, count = labels[spaced] - 1, count - 1
    y, x = np.nonzero(region)
    origin = np.zeros(count, complex)
    origin[owner[y, x]] = column[x] + 1j * row[y]

    contacts = _contacts(owner, row, column)
    steps = origin[contacts[:, 1]] - origin[contacts[:, 0]]
    pair, mine, theirs = np.nonzero(CORNERS[:, None] == CORNERS + steps[:, None, None])
    same = _graph(4 * contacts[pair, 0] + mine, 4 * contacts[pair, 1] + theirs, 4 * count)
    total, nodes = connected_components(same, directed=False)
    cells = nodes.reshape(count, 4)

    bends, joints = [], []
    for step, lines in ((1, [(0, 1), (2, 3)]), (1j, [(0, 2), (1, 3)])):
        first, second, width = np.concatenate(
            [contacts[steps == step], contacts[steps == -step][:, [1, 0, 2]]]
        ).T
        bends += [np.column_stack([cells[first, a], cells[first, b], cells[second, b]]) for a, b in lines]
        joints += [width / (3 * side)] * 2
    triples = np.concatenate(bends)
    number, reach = _banded(cells, triples, total)
    rest = np.zeros(total, complex)
    rest[number[cells]] = origin[:, None] + CORNERS
    cover = np.bincount(owner[y, x]) / side**2
    return Mesh(
        side, rest, number[cells], cover, number[triples], np.concatenate(joints), reach, _nearest(owner)
    )


def _contacts(owner: np.ndarray, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Rows of two cells, and how many pairs of their pixels are neighbours."""
    first, second = [], []
    for cells, square in ((owner, row), (owner.T, column)):
        border = np.flatnonzero(np.diff(square))
        before, after = cells[border], cells[border + 1]
        first += [before.ravel(), before[:, 1:].ravel(), before[:, :-1].ravel()]
        second += [after.ravel(), after[:, :-1].ravel(), after[:, 1:].ravel()]
    a, b = np.concatenate(first), np.concatenate(second)
    both = (a >= 0) & (b >= 0)
    pairs = _graph(a[both], b[both], owner.max() + 1).tocoo()
    return np.column_stack([pairs.row, pairs.col, pairs.data])


def _graph(first: np.ndarray, second: np.ndarray, size: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(first), int), (first, second)), shape=(size, size))


def _banded(cells: np.ndarray, bends: np.ndarray, total: int) -> tuple[np.ndarray, int]:
    """New numbers for the nodes that keep the normal equations in a narrow band, and that band's reach."""
    first = np.concatenate([np.repeat(group, group.shape[1]) for group in (cells, bends)])
    second = np.concatenate([np.tile(group, group.shape[1]).ravel() for group in (cells, bends)])
    searched = np.argsort(reverse_cuthill_mckee(_graph(first, second, total), symmetric_mode=True))
    options = [
        (number, int((number[first] - number[second]).max())) for number in (searched, np.arange(total))
    ]
    return min(options, key=lambda option: option[1])


def _nearest(owner: np.ndarray) -> np.ndarray:
    """The owners, with each -1 replaced by its nearest other value."""
    outside = owner < 0
    if not outside.any():
        return owner
    _, labels = cv2.distanceTransformWithLabels(
        outside.astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return owner[~outside][labels - 1]
