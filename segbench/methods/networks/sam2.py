"""SAM 2 (Ravi et al., ICLR 2025): masks from an example, taken for the frame before, or from prompts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from segbench.errors import ParameterError
from segbench.methods.networks.loading import as_batch, load
from segbench.ranges import check_whole

MODEL = "facebook/sam2.1-hiera-tiny"
#: The prompt encoder's labels for a point of the object, and for the two corners of its box.
_INSIDE, _CORNERS = 1, [2, 3]


def check_size(size: int, name: str = "size") -> None:
    check_whole(name, size, 128, 2048)
    if size % 32:
        raise ParameterError(name, f"must be a multiple of 32, not {size}.")


@dataclass(frozen=True)
class Masks:
    """What the decoder makes of a picture.

    Attributes
    ----------
    logits : (masks, height, width), positive within each of its readings of the object.
    qualities : the Jaccard index that it expects of each.
    presence : the logit that the object is in the picture at all.
    """

    logits: np.ndarray
    qualities: np.ndarray
    presence: float

    @property
    def best(self) -> np.ndarray:
        return self.logits[self.qualities.argmax()]

    @property
    def quality(self) -> float:
        return float(self.qualities.max())


class Encoded:
    """A picture, resized to a square of ``size``, with its features. These are most of SAM's work."""

    def __init__(self, picture: np.ndarray, size: int, model: str = MODEL) -> None:
        check_size(size)
        self._network = load("Sam2VideoModel", model, _set_size, size)
        self._size, self._sides, self._pixels = size, picture.shape[1::-1], as_batch(picture, size, size)
        self._features = self._network.get_image_features(self._pixels, return_dict=True)

    def tracker(self, mask: np.ndarray) -> Callable[["Encoded"], Masks]:
        """A function that finds this picture's object in another, encoded with the same size and model."""
        import torch
        from transformers import Sam2VideoInferenceSession

        places = ("inference_device", "inference_state_device", "video_storage_device")
        session = Sam2VideoInferenceSession(
            dtype=torch.float32, **dict.fromkeys(places, self._network.device)
        )
        cover = cv2.resize(mask.astype(np.float32), (self._size, self._size), interpolation=cv2.INTER_AREA)
        prompt = torch.from_numpy(cover >= max(cover.max() / 2, 1e-6))[None, None]
        session.add_mask_inputs(session.obj_id_to_idx(1), 0, prompt)
        session.obj_with_new_inputs = [1]
        self._play(session, 0)
        return lambda picture: picture._play(session, 1)

    def prompted(self, box: np.ndarray, points: np.ndarray, logits: np.ndarray | None = None) -> Masks:
        """The one mask that fits a box's two corners, (N, 2) points of the object, and a rough mask."""
        network, features = self._network, self._features.fpn_hidden_states
        tensor = self._pixels.new_tensor
        if logits is not None:
            cells = network.prompt_encoder.mask_input_size
            logits = tensor(cv2.resize(logits, cells, interpolation=cv2.INTER_AREA))[None, None]
        sparse, dense = network.prompt_encoder(
            input_points=tensor(np.vstack([box, points]) * self._size / self._sides)[None, None],
            input_labels=tensor([[_CORNERS + [_INSIDE] * len(points)]]).int(),
            input_boxes=None,
            input_masks=logits,
        )
        *fine, coarse = (
            level.permute(1, 2, 0).unflatten(2, sides)
            for level, sides in zip(features, network.backbone_feature_sizes, strict=True)
        )
        decoded = network.mask_decoder(
            image_embeddings=coarse + network.no_memory_embedding.view(1, -1, 1, 1),
            image_positional_embeddings=network.get_image_wide_positional_embeddings(),
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense,
            multimask_output=False,
            high_resolution_features=fine,
        )
        return self._masks(decoded)

    def _play(self, session: Any, frame: int) -> Masks:
        """Show the picture to a session as this frame. Only frame 0 is remembered."""
        features, decoded = self._features, []
        session.cache.clear_all()
        session.cache.cache_vision_features(
            frame,
            {"vision_feats": features.fpn_hidden_states, "vision_pos_embeds": features.fpn_position_encoding},
        )
        # The network itself returns one mask, without its quality, and blanks it if it doubts its presence.
        with self._network.mask_decoder.register_forward_hook(lambda *call: decoded.append(call[-1])):
            self._network(session, frame_idx=frame, frame=self._pixels, run_mem_encoder=frame == 0)
        return self._masks(decoded[0])

    def _masks(self, decoded: tuple[Any, ...]) -> Masks:
        logits, qualities, _, presence = (part[0, 0].cpu().numpy() for part in decoded)
        return Masks(np.stack([cv2.resize(one, self._sides) for one in logits]), qualities, presence.item())


def _set_size(config: Any, size: int) -> None:
    config.image_size = config.prompt_encoder_config.image_size = size
    config.vision_config.backbone_feature_sizes = [[size // stride] * 2 for stride in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [size // 16] * 2
