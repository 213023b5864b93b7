"""The methods of the extra ``deep``: with their published weights where those are small, else random ones."""

from pathlib import Path

import numpy as np
import pytest
from skimage.data import astronaut

import segbench
from segbench.errors import ModelError, ParameterError
from segbench.methods.matching.peers import nearest_patch, raft
from segbench.methods.networks.weights import folder_of
from segbench.methods.recognition.cnn import cnn
from segbench.methods.segmentation.dinov2 import dinov2
from segbench.methods.segmentation.persam import persam
from segbench.methods.segmentation.sam2 import sam2
from segbench.workers.loading import load
from segbench.workers.messages import Source
from tests.runner.toys import boxes

pytestmark = pytest.mark.usefixtures("transformers")


def download(model):
    try:
        folder_of(model)
    except ModelError as error:
        pytest.skip(str(error))


def disc(x, y, shape=(120, 200)):
    """A red disc on grey noise, and its mask."""
    rows, columns = np.indices(shape)
    mask = np.hypot(columns - x, rows - y) < 28
    picture = np.random.default_rng(x).normal(0.45, 0.02, (*shape, 3)).astype(np.float32)
    picture[mask] = 0.9, 0.1, 0.1
    return picture, mask


def assert_follows_a_disc(prepare, **settings):
    predict = prepare(*disc(90, 60), **settings)
    for picture, truth in (disc(140, 50), disc(45, 100, (150, 130))):  # the second is no echo of the first
        found = np.asarray(predict(picture).tolist())
        assert (found & truth).sum() / (found | truth).sum() > 0.7


def test_dinov2_segments():
    download("facebook/dinov2-small")
    assert_follows_a_disc(dinov2, patches=200)


def test_sam2_segments():
    download("facebook/sam2.1-hiera-tiny")
    assert_follows_a_disc(sam2, size=256)
    blank = np.full((60, 90, 3), 0.45, np.float32)
    assert not sam2(*disc(90, 60), size=256, present=False)(blank).any()
    with pytest.raises(ParameterError, match="multiple of 32"):
        sam2(*disc(90, 60), size=300)


def test_the_pytorch_example_segments():
    example = load(Source("file", str(Path(__file__).parents[3] / "methods" / "resnet_prototypes.py")))
    download("{MODEL}@{REVISION}".format_map(example["resnet_prototypes"].__globals__))
    assert_follows_a_disc(example["resnet_prototypes"])


def test_persam_prompts_on_the_object(transformers, tmp_path):
    transformers.set_seed(0)
    vision = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1, "mlp_dim": 32}
    vision |= {"image_size": 256, "global_attn_indexes": [0], "initializer_range": 0.02}
    config = transformers.SamConfig(vision_config=vision, prompt_encoder_config={"image_size": 256})
    transformers.SamModel(config).save_pretrained(tmp_path)
    predict = persam(*disc(90, 60), model=str(tmp_path))
    for picture, truth in (disc(160, 40), disc(45, 110, (150, 90))):
        mask, extras = predict(picture)
        assert mask.shape == truth.shape and truth[round(extras["prompt_y"]), round(extras["prompt_x"])]


def test_dinov2_matches_pictures_of_unequal_size():
    download("facebook/dinov2-small")
    photo = (astronaut()[::2, ::2] / 255).astype(np.float32)
    flow = nearest_patch.dinov2(photo[28:168, 14:210], patches=140)(photo[:196, 42:182])
    assert flow.shape == (140, 196, 2)
    np.testing.assert_allclose(np.median(flow[:, 28:168], axis=(0, 1)), (-28, 28), atol=1e-3)


def test_raft_gives_the_networks_flow_in_the_pictures_pixels(tmp_path):
    torch, torchvision = pytest.importorskip("torch"), pytest.importorskip("torchvision")
    network = torchvision.models.optical_flow.raft_large()
    last = network.update_block.flow_head.conv2  # each update now adds (1, -0.5) cells of 8 pixels
    last.weight.data[:], last.bias.data[:] = 0, torch.tensor([1, -0.5])
    torch.save(network.state_dict(), tmp_path / "raft.pth")
    picture = disc(30, 30, (64, 256))[0]
    for given in (picture, picture[..., 0]):
        flow = raft.raft(given, given, model=str(tmp_path / "raft.pth"), iterations=2)
        np.testing.assert_allclose(flow[32, 128], (16, -4), atol=1e-3)  # it saw 128 rows
    (tmp_path / "other.pth").write_text("not weights")
    with pytest.raises(ModelError, match="no file with the state dict"):
        raft.raft(picture, picture, model=str(tmp_path / "other.pth"))


def test_cnn_learns_digits_and_repeats_itself():
    samples = [case.load() for case in segbench.open_dataset("digits:split=dev").cases]
    images, labels = samples[0].support
    found = []
    for _ in range(2):
        np.random.seed(0)  # noqa: NPY002
        found.append(cnn(images, labels.astype(str), steps=80, width=8)([item.query for item in samples]))
    assert (found[0] == found[1]).all()
    assert np.mean(found[0] == [str(item.truth) for item in samples]) > 0.85


def test_other_weights_in_the_folder_are_another_version(run_here, save_dinov2, tmp_path):
    method = f"dinov2:model={save_dinov2(tmp_path / 'model')},patches=12,blocks=2"
    first = run_here(boxes(2), method)
    assert first.failures.empty and (first.computed, run_here(boxes(2), method).computed) == (2, 0)
    save_dinov2(tmp_path / "model", seed=1)
    assert run_here(boxes(2), method).computed == 2


def test_a_model_that_cannot_be_had_ends_the_run(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    with pytest.raises(segbench.InputError, match=r"dinov2: facebook/dinov2-small .* cannot be downloaded"):
        run(boxes(), "dinov2")
