"""The deformation models as distances from a query image to a reference image of the same size."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from segbench.errors import InputError, unknown
from segbench.methods.models.edge_cover import edge_cover_distances
from segbench.methods.models.icm import icm
from segbench.methods.models.idm_lanes import block_distances
from segbench.methods.models.lanes import lanes_of
from segbench.methods.models.local_costs import LocalCosts
from segbench.methods.models.pseudo2d import pseudo2d_distances
from segbench.methods.models.springs import Springs
from segbench.methods.recognition.features import CHANNELS, Features, feature_maps
from segbench.methods.recognition.inputs import batches
from segbench.ranges import check_whole

MAX_WARP = 32
MAX_DDM_WARP = 10
MAX_CONTEXT = 4
MAX_PAD = 16
#: The most pixels x shifts for a `LocalCostModel`.
MAX_VOLUME = 2**27
# How many pixels of images are worked on at once, and how many local costs. Both stay in the cache.
_BATCH_PIXELS = 2**17
_BATCH_COSTS = 2**20
_LANES = lanes_of(np.float32)


class Distance(ABC):
    """A dissimilarity of images. It need not be symmetric."""

    @abstractmethod
    def measure(self, queries: np.ndarray, images: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """The distances from each ``queries[i]`` to the images ``images[candidates[i]]``, float64."""

    def measure_all(self, queries: np.ndarray, images: np.ndarray) -> np.ndarray:
        """The distance from every query to every image."""
        everyone = np.broadcast_to(np.arange(len(images)), (len(queries), len(images)))
        return self.measure(queries, images, everyone)


class PairedDistance(Distance):
    """A distance that is computed for a batch of pairs at a time."""

    def measure(self, queries: np.ndarray, images: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        firsts, seconds = np.repeat(np.arange(len(queries)), candidates.shape[1]), candidates.ravel()
        distances = np.empty(candidates.size)
        for batch in batches(candidates.size, self.weight(*images.shape[1:]), _BATCH_COSTS):
            distances[batch] = self.paired(queries[firsts[batch]], images[seconds[batch]])
        return distances.reshape(candidates.shape)

    def weight(self, height: int, width: int) -> int:
        """About how many numbers one pair takes."""
        return 8 * height * width

    @abstractmethod
    def paired(self, queries: np.ndarray, references: np.ndarray) -> np.ndarray:
        """The distance from each query to the reference beside it."""


class Euclidean(PairedDistance):
    """The square root of the summed squared differences."""

    def paired(self, queries: np.ndarray, references: np.ndarray) -> np.ndarray:
        difference = np.subtract(queries, references, dtype=np.float64)
        return np.sqrt(np.einsum("nyx,nyx->n", difference, difference))


@dataclass(frozen=True)
class Window:
    """How far a pixel may move, the radius of the patch that is compared, and what is compared."""

    warp: int
    context: int
    features: Features

    def __post_init__(self) -> None:
        check_whole("warp", self.warp, 0, MAX_WARP)
        check_whole("context", self.context, 0, MAX_CONTEXT)
        if self.features not in CHANNELS:
            raise unknown("features", self.features, CHANNELS)


@dataclass(frozen=True)
class IDM(Window, Distance):
    """The image distortion model: the sum over the query's pixels of the cheapest match in the window.

    Its maps are transposed, which leaves the distance as it is. The kernel then sweeps a character by
    columns, and its middle columns tell it from another sooner than any of its rows.
    """

    def query_maps(self, queries: np.ndarray) -> np.ndarray:
        """The queries as `block_distances` takes them."""
        maps = feature_maps(queries.T, self.features, self.warp + self.context)
        return np.ascontiguousarray(np.moveaxis(maps, -1, 0))

    def blocks(self, images: np.ndarray, chosen: np.ndarray, lanes: int = _LANES) -> np.ndarray:
        """The images ``chosen[..., n]`` as `block_distances` takes them. The last one fills its block."""
        count = chosen.shape[-1]
        filled = chosen[..., np.minimum(np.arange(count + -count % lanes), count - 1)]
        stacks = images[filled.reshape(*chosen.shape[:-1], -1, lanes)]
        return feature_maps(stacks.swapaxes(-1, -3), self.features, self.warp + self.context)

    def measure(self, queries: np.ndarray, images: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        distances = np.empty(candidates.shape)
        pixels = math.prod(side + 2 * self.warp for side in images.shape[1:])
        for part in batches(candidates.shape[1], pixels // _LANES, _BATCH_PIXELS):
            count = part.stop - part.start
            for batch in batches(len(queries), pixels * max(count, _LANES), 4 * _BATCH_PIXELS):
                distances[batch, part] = self._to(
                    self.query_maps(queries[batch]), images, candidates[batch, part]
                )
        return distances

    def measure_all(self, queries: np.ndarray, images: np.ndarray) -> np.ndarray:
        maps, everyone = self.query_maps(queries), np.arange(len(images))
        blocks = batches(-(-len(images) // _LANES), _LANES * images[0].size, _BATCH_PIXELS)
        return np.hstack(
            [self._to(maps, images, everyone[b.start * _LANES : b.stop * _LANES]) for b in blocks]
        )

    def _to(self, maps: np.ndarray, images: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        blocks, limits = self.blocks(images, chosen), np.full(len(maps), np.inf)
        return block_distances(maps, blocks, limits, self.warp, self.context)[:, : chosen.shape[-1]]


@dataclass(frozen=True)
class LocalCostModel(Window, PairedDistance):
    """A model that sees the images through `LocalCosts`, with ``pad`` rings of background matched too."""

    pad: int

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("pad", self.pad, 0, MAX_PAD)

    def weight(self, height: int, width: int) -> int:
        return (height + 2 * self.pad) * (width + 2 * self.pad) * (2 * self.warp + 1) ** 2

    def local_costs(self, queries: np.ndarray, references: np.ndarray, stray: int = 0) -> LocalCosts:
        if (volume := self.weight(*queries.shape[1:])) > MAX_VOLUME:
            raise InputError(f"pixels x shifts is {volume:,}, over the limit of {MAX_VOLUME:,}: lower warp.")
        margin = self.warp + stray + self.context
        first, second = (
            feature_maps(np.moveaxis(side, 0, -1), self.features, margin + self.pad)
            for side in (queries, references)
        )
        return LocalCosts(first, second, margin, self.warp, self.context)


@dataclass(frozen=True)
class Pseudo2D(LocalCostModel):
    """The pseudo-2D HMM if ``stray`` is 0, and its distortion model if it is 1."""

    stray: int

    def paired(self, queries: np.ndarray, references: np.ndarray) -> np.ndarray:
        return pseudo2d_distances(self.local_costs(queries, references, self.stray), self.stray)


class Hungarian(LocalCostModel):
    """The lightest edge cover between the pixels of the two images."""

    def paired(self, queries: np.ndarray, references: np.ndarray) -> np.ndarray:
        return edge_cover_distances(self.local_costs(queries, references))


@dataclass(frozen=True)
class DDM(LocalCostModel):
    """The final energy, Eq. 13, of a lattice of springs laid on the query."""

    springs: Springs
    optimiser: Literal["icm", "two-stage"]

    def __post_init__(self) -> None:
        check_whole("warp", self.warp, 0, MAX_DDM_WARP)
        super().__post_init__()
        if self.optimiser not in ("icm", "two-stage"):
            raise unknown("optimiser", self.optimiser, ["icm", "two-stage"])

    def paired(self, queries: np.ndarray, references: np.ndarray) -> np.ndarray:
        volumes = self.local_costs(queries, references).volume()
        if self.optimiser == "icm":
            return icm(volumes, self.springs)[0]
        return np.array([self._two_stage(volume) for volume in volumes])

    def _two_stage(self, volume: np.ndarray) -> float:
        """Alpha-expansion over every label, then location moves (section 4 of the paper)."""
        from segbench.methods.models.data_term import DataTerm
        from segbench.methods.models.location import location_moves
        from segbench.methods.models.mrf import LabelMRF, total_energy
        from segbench.methods.models.schedules import full_sweeps

        data = DataTerm.from_costs(volume)
        mrf = LabelMRF(data, self.springs)
        full_sweeps(mrf)
        return total_energy(data, self.springs, location_moves(data, self.springs, mrf.labels))
