"""DINOv2's patch features (Oquab et al., TMLR 2024)."""

from functools import lru_cache
from typing import Any

import numpy as np

from segbench.methods.networks.loading import as_batch, load
from segbench.ranges import check_whole

MODEL = "facebook/dinov2-small"
CITATION = "Oquab et al., DINOv2: learning robust visual features without supervision, TMLR, 2024"
MOST_PATCHES = 20_000
PATCH = 14  #: a patch's side in pixels, in all published models


def patch_features(
    picture: np.ndarray, *, patches: int, blocks: int | None = None, joined: int = 1, model: str = MODEL
) -> np.ndarray:
    """A unit vector for each of about ``patches`` patches of an RGB or grey picture in 0..1.

    Returns (rows, columns, channels) float32, after the first ``blocks`` blocks (by default all) and the
    final normalisation. The outputs of the last ``joined`` of them, or of as many as ran, stand side by side.
    The grid covers the whole picture evenly: the centre of column ``j`` is at
    ``x = (j + 0.5) * width / columns - 0.5``.
    """
    return _forward(_network(model), picture, patches, blocks, joined)[0]


def placeless_features(
    picture: np.ndarray, *, patches: int, joined: int, model: str
) -> tuple[np.ndarray, np.ndarray]:
    """`patch_features` without what they say of a patch's place, and the class token's attention to each.

    The attention is that of the last block, and is high on whatever the picture is a picture of.
    """
    network = _network(model)
    features, attention = _forward(network, picture, patches, None, joined)
    axes = _axes_of_place(network, joined)
    features -= features @ axes.T @ axes
    return features / np.linalg.norm(features, axis=2, keepdims=True), attention


def patch_grid(shape: tuple[int, ...], patches: int) -> tuple[int, int]:
    """The rows and columns of about ``patches`` nearly square patches over a picture of ``shape``."""
    check_whole("patches", patches, 1, MOST_PATCHES)
    sides = np.array(shape[:2])
    rows, columns = np.rint(sides * np.sqrt(patches / sides.prod())).clip(1, patches)
    return int(rows), int(columns)


def _network(model: str) -> Any:
    network = load("Dinov2Model", model)
    has_registers = getattr(network.config, "num_register_tokens", 0)  # which Dinov2Model would leave out
    return load("Dinov2WithRegistersModel", model) if has_registers else network


@lru_cache(maxsize=2)
def _axes_of_place(network: Any, joined: int) -> np.ndarray:
    """The directions in which features vary most over a picture of noise, where only their place differs."""
    noise = np.random.default_rng(0).random((16 * PATCH, 16 * PATCH, 3), np.float32)
    features = _forward(network, noise, 256, None, joined)[0].reshape(256, -1)
    return np.linalg.svd(features - features.mean(axis=0), full_matrices=False)[2][: features.shape[1] // 32]


def _forward(
    network: Any, picture: np.ndarray, patches: int, blocks: int | None, joined: int
) -> tuple[np.ndarray, np.ndarray]:
    import torch

    rows, columns = patch_grid(picture.shape, patches)
    if blocks is not None:
        check_whole("blocks", blocks, 1, len(network.encoder.layer))
    check_whole("joined", joined, 1)
    side, count = network.config.patch_size, rows * columns
    with torch.inference_mode():
        states = [network.embeddings(as_batch(picture, rows * side, columns * side))]
        for block in network.encoder.layer[:blocks]:
            states = [*states[-joined:], block(states[-1])]
        outputs = [torch.nn.functional.normalize(network.layernorm(each[0, -count:])) for each in states[1:]]
        features = torch.cat(outputs, dim=1) / len(outputs) ** 0.5
        attention = _class_attention(block, states[-2][0], network.config.num_attention_heads, count)
        return features.cpu().numpy().reshape(rows, columns, -1), attention.cpu().numpy().reshape(
            rows, columns
        )


def _class_attention(block: Any, tokens: Any, heads: int, count: int) -> Any:
    """The share of the class token's attention that each of the last ``count`` tokens gets in a block."""
    import torch

    # By their order, since the projections' names differ between versions of transformers.
    query, key, *_ = (part for part in block.attention.modules() if isinstance(part, torch.nn.Linear))
    tokens = block.norm1(tokens)
    products = (key(tokens[-count:]) * query(tokens[0])).view(count, heads, -1)
    return (products.sum(dim=2) / products.shape[2] ** 0.5).softmax(dim=0).mean(dim=1)
