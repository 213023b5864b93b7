"""Loading a network once for each worker, and handing it pictures."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from segbench.errors import ModelError
from segbench.methods.networks.weights import folder_of, stamp
from segbench.methods.running import device, untimed

#: What `segbench.method` is told of a method that calls `load`.
PRETRAINED: dict[str, Any] = {"requires": ["torch", "transformers"], "extra": "deep", "gpu": True}
#: The statistics of ImageNet's colours, by which all these networks' inputs are standardised.
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


def load(architecture: str, model: str, adapt: Callable[..., None] | None = None, *settings: Any) -> Any:
    """The transformers class ``architecture`` with the weights ``model``, on this worker's device.

    ``adapt(config, *settings)`` may change the configuration first.
    """
    return _load(architecture, model, stamp(model), adapt, *settings)


@lru_cache(maxsize=4)
def _load(architecture: str, model: str, _: object, adapt: Callable[..., None] | None, *settings: Any) -> Any:
    with untimed():
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        kind, folder = getattr(transformers, architecture), folder_of(str(model))
        try:
            config = kind.config_class.from_pretrained(folder)
            if adapt:
                adapt(config, *settings)
            network, report = kind.from_pretrained(
                folder, config=config, dtype="float32", output_loading_info=True
            )
        except MemoryError:
            raise
        except Exception as error:  # each format of weights has its own errors
            cause = str(error).strip().partition("\n")[0]
            raise ModelError(f"{model} cannot be loaded as a {architecture}: {cause}") from error
        if missing := report["missing_keys"]:  # transformers would fill them at random
            raise ModelError(f"{model} is no {architecture}: it lacks the weights {min(missing)}.")
        return network.eval().requires_grad_(False).to(device())


def as_batch(picture: np.ndarray, height: int, width: int) -> Any:
    """An RGB or grey picture in 0..1, resized and standardised: a (1, 3, height, width) tensor."""
    import torch

    resampling = cv2.INTER_AREA if height * width < picture.shape[0] * picture.shape[1] else cv2.INTER_CUBIC
    pixels = cv2.resize(picture.astype(np.float32, copy=False), (width, height), interpolation=resampling)
    return torch.from_numpy((np.atleast_3d(pixels) - MEAN) / DEVIATION).permute(2, 0, 1)[None].to(device())
