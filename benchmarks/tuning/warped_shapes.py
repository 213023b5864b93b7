"""Public silhouettes under known deformations, on which the matchers of silhouettes are tuned.

Try: ``python -m benchmarks.ratios.arap warped-shapes``. It reads MPEG-7, Kimia's 99 shapes and the Weizmann
actions from ``$SEGBENCH_DATA``. The two splits share no class of shape, and two kinds of motion are only in
``test``.
"""

import re
from collections import defaultdict
from functools import partial

import numpy as np
from scipy import ndimage
from skimage.measure import find_contours

from benchmarks.tuning import shape_motions as motions
from segbench.datasets.base import locate
from segbench.datasets.deform.outlines import fill
from segbench.datasets.deform.seeding import generator
from segbench.datasets.mpeg7 import read_shape
from segbench.datasets.registry import open_dataset
from segbench.methods.matching.pictures import resize
from segbench.tasks.base import Sample

DEV = motions.spline, motions.noise, motions.flow, motions.bend, motions.joints, motions.parts, motions.posed
KINDS = {"dev": DEV, "test": (*DEV, motions.handles, motions.lens)}
#: Kimia's classes, by their files' names.
KIMIA = {
    "dev": ("dude", "tool", "fish|shark|herring|mullet", "gen[0-9]"),
    "test": (
        "hand", "calf|cat|cow|dog[0-9]|donkey|fox", "bunny|rabbit|cottontail", "f1|harrier|phantom|sky", "kk",
    ),
}  # fmt: skip
COUNTS = {"dev": 168, "test": 180}
SIZES = 64, 80, 96, 128
FILL = 0.68  #: the share of the picture's side that a shape takes
MOVES = 0.04, 0.14  #: the range of the mean displacement, as a share of the shape's long side
#: Where the peers' best settings on ``dev`` differ from their defaults.
PEER_SETTINGS = {
    "dis": {"clip": 8, "side": 113, "iterations": 20},
    "demons": {"centre": True, "coarsest": 10, "iterations": 100},
    "syn": {"centre": True, "radius": 2},
}


def warped_shapes(split):
    """Samples that take the kinds of motion in turn. Half are of MPEG-7, and a quarter of each other set."""
    mpeg7, kimia, weizmann = _classes(split)
    for index in range(COUNTS[split]):
        rng, kind = generator("warped-shapes", split, index), KINDS[split][index % len(KINDS[split])]
        classes = (mpeg7, kimia, mpeg7, weizmann)[index % 4]
        polygons = _polygons(rng.choice(classes[rng.integers(len(classes))])(), rng)
        move, size = _fitting(rng, kind, polygons), rng.choice(SIZES)
        zoom, centre = FILL * size, (size - 1) / 2 * (1 + 1j)
        reference, target = (
            fill([zoom * loop + centre for loop in loops], (size, size)).astype(np.float32)
            for loops in (polygons, map(move, polygons))
        )
        y, x = np.nonzero(reference)
        points = (x + 1j * y - centre) / zoom
        truth = np.full((size, size, 2), np.nan, np.float32)
        truth[y, x] = (zoom * (move(points) - points))[:, None].view(float)
        yield Sample((reference,), target, truth, attributes={"family": kind.__name__})


def _classes(split):
    """For each set, the split's classes as lists of functions that read a shape."""
    mpeg7, weizmann = defaultdict(list), defaultdict(list)
    for case in open_dataset("mpeg7:size=0,targets=19").cases:
        mpeg7[case.group].append(lambda case=case: case.load().query)
    for case in open_dataset("weizmann").cases:
        weizmann[case.load().attributes["family"]].append(lambda case=case: case.load().query)
    files = sorted(locate("kimia99", "").glob("*.png"))
    kimia = [
        [partial(read_shape, file, 0) for file in files if re.search(pattern, file.stem)]
        for pattern in KIMIA[split]
    ]
    half = np.s_[("dev", "test").index(split) :: 2]
    return list(mpeg7.values())[half], kimia, [weizmann[action] for action in sorted(weizmann)][half]


def _polygons(mask, rng):
    """The outlines without the pixels' staircase, turned at random, centred, and with a long side of 1."""
    zoom = min(1, 250 / max(mask.shape))
    mask = resize(mask, tuple(round(zoom * length) for length in mask.shape))
    turn = np.exp(1j * rng.normal(0, 0.3))
    loops = [
        turn * (loop @ [1j, 1]) for loop in find_contours(ndimage.gaussian_filter(np.pad(mask, 3), 0.7), 0.5)
    ]
    points = np.concatenate(loops)
    low, high = (complex(pick(points.real), pick(points.imag)) for pick in (np.min, np.max))
    return [(loop - (low + high) / 2) / max((high - low).real, (high - low).imag) for loop in loops]


def _fitting(rng, kind, polygons):
    """A motion after a small turn, zoom and shift, as large as was drawn unless it then folds or leaves."""
    y, x = np.nonzero(fill([(polygon + 0.5 + 0.5j) * 40 for polygon in polygons], (41, 41)))
    points, outline = (x + 1j * y) / 40 - 0.5 - 0.5j, np.concatenate(polygons)
    motion, pose = kind(rng, polygons), np.exp(complex(*rng.normal(0, (0.03, 0.06))))
    shift = complex(*rng.normal(0, 0.015, 2))

    def move(points, amount):
        return pose * motion(points, amount) + shift

    amount = min(rng.uniform(*MOVES) / abs(motion(points, 1) - points).mean(), 3)
    for _ in range(30):
        ends, across, down = (move(points + step, amount) for step in (0, 0.01, 0.01j))
        areas = ((across - ends).conj() * (down - ends)).imag / 0.01**2
        least, most = np.percentile(areas, (2, 98))
        if least > 0.35 and most < 2.5 and abs(move(outline, amount).view(float)).max() < 0.48 / FILL:
            break
        amount *= 0.9
    return partial(move, amount=amount)
