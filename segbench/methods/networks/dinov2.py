"""DINOv2's patch features (Oquab et al., TMLR 2024)."""

import numpy as np

from segbench.methods.networks.loading import as_batch, load
from segbench.ranges import check_whole

MODEL = "facebook/dinov2-small"
CITATION = "Oquab et al., DINOv2: learning robust visual features without supervision, TMLR, 2024"
MOST_PATCHES = 20_000


def patch_features(
    picture: np.ndarray, *, patches: int, blocks: int | None = None, model: str = MODEL
) -> np.ndarray:
    """A unit vector for each of about ``patches`` patches of an RGB or grey picture in 0..1.

    Returns (rows, columns, channels) float32, after the first ``blocks`` blocks (by default all) and the
    final normalisation. The grid covers the whole picture evenly: the centre of column ``j`` is at
    ``x = (j + 0.5) * width / columns - 0.5``.
    """
    import torch

    check_whole("patches", patches, 1, MOST_PATCHES)
    network = load("Dinov2Model", model)
    if blocks is not None:
        check_whole("blocks", blocks, 1, len(network.encoder.layer))
    sides, side = np.array(picture.shape[:2]), network.config.patch_size
    rows, columns = map(int, np.rint(sides * np.sqrt(patches / sides.prod())).clip(1, patches))
    with torch.inference_mode():
        tokens = network.embeddings(as_batch(picture, rows * side, columns * side))
        for block in network.encoder.layer[:blocks]:
            tokens = block(tokens)
        vectors = torch.nn.functional.normalize(network.layernorm(tokens[0, 1:]))
        return vectors.cpu().numpy().reshape(rows, columns, -1)
