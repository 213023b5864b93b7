"""``cnn``: a small convolutional network, trained on the spot."""

import math
from typing import Any

import cv2
import numpy as np

from segbench.methods.recognition.inputs import as_queries, batches, training_set
from segbench.methods.registry import method
from segbench.methods.running import device
from segbench.ranges import check_real, check_whole
from segbench.tasks.base import Predictor

BATCH, LEAST_STEPS = 64, 100
#: Each side of an image is brought into this range.
SIDES = (16, 32)
#: The largest turn in radians, change of scale, shear, and shift as a share of the side, at ``augment=1``.
TURN, SCALE, SHEAR, SHIFT = 0.2, 0.12, 0.15, 0.07


@method(
    "recognition",
    kind="reimplementation",
    citation="LeCun et al., Gradient-Based Learning Applied to Document Recognition, Proc. IEEE, 1998",
    departures=[
        "Today's usual form: 3 x 3 kernels, batch normalisation, ReLU, AdamW and a one-cycle schedule"
    ],
    requires=["torch"],
    extra="deep",
    gpu=True,
)
def cnn(
    train_images: np.ndarray,
    train_labels: np.ndarray,
    *,
    epochs: int = 30,
    steps: int = 4000,
    width: int = 16,
    rate: float = 0.005,
    augment: float = 1.0,
) -> Predictor:
    """A small convolutional network, trained on randomly turned, scaled, sheared and shifted images.

    Parameters
    ----------
    epochs : passes over the training set; more if that makes under 100 batches of 64 images.
    steps : the most batches to train on, which bounds the time on a large set.
    width : the channels of the first layer. Later ones have two and four times as many.
    rate : the peak learning rate.
    augment : the strength of the distortions; 0 for none.
    """
    import torch

    check_whole("epochs", epochs, 1)
    check_whole("steps", steps, 10)
    check_whole("width", width, 1, 512)
    check_real("rate", rate, 1e-9, 1)
    check_real("augment", augment, 0, 4)
    images, labels = training_set(train_images, train_labels)
    classes, codes = np.unique(labels, return_inverse=True)
    height, breadth = map(int, np.clip(images.shape[1:], *SIDES))
    mean, deviation, top = float(images.mean()), float(images.std()) or 1.0, float(images.max())

    def as_tensor(stack: np.ndarray) -> Any:
        resampling = cv2.INTER_AREA if max(stack.shape[1:]) > SIDES[1] else cv2.INTER_LINEAR
        resized = np.stack(
            [cv2.resize(image, (breadth, height), interpolation=resampling) for image in stack]
        )
        return torch.from_numpy((resized[:, None] - mean) / deviation).to(device())

    # From NumPy's seed: a worker seeds PyTorch only once that has been imported.
    torch.manual_seed(np.random.randint(2**31))  # noqa: NPY002
    network = _network(width, height, breadth, len(classes)).to(device(), memory_format=torch.channels_last)
    count = min(steps, max(LEAST_STEPS, math.ceil(epochs * len(images) / BATCH)))
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        _train(network, as_tensor(images), torch.from_numpy(codes).to(device()), count, rate, augment)

    def predict(test_images: Any) -> np.ndarray:
        queries = as_queries(test_images, images.shape[1:], top)
        found = np.zeros(len(queries), int)
        with torch.inference_mode():
            for part in batches(len(queries), 1, 4 * BATCH):
                found[part] = network(as_tensor(queries[part])).argmax(1).cpu().numpy()
        return classes[found]

    return predict


def _network(width: int, height: int, breadth: int, classes: int) -> Any:
    from torch import nn

    def layer(before: int, after: int, *pooling: Any) -> Any:
        convolution = nn.Conv2d(before, after, 3, padding=1, bias=False)
        return nn.Sequential(convolution, *pooling, nn.BatchNorm2d(after), nn.ReLU())

    return nn.Sequential(
        layer(1, width, nn.MaxPool2d(2)),
        layer(width, 2 * width),
        layer(2 * width, 2 * width, nn.MaxPool2d(2)),
        layer(2 * width, 4 * width),
        layer(4 * width, 4 * width, nn.MaxPool2d(2)),
        nn.Flatten(),
        nn.Dropout(0.2),
        nn.Linear(4 * width * (height // 8) * (breadth // 8), classes),
    )


def _train(network: Any, images: Any, codes: Any, steps: int, rate: float, augment: float) -> None:
    import torch

    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)
    order = torch.cat([torch.randperm(len(images)) for _ in range(math.ceil(steps * BATCH / len(images)))])
    for chosen in order.to(images.device).split(BATCH)[:steps]:
        logits = network(_distorted(images[chosen], augment))
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits, codes[chosen], label_smoothing=0.1).backward()
        optimiser.step()
        schedule.step()
    network.eval()


def _distorted(images: Any, strength: float) -> Any:
    """Each image under a random affine map."""
    import torch
    from torch.nn.functional import affine_grid, grid_sample

    turn, wide, tall, shear, x, y = strength * (2 * torch.rand(6, len(images)) - 1)
    rows = (
        (1 + SCALE * wide, SHEAR * shear - TURN * turn, 2 * SHIFT * x),
        (TURN * turn, 1 + SCALE * tall, 2 * SHIFT * y),
    )
    maps = torch.stack([torch.stack(row, dim=1) for row in rows], dim=1).to(images.device)
    grid = affine_grid(maps, images.shape, align_corners=False)
    return grid_sample(images, grid, padding_mode="border", align_corners=False)
