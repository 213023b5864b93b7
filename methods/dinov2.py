"""A learned baseline. After pip install '.[deep]', try: segbench run leaves -m methods/dinov2.py"""

from functools import cache

import cv2
import numpy as np

import segbench

PATCH = 14
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


@cache
def network(blocks):
    """The first blocks of DINOv2, downloaded once and loaded once in each process."""
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    model.encoder.layer = model.encoder.layer[:blocks]
    return model


def features(picture, patches, blocks):
    """(rows, columns, 384): a unit vector for each of about ``patches`` patches of the picture."""
    import torch

    sides = np.array(picture.shape[:2])
    rows, columns = np.rint(sides * np.sqrt(patches / sides.prod())).clip(1, patches).astype(int)
    resampling = cv2.INTER_AREA if rows * PATCH < sides[0] else cv2.INTER_CUBIC
    pixels = cv2.resize(picture, (columns * PATCH, rows * PATCH), interpolation=resampling)
    with torch.inference_mode():
        batch = torch.from_numpy((pixels - MEAN) / DEVIATION).permute(2, 0, 1)[None]
        tokens = network(blocks)(batch).last_hidden_state[0, 1:]
        return torch.nn.functional.normalize(tokens).numpy().reshape(rows, columns, -1)


@segbench.method(
    "segmentation",
    kind="library",
    citation="Oquab et al., DINOv2: learning robust visual features without supervision, TMLR, 2024",
    requires=["torch", "transformers"],
    extra="deep",
)
def dinov2(template, mask, *, patches=1050, blocks=9, ridge=0.1, threshold=0.5):
    """A linear model of the template's mask on pretrained DINOv2 features.

    patches : about how many patches a picture is resized to.
    blocks : how many of the network's 12 blocks to run.
    ridge : the penalty on the linear model's weights.
    threshold : the share of a patch that the model must give to the object.
    """
    if patches < 1 or not 1 <= blocks <= 12 or ridge <= 0:
        raise segbench.InputError("dinov2: patches and ridge must be positive, and blocks from 1 to 12.")
    grid = features(template, patches, blocks)
    cover = cv2.resize(mask.astype(np.float32), grid.shape[1::-1], interpolation=cv2.INTER_AREA).ravel()
    rows = grid.reshape(len(cover), -1)
    weights = np.linalg.solve(rows.T @ rows + ridge * np.eye(rows.shape[1]), rows.T @ cover)

    def predict(image):
        share = np.float32(features(image, patches, blocks) @ weights)
        share = cv2.resize(share, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        # A small or changed object may never reach the threshold, so it yields to the peak.
        excess = (share - min(threshold, 0.6 * share.max())).clip(0)
        _, pieces = cv2.connectedComponents(np.uint8(excess > 0))
        mass = np.bincount(pieces.ravel(), excess.ravel())
        return (mass > mass.max() / 2)[pieces]

    return predict
