"""CoSand: co-segmentation by placing heat sources greedily under anisotropic diffusion."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from segbench.methods.registry import method
from segbench.methods.segmentation.cosegmentation import Example, Superpixels, as_prediction
from segbench.ranges import check_real, check_whole
from segbench.tasks.base import Extras

_SIDE = 200
#: Keeps every superpixel connected to some source.
_LEAST_CONDUCTANCE = 1e-6


@method(
    "segmentation",
    kind="reimplementation",
    citation="Kim, Xing, Fei-Fei and Kanade, Distributed cosegmentation via submodular optimization on "
    "anisotropic diffusion, ICCV, 2011",
    departures=[
        "Written without the authors' code; the constants are ours.",
        "Superpixels are SLIC's and not TurboPixels, and are described by their mean Lab colour alone.",
        "Every superpixel may be a source, and the best pair is found exactly, not by belief propagation.",
        "The method is unsupervised: the template's mask only says which segments are the object.",
    ],
)
def socoseg(
    template: np.ndarray,
    mask: np.ndarray,
    *,
    sources: int = 64,
    superpixels: int = 400,
    compactness: float = 20.0,
    lightness: float = 1.0,
    contrast: float = 8.0,
    leak: float = 0.05,
    coupling: float = 64.0,
) -> Callable[[np.ndarray], tuple[np.ndarray, Extras]]:
    """Co-segmentation by submodular optimisation on anisotropic diffusion (CoSand).

    Parameters
    ----------
    sources : the number of heat sources, and so of segments, in each picture.
    superpixels, compactness : about how many SLIC superpixels a picture has, and how square they are.
    lightness : the weight of L against a and b in distances between colours.
    contrast : neighbours conduct exp(-contrast * d^2 / mean d^2), d being that distance.
    leak : each superpixel's conductance to the ground.
    coupling : a pair of sources, one in each picture, is weighted by exp(-coupling * d^2 / mean d^2).
    """
    check_whole("sources", sources, 2, 200)
    check_whole("superpixels", superpixels, 10, 3000)
    check_real("compactness", compactness, 0.1, 1000)
    check_real("lightness", lightness, 0, 100)
    check_real("contrast", contrast, 0, 1000)
    check_real("leak", leak, 1e-6, 1000)
    check_real("coupling", coupling, 0, 1000)
    example = Example.of(template, mask, _SIDE, superpixels, compactness)
    first = Medium.of(example.superpixels, lightness, contrast, leak)

    def segment(image: np.ndarray) -> tuple[np.ndarray, Extras]:
        picture = Superpixels.of(image, _SIDE, superpixels, compactness)
        second = Medium.of(picture, lightness, contrast, leak)
        distances = cdist(first.colours, second.colours, "sqeuclidean")
        similarity = np.exp(-coupling * distances / (distances.mean() + 1e-9))
        pairs = place_sources(first.green, second.green, similarity, sources)
        wanted = example.object_classes(random_walker(first.laplacian, pairs[:, 0]), len(pairs))
        return as_prediction(
            np.isin(random_walker(second.laplacian, pairs[:, 1]), wanted), picture, image.shape
        )

    return segment


@dataclass(frozen=True)
class Medium:
    """A picture as a conductor of heat. ``green`` is G = (Laplacian + leak * I)^-1."""

    colours: np.ndarray
    laplacian: np.ndarray
    green: np.ndarray

    @classmethod
    def of(cls, picture: Superpixels, lightness: float, contrast: float, leak: float) -> "Medium":
        lab = cv2.cvtColor(picture.image, cv2.COLOR_RGB2Lab)
        colours = picture.sums(lab) / picture.areas[:, None] * (lightness, 1, 1)
        labels, identity = picture.labels, np.eye(picture.count)
        adjacent = np.zeros(identity.shape, bool)
        adjacent[labels[:-1], labels[1:]] = adjacent[labels[:, :-1], labels[:, 1:]] = True
        rows, columns = np.nonzero((adjacent | adjacent.T) & (identity == 0))
        distances = np.square(colours[rows] - colours[columns]).sum(axis=1)
        typical = distances.sum() / max(len(distances), 1) + 1e-9
        conductance = np.zeros(identity.shape)
        conductance[rows, columns] = np.exp(-contrast * distances / typical) + _LEAST_CONDUCTANCE
        laplacian = np.diag(conductance.sum(axis=1)) - conductance
        return cls(colours, laplacian, np.linalg.inv(laplacian + leak * identity))


class Diffusion:
    """The steady temperatures of a medium as sources, held at 1, are added one by one."""

    def __init__(self, green: np.ndarray) -> None:
        self._green = green.copy()
        self.temperatures = np.zeros(len(green))
        self.free = np.ones(len(green), bool)

    def gains(self) -> np.ndarray:
        """What a source at each node c would add to the summed temperature: (1 - u_c) (G 1)_c / G_cc."""
        own = np.where(self.free, self._green.diagonal(), np.inf)
        return (1 - self.temperatures) * self._green.sum(axis=1) / own

    def add(self, source: int) -> None:
        """Hold a node at 1, which is a rank-one update of G."""
        response = self._green[source] / self._green[source, source]
        self.temperatures += (1 - self.temperatures[source]) * response
        self._green -= np.outer(response, self._green[source])
        self.free[source] = False


def place_sources(first: np.ndarray, second: np.ndarray, similarity: np.ndarray, count: int) -> np.ndarray:
    """Pairs of nodes, one in each medium, that in turn maximise gain times gain times similarity."""
    media = Diffusion(first), Diffusion(second)
    pairs = []
    for _ in range(min(count, *similarity.shape)):
        merit = np.outer(media[0].gains(), media[1].gains()) * similarity
        merit[~media[0].free] = merit[:, ~media[1].free] = -np.inf
        pairs.append(divmod(int(merit.argmax()), merit.shape[1]))
        for medium, source in zip(media, pairs[-1], strict=True):
            medium.add(source)
    return np.array(pairs)


def random_walker(laplacian: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """For each node, the index of the source that a random walk from it most likely reaches first."""
    system, held = laplacian.copy(), np.eye(len(laplacian))[sources]
    system[sources] = held
    return np.linalg.solve(system, held.T).argmax(axis=1)
