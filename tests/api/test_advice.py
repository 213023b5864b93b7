import numpy as np
import pytest
from skimage.data import astronaut, coffee

import segbench
from segbench.api import advice

TEMPLATE, OTHER = astronaut()[:240:2, 100:340:2], coffee()[::4, ::4]
MASK = np.pad(np.ones((60, 50), bool), ((25, 35), (35, 35)))


@pytest.fixture(autouse=True)
def nothing_said_yet():
    advice._log_once.cache_clear()


def test_segment_names_locate_zoom_once_and_only_without_a_match(caplog, tmp_path):
    segbench.segment(TEMPLATE, MASK, TEMPLATE, isolate=False)
    segbench.segment(TEMPLATE, MASK, OTHER, method="copy-mask", isolate=False)
    assert not caplog.messages
    segbench.segment(TEMPLATE, MASK, [OTHER, OTHER], tmp_path, isolate=False)
    assert ["locate-zoom" in message for message in caplog.messages] == [True]


def test_match_names_dino_arap_and_how_to_install_it(caplog, monkeypatch):
    monkeypatch.setattr("segbench.catalog.find_spec", lambda module: None)
    segbench.match(TEMPLATE, TEMPLATE, isolate=False)
    assert not caplog.messages
    segbench.match(TEMPLATE, OTHER, isolate=False)
    assert "dino-arap" in caplog.text and "pip install '.[deep]'" in caplog.text
