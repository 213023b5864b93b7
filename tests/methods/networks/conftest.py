import pytest


@pytest.fixture(scope="session")
def transformers():
    return pytest.importorskip("transformers", reason="needs the extra deep")


@pytest.fixture(scope="session")
def save_dinov2(transformers):
    """Writes a tiny DINOv2 with random weights into a folder."""

    def save(folder, seed=0):
        transformers.set_seed(seed)
        config = transformers.Dinov2Config(hidden_size=32, num_hidden_layers=2, num_attention_heads=2)
        transformers.Dinov2Model(config).save_pretrained(folder)
        return str(folder)

    return save
