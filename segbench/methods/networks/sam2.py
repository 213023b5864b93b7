"""SAM 2 (Ravi et al., ICLR 2025) from one example, which it takes for the frame before each picture."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import cv2
import numpy as np

from segbench.errors import ParameterError
from segbench.methods.networks.loading import as_batch, load
from segbench.ranges import check_whole

MODEL = "facebook/sam2.1-hiera-tiny"


def check_size(size: int) -> None:
    check_whole("size", size, 128, 2048)
    if size % 32:
        raise ParameterError("size", f"must be a multiple of 32, not {size}.")


def tracker(
    template: np.ndarray, mask: np.ndarray, *, size: int, present: bool = True, model: str = MODEL
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from a picture to the logit, at each of its pixels, of the template's object.

    Pictures are resized to a square of ``size``. If ``present``, the object is never declared absent.
    """
    import torch
    from transformers import Sam2VideoInferenceSession

    check_size(size)
    network = load("Sam2VideoModel", model, _set_size, size)
    places = ("inference_device", "inference_state_device", "video_storage_device")
    session = Sam2VideoInferenceSession(dtype=torch.float32, **dict.fromkeys(places, network.device))
    cover = cv2.resize(mask.astype(np.float32), (size, size), interpolation=cv2.INTER_AREA)
    prompt = torch.from_numpy(cover >= max(cover.max() / 2, 1e-6))[None, None]
    session.add_mask_inputs(session.obj_id_to_idx(1), 0, prompt)
    session.obj_with_new_inputs = [1]
    network(session, frame_idx=0, frame=as_batch(template, size, size))

    def logits(image: np.ndarray) -> np.ndarray:
        session.cache.clear_all()  # or this picture is answered from the last one's features
        occlusion = network.mask_decoder.pred_obj_score_head
        with occlusion.register_forward_hook(_never_absent) if present else nullcontext():
            found = network(session, frame_idx=1, frame=as_batch(image, size, size), run_mem_encoder=False)
        return cv2.resize(found.pred_masks[0, 0].cpu().numpy(), image.shape[1::-1])

    return logits


def _never_absent(head: Any, inputs: Any, logits: Any) -> Any:
    return logits.clamp(min=1)


def _set_size(config: Any, size: int) -> None:
    config.image_size = config.prompt_encoder_config.image_size = size
    config.vision_config.backbone_feature_sizes = [[size // stride] * 2 for stride in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [size // 16] * 2
