import numpy as np
import pytest

from segbench.errors import ModelError, ParameterError
from segbench.methods.networks.dinov2 import patch_features, placeless_features
from segbench.methods.networks.loading import as_batch, load
from segbench.methods.networks.weights import local_path


def test_patch_features_are_the_networks_own_tokens(save_dinov2, tmp_path):
    model, picture = save_dinov2(tmp_path), np.random.default_rng(0).random((30, 60, 3), np.float32)
    network = load("Dinov2Model", model)
    assert load("Dinov2Model", model) is network
    tokens = network(as_batch(picture, 28, 56)).last_hidden_state[0, 1:].cpu().numpy().reshape(2, 4, 32)
    found = patch_features(picture, patches=8, model=model)
    np.testing.assert_allclose(found, tokens / np.linalg.norm(tokens, axis=2, keepdims=True), atol=1e-5)
    assert not np.allclose(found, patch_features(picture, patches=8, blocks=1, model=model))
    assert patch_features(picture[..., 0], patches=8, model=model).shape == (2, 4, 32)
    with pytest.raises(ParameterError, match="from 1 to 2"):
        patch_features(picture, patches=8, blocks=3, model=model)


def test_joined_blocks_stand_side_by_side(save_dinov2, tmp_path):
    model, picture = save_dinov2(tmp_path), np.random.default_rng(0).random((30, 60, 3), np.float32)
    each = [patch_features(picture, patches=8, blocks=blocks, model=model) for blocks in (1, 2)]
    for joined in (2, 3):
        found = patch_features(picture, patches=8, joined=joined, model=model)
        np.testing.assert_allclose(found, np.dstack(each) / np.sqrt(2), atol=1e-6)


def test_a_model_with_registers_uses_them_and_gives_its_own_attention(transformers, tmp_path):
    config = transformers.Dinov2WithRegistersConfig(
        hidden_size=32, num_hidden_layers=2, num_attention_heads=1, patch_size=14, initializer_range=0.2
    )
    network = transformers.Dinov2WithRegistersModel(config).eval().requires_grad_(False)
    network.save_pretrained(tmp_path)
    network.set_attn_implementation("eager")
    picture = np.random.default_rng(0).random((30, 60, 3), np.float32)
    output = network(as_batch(picture, 28, 56).cpu(), output_attentions=True)
    tokens, attention = output.last_hidden_state[0, -8:].numpy(), output.attentions[-1][0, 0, 0, -8:].numpy()
    found = patch_features(picture, patches=8, model=str(tmp_path)).reshape(8, 32)
    np.testing.assert_allclose(found, tokens / np.linalg.norm(tokens, axis=1, keepdims=True), atol=1e-4)
    _, found = placeless_features(picture, patches=8, joined=1, model=str(tmp_path))
    np.testing.assert_allclose(found.ravel(), attention / attention.sum(), atol=1e-4)


def test_a_folder_that_is_not_the_model_is_refused(save_dinov2, tmp_path):
    with pytest.raises(ModelError, match=r"has no config\.json"):
        load("Dinov2Model", str(tmp_path))
    with pytest.raises(ModelError, match="is no Dinov2WithRegistersModel: it lacks"):
        load("Dinov2WithRegistersModel", save_dinov2(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelError, match="cannot be loaded"):
        load("Dinov2Model", str(tmp_path))


def test_a_folder_cannot_stand_in_for_a_pinned_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "facebook/dinov2-small").mkdir(parents=True)
    assert local_path("facebook/dinov2-small") is None
    assert local_path("./facebook/dinov2-small") == tmp_path / "facebook/dinov2-small"
