"""The peers' settings, tuned on the dev splits as docs/methods/matching-peers.md describes."""

Settings = dict[str, dict[str, float]]

SILHOUETTES: Settings = {
    "dis": {"clip": 4, "centre": 1, "side": 80, "patch": 4, "stride": 1, "smoothness": 40, "iterations": 10},
    "tvl1": {
        "clip": 11, "centre": 1, "side": 113, "attachment": 30, "tightness": 0.42, "warps": 10,
        "iterations": 10,
    },
    "demons": {"clip": 4, "centre": 0, "sigma": 1, "fluid": 4, "step": 1, "coarsest": 20, "iterations": 50},
    "syn": {"clip": 4, "centre": 0, "sigma": 8, "radius": 4, "step": 0.12, "coarsest": 20, "iterations": 50},
}  # fmt: skip

PHOTOGRAPHS: Settings = {
    "dis": {"side": 543, "patch": 4, "stride": 1, "smoothness": 20, "iterations": 40},
    "tvl1": {"attachment": 90, "tightness": 0.9, "warps": 10, "iterations": 10},
    "demons": {"sigma": 2, "fluid": 2, "step": 1, "coarsest": 24, "iterations": 400},
    "syn": {"sigma": 8, "radius": 4, "step": 0.12, "coarsest": 24, "iterations": 150},
}

#: What users may ask for. Bounds that are whole numbers admit only whole numbers.
RANGES: dict[str, tuple[float, float]] = {
    "attachment": (0.001, 1e5),
    "centre": (0, 1),
    "clip": (0.0, 1000.0),
    "coarsest": (4, 8192),
    "fluid": (0.0, 100.0),
    "iterations": (1, 10000),
    "patch": (3, 32),
    "radius": (1, 32),
    "side": (0, 8192),
    "sigma": (0.0, 100.0),
    "smoothness": (0.001, 1e5),
    "step": (0.001, 100.0),
    "stride": (1, 32),
    "tightness": (0.001, 100.0),
    "warps": (1, 1000),
}
