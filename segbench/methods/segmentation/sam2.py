"""``sam2``: the template is a video's first frame, and each picture its second."""

from contextlib import nullcontext
from typing import Any

import cv2
import numpy as np

from segbench.errors import ParameterError
from segbench.methods.networks.loading import PRETRAINED, as_batch, load
from segbench.methods.registry import method
from segbench.ranges import check_whole
from segbench.tasks.base import Predictor


@method(
    "segmentation",
    kind="library",
    citation="Ravi et al., SAM 2: Segment Anything in Images and Videos, ICLR 2025",
    departures=[
        "Each picture follows the template directly, with no memory of other frames",
        "The network may not declare the object absent, unless present=false",
    ],
    **PRETRAINED,
)
def sam2(
    template: np.ndarray,
    mask: np.ndarray,
    *,
    model: str = "facebook/sam2.1-hiera-tiny",
    size: int = 1024,
    present: bool = True,
) -> Predictor:
    """SAM 2.1, which tracks the template's mask into the picture as into a video's next frame.

    Parameters
    ----------
    model : a name on Hugging Face, or a folder.
    size : the side of the square that pictures are resized to, a multiple of 32. It was trained at 1024.
    present : take the object to be in the picture, whatever the network's occlusion score says.
    """
    import torch
    from transformers import Sam2VideoInferenceSession

    check_whole("size", size, 128, 2048)
    if size % 32:
        raise ParameterError("size", f"must be a multiple of 32, not {size}.")
    network = load("Sam2VideoModel", model, _set_size, size)
    places = dict.fromkeys(
        ("inference_device", "inference_state_device", "video_storage_device"), network.device
    )
    session = Sam2VideoInferenceSession(dtype=torch.float32, **places)
    cover = cv2.resize(mask.astype(np.float32), (size, size), interpolation=cv2.INTER_AREA)
    prompt = torch.from_numpy(cover >= max(cover.max() / 2, 1e-6))[None, None]
    session.add_mask_inputs(session.obj_id_to_idx(1), 0, prompt)
    session.obj_with_new_inputs = [1]
    network(session, frame_idx=0, frame=as_batch(template, size, size))

    def predict(image: np.ndarray) -> np.ndarray:
        session.cache.clear_all()  # or this picture is answered from the last one's features
        occlusion = network.mask_decoder.pred_obj_score_head
        with occlusion.register_forward_hook(_never_absent) if present else nullcontext():
            found = network(session, frame_idx=1, frame=as_batch(image, size, size), run_mem_encoder=False)
        return cv2.resize(found.pred_masks[0, 0].cpu().numpy(), image.shape[1::-1]) > 0

    return predict


def _never_absent(head: Any, inputs: Any, logits: Any) -> Any:
    return logits.clamp(min=1)


def _set_size(config: Any, size: int) -> None:
    config.image_size = config.prompt_encoder_config.image_size = size
    config.vision_config.backbone_feature_sizes = [[size // stride] * 2 for stride in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [size // 16] * 2
