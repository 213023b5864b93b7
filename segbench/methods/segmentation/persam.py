"""``persam``: SAM, prompted where the picture's features are most and least like the template's object."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from segbench.methods.networks.loading import PRETRAINED, as_batch, load
from segbench.methods.registry import method
from segbench.ranges import check_whole
from segbench.tasks.base import Extras, Predictor


@dataclass(frozen=True)
class _Encoded:
    """SAM's (1, channels, n, n) embedding of a picture, which fills ``extent`` of a square of ``side``."""

    embedding: Any
    extent: tuple[int, int]
    side: int

    def from_grid(self, values: Any) -> np.ndarray:
        """A map over the whole square, at the square's scale and without its padding."""
        height, width = self.extent
        return cv2.resize(values.cpu().numpy(), (self.side, self.side))[:height, :width]

    def to_grid(self, values: np.ndarray) -> Any:
        """A map of the picture, averaged over each cell of the embedding. The padding counts as 0."""
        square, (height, width) = np.zeros((self.side, self.side), np.float32), self.extent
        square[:height, :width] = cv2.resize(values, (width, height), interpolation=cv2.INTER_AREA)
        cells = cv2.resize(square, tuple(self.embedding.shape[2:]), interpolation=cv2.INTER_AREA)
        return self.embedding.new_tensor(cells)


@method(
    "segmentation",
    kind="reimplementation",
    citation="Zhang et al., Personalize Segment Anything Model with One Shot, ICLR 2024",
    departures=[
        "The training-free form, on SAM's ViT-B unless model= names the paper's ViT-H",
        "Three positive points, a quarter of the object's size apart, unless points=1",
        "The object's embedding weighs each cell by the share that the mask covers",
        "The attention guide stays aligned with the picture; the authors' code stretches it over the padding",
    ],
    **PRETRAINED,
)
def persam(
    template: np.ndarray, mask: np.ndarray, *, model: str = "facebook/sam-vit-base", points: int = 3
) -> Predictor:
    """PerSAM: SAM, prompted at the points most and least like the template's object.

    Parameters
    ----------
    model : a name on Hugging Face, or a folder.
    points : how many positive points. The paper's one often gets only a part of the object.
    """
    import torch

    check_whole("points", points, 1, 64)
    network = load("SamModel", model)
    example = _encode(network, template)
    cover = example.to_grid(mask.astype(np.float32))
    target = (example.embedding[0] * cover).sum((1, 2)) / cover.sum().clamp(min=1e-9)
    apart = int(float(cover.mean()) ** 0.5 * example.side / 4)

    def predict(image: np.ndarray) -> tuple[np.ndarray, Extras]:
        scene = _encode(network, image)
        cosines = torch.cosine_similarity(scene.embedding[0], target[:, None, None], dim=0)
        likeness = scene.from_grid(cosines)
        prompts = _prompts(likeness, points, apart)
        guide = torch.sigmoid((cosines - likeness.mean()) / (likeness.std() + 1e-9))
        logits = scene.from_grid(_decode(network, scene, prompts, guide, target))
        x, y = (prompts[0] + 0.5) * image.shape[1::-1] / scene.extent[::-1] - 0.5
        return cv2.resize(logits, image.shape[1::-1]) > 0, {"prompt_x": float(x), "prompt_y": float(y)}

    return predict


def _prompts(likeness: np.ndarray, count: int, apart: int) -> np.ndarray:
    """The x and y of ``count`` highest places, ``apart`` pixels from each other, and last of the lowest."""
    lowest, _, farthest, _ = cv2.minMaxLoc(likeness)
    remaining, peaks = likeness.copy(), []
    for _ in range(count):
        peaks.append(cv2.minMaxLoc(remaining)[3])
        cv2.circle(remaining, peaks[-1], apart, lowest, -1)
    return np.array([*peaks, farthest])


def _encode(network: Any, picture: np.ndarray) -> _Encoded:
    from torch.nn.functional import pad

    side = network.config.vision_config.image_size
    height, width = (max(1, round(length * side / max(picture.shape[:2]))) for length in picture.shape[:2])
    square = pad(as_batch(picture, height, width), (0, side - width, 0, side - height))
    return _Encoded(network.get_image_embeddings(square), (height, width), side)


def _decode(network: Any, scene: _Encoded, points: np.ndarray, guide: Any, target: Any) -> Any:
    """The mask's logits: a pass guided by the target, then two that refine it, the last within its box."""
    tensor = scene.embedding.new_tensor

    def best(**prompts: Any) -> Any:
        found = network(
            image_embeddings=scene.embedding,
            input_points=tensor(points)[None, None],
            input_labels=tensor([[[1] * (len(points) - 1) + [0]]]).long(),
            **prompts,
        )
        return found.pred_masks[0, 0, found.iou_scores.argmax()]

    logits = best(
        attention_similarity=guide.view(1, 1, 1, -1), target_embedding=target, multimask_output=False
    )
    logits = best(input_masks=logits[None, None])
    y, x = np.nonzero(scene.from_grid(logits) > 0)
    if not len(x):
        return logits
    return best(input_masks=logits[None, None], input_boxes=tensor([[[x.min(), y.min(), x.max(), y.max()]]]))
