"""A figure set in its frame, ready to be moved and to be rasterised at any size.

Lengths are in pixels of the 80 px picture, whose corner is the origin. A motion is the displacement of the
nodes of a fine grid that covers the figure, and is bilinear between them.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import splu
from skimage.measure import find_contours

from segbench.datasets.deform.outlines import clockwise, fill
from segbench.datasets.deform.skeleton import Figure, pose

SIDE = 80
NODES_PER_PIXEL = 2
TRACING_SIZE = 560  #: resolution at which a figure's parts are merged into one outline


def merge(polygons: list[np.ndarray]) -> list[np.ndarray]:
    """The outlines of the polygons' union, with its corners a little rounded."""
    points = np.concatenate(polygons)
    corner = complex(points.real.min(), points.imag.min())
    scale = TRACING_SIZE / max(np.ptp(points.real), np.ptp(points.imag))
    shape = round(np.ptp(points.imag) * scale) + 24, round(np.ptp(points.real) * scale) + 24
    union = fill([(clockwise(polygon) - corner) * scale + 12 + 12j for polygon in polygons], shape)
    contours = find_contours(ndimage.gaussian_filter(union.astype(np.float32), 2.5), 0.5)
    return [(contour[::4] @ [1j, 1] - 12 - 12j) / scale + corner for contour in contours if len(contour) > 80]


@dataclass(frozen=True)
class Template:
    """A framed figure.

    Attributes
    ----------
    frame : the picture's width + i height.
    outlines : closed polygons; holes run the other way round.
    cover : the grid's nodes that touch the figure.
    basis : (z, conj z, 1) for these nodes in the figure's own drawing, on which its bones act.
    weights : each bone's share in each node.
    scale : pixels per unit of the drawing, in x and in y.
    """

    figure: Figure
    frame: complex
    outlines: list[np.ndarray]
    cover: np.ndarray
    basis: np.ndarray
    weights: np.ndarray
    scale: tuple[float, float]

    @property
    def nodes(self) -> np.ndarray:
        return np.argwhere(self.cover) @ [1j, 1] / NODES_PER_PIXEL

    def articulate(self, action: float, noise: np.ndarray) -> np.ndarray:
        """The nodes' displacements under a `pose`, by linear blend skinning."""
        moved = (self.weights @ pose(self.figure, action, noise) * self.basis).sum(axis=1)
        return _scaled(moved - self.basis[:, 0], self.scale)

    def spread(self, motion: np.ndarray) -> np.ndarray:
        """The motion on the whole grid, NaN away from the figure."""
        grid = np.full(self.cover.shape, complex(np.nan, np.nan))
        grid[self.cover] = motion
        return grid

    def displacement(self, motion: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The motion at points of the figure."""
        where = NODES_PER_PIXEL * np.array([points.imag, points.real])
        return ndimage.map_coordinates(self.spread(motion), where, order=1)

    def rasterise(self, size: int, motion: np.ndarray | None = None) -> np.ndarray:
        """The pixels whose centres lie on the figure, or on its image under a motion."""
        zoom = size / SIDE
        outlines = self.outlines
        if motion is not None:
            outlines = [outline + self.displacement(motion, outline) for outline in outlines]
        shape = round(self.frame.imag * zoom), round(self.frame.real * zoom)
        return fill([outline * zoom - 0.5 - 0.5j for outline in outlines], shape)

    def flow(self, mask: np.ndarray, motion: np.ndarray) -> np.ndarray:
        """The motion in pixels of the rasterised figure ``mask``, NaN off it."""
        zoom = max(mask.shape) / SIDE
        moves = zoom * self.displacement(motion, (np.argwhere(mask) + 0.5) @ [1j, 1] / zoom)
        flow = np.full((*mask.shape, 2), np.nan, np.float32)
        flow[mask] = np.column_stack([moves.real, moves.imag])
        return flow


def make_template(figure: Figure, aspect: float) -> Template:
    """Frame a figure with room for its action, widened by ``aspect`` (and mirrored, if that is negative)."""
    outlines = merge(list(figure.polygons))
    reach = np.concatenate(outlines)
    if figure.bones:
        owners = np.argmax([bone.depth(reach) for bone in figure.bones], axis=0)
        maps = pose(figure, 0.8, np.zeros((len(figure.bones), 2)))
        reach = np.concatenate([reach, (maps[owners] * _basis(reach)).sum(axis=1)])
    reach = _scaled(reach, (aspect, 1))
    margin = 8 if figure.bones else 11
    extent = np.array([np.ptp(reach.real), np.ptp(reach.imag)])
    zoom = (SIDE - 2 * margin) / extent.max()
    frame = complex(*np.minimum(SIDE, 4 * np.ceil((extent * zoom + 3 * margin) / 4)))
    offset = frame / 2 - zoom * (complex(reach.real.min(), reach.imag.min()) + complex(*extent) / 2)
    scale = zoom * aspect, zoom
    outlines = [_scaled(outline, scale) + offset for outline in outlines]

    shape = int(frame.imag) * NODES_PER_PIXEL + 1, int(frame.real) * NODES_PER_PIXEL + 1
    inside = fill([outline * NODES_PER_PIXEL for outline in outlines], shape)
    rim = np.concatenate(outlines) * NODES_PER_PIXEL
    inside[np.rint(rim.imag).astype(int), np.rint(rim.real).astype(int)] = True
    cover = ndimage.binary_dilation(inside, np.ones((3, 3)))
    drawn = _scaled(np.argwhere(cover) @ [1j, 1] / NODES_PER_PIXEL - offset, (1 / scale[0], 1 / scale[1]))
    weights = _skin(figure, drawn, cover, inside, zoom) if figure.bones else np.empty((len(drawn), 0))
    return Template(figure, frame, outlines, cover, _basis(drawn), weights, scale)


def _skin(
    figure: Figure, drawn: np.ndarray, cover: np.ndarray, inside: np.ndarray, zoom: float
) -> np.ndarray:
    """Each node's bone, diffused through the body by about its thickness, and so never across a gap."""
    depths = np.array([bone.depth(drawn) for bone in figure.bones])
    owners = depths.argmax(axis=0)
    radii = np.array([bone.run[0][1] for bone in figure.bones])
    reach = 0.7 * NODES_PER_PIXEL * zoom * np.minimum(radii[owners], 7)
    number = np.cumsum(cover).reshape(cover.shape) - 1
    down, right = cover[:-1] & cover[1:], cover[:, :-1] & cover[:, 1:]
    first = np.concatenate([number[:-1][down], number[:, :-1][right]])
    second = np.concatenate([number[1:][down], number[:, 1:][right]])
    contact = np.where(inside[cover][first] | inside[cover][second], 1.0, 1e-3)
    links = sparse.coo_array((contact, (first, second)), shape=(len(drawn),) * 2)
    system = sparse.csgraph.laplacian(links + links.T) + sparse.diags_array(reach**-2)
    return splu(system.tocsc()).solve(np.eye(len(figure.bones))[owners] / reach[:, None] ** 2)


def _basis(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, points.conj(), np.ones_like(points)])


def _scaled(points: np.ndarray, scale: tuple[float, float]) -> np.ndarray:
    return points.real * scale[0] + 1j * points.imag * scale[1]
