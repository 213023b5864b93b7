"""Redraw the pictures of the leaves card: ``python datasets/sheets_leaves.py``."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from segbench.datasets.leaves import template
from segbench.datasets.leaves.scenes import TIERS
from segbench.datasets.registry import open_dataset

TILE = (180, 144)


def tile(picture, mask=None, caption=""):
    small = cv2.resize((picture * 255).astype(np.uint8), TILE, interpolation=cv2.INTER_AREA)
    if mask is not None:
        outlines, _ = cv2.findContours(
            cv2.resize(mask.astype(np.uint8), TILE), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
        )
        cv2.drawContours(small, outlines, -1, (255, 255, 255), 1, cv2.LINE_AA)
    label = np.full((18, TILE[0], 3), 255, np.uint8)
    cv2.putText(label, caption, (2, 13), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
    return np.pad(np.vstack([label, small]), ((1, 1), (1, 1), (0, 0)), constant_values=255)


def case_tile(spec, index, caption):
    sample = open_dataset(spec).cases[index].load()
    return tile(sample.query, sample.truth, caption)


def save(name, tiles):
    rows = [np.hstack(tiles[start : start + 5]) for start in range(0, len(tiles), 5)]
    Image.fromarray(np.vstack(rows)).save(Path(__file__).with_name(name), quality=80, optimize=True)


if __name__ == "__main__":
    groups = [case.group for case in open_dataset("leaves:templates=10,cases=1").cases]
    species = [tile(template("test", index)[0], caption=group) for index, group in enumerate(groups)]
    save("leaves.jpg", species + [case_tile(f"leaves:tier={tier}", 0, tier) for tier in TIERS])
    noisy = [case_tile(f"leaves-noise:sigmas={sigma}", 0, f"sigma {sigma}") for sigma in (1, 5, 10, 15, 20)]
    boxed = [
        case_tile(f"leaves-occlusion:percents={share}", 2, f"{share} % hidden")
        for share in (0, 10, 30, 50, 60)
    ]
    save("leaves-series.jpg", noisy + boxed)
