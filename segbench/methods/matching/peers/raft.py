"""``raft``: torchvision's network for optical flow."""

from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from segbench.errors import ModelError
from segbench.methods.matching.pictures import common_canvas, resize, resize_flow
from segbench.methods.networks.weights import stamp
from segbench.methods.registry import method
from segbench.methods.running import device, untimed
from segbench.ranges import check_whole

#: The network needs sides that are multiples of the first, and at least the second.
STRIDE, LEAST_SIDE = 8, 128


@method(
    "matching",
    kind="library",
    citation="Teed and Deng, RAFT: Recurrent All-Pairs Field Transforms for Optical Flow, ECCV 2020",
    departures=["Pictures are resized to multiples of 8 pixels, as in torchvision's example, and not padded"],
    requires=["torch", "torchvision"],
    extra="deep",
    gpu=True,
)
def raft(
    reference: np.ndarray,
    target: np.ndarray,
    *,
    weights: Literal["C_T_V2", "C_T_SKHT_V2", "C_T_SKHT_K_V2"] = "C_T_V2",
    model: str = "",
    iterations: int = 24,
    pixels: int = 600_000,
) -> np.ndarray:
    """torchvision's RAFT, a recurrent network for optical flow.

    Parameters
    ----------
    weights : torchvision's name for them. All but the default were trained on Sintel's and KITTI's pairs.
    model : a file with the state dict of ``raft_large``, in place of ``weights``.
    iterations : how often the flow is updated.
    pixels : larger pictures are shrunk to this many, since memory grows with its square.
    """
    import torch

    check_whole("iterations", iterations, 1, 1000)
    check_whole("pixels", pixels, LEAST_SIDE**2)
    network, canvas = _network(weights, model, stamp(model)), common_canvas(reference, target)
    sides = np.array(canvas.reference.shape[:2])
    scale = min(1.0, np.sqrt(pixels / sides.prod()))
    shape = tuple(max(LEAST_SIDE, STRIDE * round(scale * side / STRIDE)) for side in sides)
    pair = np.stack([np.atleast_3d(resize(picture, shape)) for picture in (canvas.reference, canvas.target)])
    batch = torch.from_numpy(2 * pair - 1).to(device()).permute(0, 3, 1, 2).expand(-1, 3, -1, -1).contiguous()
    with torch.inference_mode():
        flow = network(batch[:1], batch[1:], num_flow_updates=iterations)[-1]
    return canvas.restore(resize_flow(flow[0].permute(1, 2, 0).cpu().numpy(), canvas.reference.shape))


@lru_cache(maxsize=2)
def _network(weights: str, model: str, _: object) -> Any:
    with untimed():
        import torch
        from torchvision.models.optical_flow import Raft_Large_Weights, raft_large

        network, published = raft_large(), Raft_Large_Weights[weights]
        try:
            if model:
                network.load_state_dict(torch.load(Path(model).expanduser(), "cpu", weights_only=True))
            else:
                network.load_state_dict(published.get_state_dict(progress=False, check_hash=True))
        except Exception as error:  # the network's, the disk's, or the unpickler's
            cause = type(error).__name__
            raise ModelError(
                f"{model} is no file with the state dict of torchvision's raft_large ({cause})."
                if model
                else f"cannot download {published.url} ({cause}). Give a copy of it as model=FILE."
            ) from error
        return network.eval().to(device())
