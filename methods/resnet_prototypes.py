"""A PyTorch method. After pip install '.[deep]', try: segbench run leaves -m methods/resnet_prototypes.py"""

from functools import cache

import segbench

MODEL, REVISION = "microsoft/resnet-50", "34c2154c194f829b11125337b98c8f5f9965ff19"


@cache
def network():
    """Loaded once in each worker, onto that worker's device."""
    from transformers import ResNetModel

    return ResNetModel.from_pretrained(MODEL, revision=REVISION).eval().to(segbench.device())


def features(picture, stage):
    """(channels, rows, columns): a unit vector for each cell of the picture."""
    import torch

    pixels = torch.from_numpy((picture - 0.45) / 0.225).permute(2, 0, 1)[None].to(segbench.device())
    with torch.inference_mode():
        maps = network()(pixels, output_hidden_states=True).hidden_states[stage]
    return torch.nn.functional.normalize(maps[0], dim=0)


@segbench.method("segmentation", gpu=True, requires=["torch", "transformers"], extra="deep")
def resnet_prototypes(template, mask, *, stage=2):
    """Each cell goes to the nearer of the object's and the background's mean ResNet features."""
    import torch
    from torch.nn.functional import interpolate, normalize

    known = features(template, stage)
    cover = interpolate(torch.from_numpy(mask).to(known)[None, None], known.shape[1:], mode="area")[0]
    inside, outside = (normalize((known * share).sum((1, 2)), dim=0) for share in (cover, 1 - cover))

    def predict(image):
        lead = torch.einsum("c,chw->hw", inside - outside, features(image, stage))
        return interpolate(lead[None, None], image.shape[:2], mode="bilinear")[0, 0] > 0  # on any device

    return predict
