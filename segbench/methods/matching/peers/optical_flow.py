"""``dis`` and ``tvl1``. A parameter left at None takes its tuned value for the kind of picture."""

import cv2
import numpy as np

from segbench.methods.matching.peers.adapter import run_peer
from segbench.methods.matching.pictures import resize, resize_flow
from segbench.methods.registry import method


@method(
    "matching",
    kind="library",
    citation="Kroeger, Timofte, Dai and Van Gool, Fast Optical Flow using Dense Inverse Search, ECCV 2016",
)
def dis(
    reference: np.ndarray,
    target: np.ndarray,
    *,
    patch: int | None = None,
    stride: int | None = None,
    smoothness: float | None = None,
    iterations: int | None = None,
    side: int | None = None,
    clip: float | None = None,
    centre: bool | None = None,
) -> np.ndarray:
    """OpenCV's dense inverse search.

    Parameters
    ----------
    patch, stride : the patches' side and spacing.
    smoothness, iterations : the weight alpha and the rounds of the variational refinement.
    side : smaller pictures are enlarged to this long side.
    clip : silhouettes become signed distances up to this, in 80ths of the long side; 0 keeps the masks.
    centre : align the centroids of silhouettes first.
    """
    settings = {"patch": patch, "stride": stride, "smoothness": smoothness, "iterations": iterations}
    return run_peer("dis", inverse_search, reference, target, side=side, clip=clip, centre=centre, **settings)


def inverse_search(
    reference: np.ndarray, target: np.ndarray, patch: int, stride: int, smoothness: float, iterations: int
) -> np.ndarray:
    """The flow between two grey pictures of one size."""
    solver = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    solver.setFinestScale(0)
    solver.setPatchSize(patch)
    solver.setPatchStride(min(stride, patch))
    solver.setVariationalRefinementAlpha(smoothness)
    solver.setVariationalRefinementIterations(iterations)
    shape = tuple(max(length, 4 * patch) for length in reference.shape)  # its pyramid needs this room
    first, second = (cv2.convertScaleAbs(resize(image, shape), alpha=255) for image in (reference, target))
    return resize_flow(solver.calc(first, second, None), reference.shape)


@method(
    "matching",
    kind="library",
    citation="Zach, Pock and Bischof, A Duality Based Approach for Realtime TV-L1 Optical Flow, DAGM 2007",
)
def tvl1(
    reference: np.ndarray,
    target: np.ndarray,
    *,
    attachment: float | None = None,
    tightness: float | None = None,
    warps: int | None = None,
    iterations: int | None = None,
    side: int | None = None,
    clip: float | None = None,
    centre: bool | None = None,
) -> np.ndarray:
    """scikit-image's TV-L1 optical flow.

    Parameters
    ----------
    attachment, tightness : the data term's weight, and the coupling of the two half-problems.
    warps, iterations : the warps at each level, and the iterations in each warp.
    side : smaller pictures are enlarged to this long side.
    clip : silhouettes become signed distances up to this, in 80ths of the long side; 0 keeps the masks.
    centre : align the centroids of silhouettes first.
    """
    settings = {"attachment": attachment, "tightness": tightness, "warps": warps, "iterations": iterations}
    return run_peer("tvl1", _tvl1, reference, target, side=side, clip=clip, centre=centre, **settings)


def _tvl1(
    reference: np.ndarray,
    target: np.ndarray,
    attachment: float,
    tightness: float,
    warps: int,
    iterations: int,
) -> np.ndarray:
    from skimage.registration import optical_flow_tvl1

    down, across = optical_flow_tvl1(
        reference, target, attachment=attachment, tightness=tightness, num_warp=warps, num_iter=iterations
    )
    return np.dstack([across, down])
