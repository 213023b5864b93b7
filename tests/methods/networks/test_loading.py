import numpy as np
import pytest

from segbench.errors import ModelError, ParameterError
from segbench.methods.networks.dinov2 import patch_features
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
