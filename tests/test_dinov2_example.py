from importlib.util import find_spec
from pathlib import Path

import pytest

import segbench

EXAMPLE = Path(__file__).parents[1] / "methods" / "dinov2.py"


@pytest.mark.skipif(not (find_spec("torch") and find_spec("transformers")), reason="needs the deep extra")
def test_it_finds_a_leaf_in_its_own_scene(tmp_path):
    hub = pytest.importorskip("huggingface_hub")
    if not isinstance(hub.try_to_load_from_cache("facebook/dinov2-small", "model.safetensors"), str):
        pytest.skip("facebook/dinov2-small has not been downloaded")
    results = segbench.run(
        "leaves:tier=paper,split=dev", f"{EXAMPLE}:patches=500", out=tmp_path, limit=2, jobs=1, report=False
    )
    assert (results.scores.status == "ok").all()
    assert results.scores.jaccard.mean() > 0.8
