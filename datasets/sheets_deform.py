"""Redraw the pictures of the deform cards: ``python datasets/sheets_deform.py``."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from segbench.datasets.registry import open_dataset


def rows(spec):
    """For each reference, its group and its five pictures."""
    cases = open_dataset(spec).cases
    for start in range(0, len(cases), 4):
        samples = [case.load() for case in cases[start : start + 4]]
        yield cases[start].group, [*samples[0].support, *(sample.query for sample in samples)]


def silhouettes(tile=72):
    sheet = Image.new("L", (15 * tile + 40, 9 * (tile + 10)), 255)
    for index, (group, pictures) in enumerate(rows(f"deform:size={4 * tile}")):
        left, top = index % 3 * (5 * tile + 20), index // 3 * (tile + 10)
        for column, picture in enumerate(pictures):
            ink = 150 if column else 255
            small = Image.fromarray((255 - ink * picture).astype(np.uint8)).reduce(4)
            sheet.paste(small, (left + column * tile, top + 10 + (tile - small.height) // 2))
        ImageDraw.Draw(sheet).text((left + 2, top + 2), group, fill=0)
    return sheet.quantize(16)


def photographs():
    groups = dict(rows("deform-colour"))
    references = [pictures[0][::2, ::2] for pictures in groups.values()]
    lines = [groups["coffee-left"], groups["cat-right"], references[:10], references[10:]]
    return Image.fromarray(np.rint(255 * np.vstack([np.hstack(line) for line in lines])).astype(np.uint8))


if __name__ == "__main__":
    silhouettes().save(Path(__file__).with_name("deform.png"), optimize=True)
    photographs().save(Path(__file__).with_name("deform-colour.jpg"), quality=80, optimize=True)
