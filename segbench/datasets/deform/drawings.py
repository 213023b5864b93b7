"""The animals and the things, each about 100 units long."""

import numpy as np

from segbench.datasets.deform.outlines import blob, discs, heading, smooth_stroke, stroke
from segbench.datasets.deform.skeleton import Bone, Figure, articulated

# fmt: off


def goose() -> Figure:
    """A walking goose, which lowers its neck."""
    body = discs((36, 58, 13), (48, 59, 15), (60, 56, 12))
    return articulated([
        Bone("body", None, body, 8, play=0.5),
        Bone("tail", "body", discs((30, 57, 11), (18, 52, 6), (7, 45, 1.2)), 14),
        Bone("neck", "body", discs((63, 52, 9), (69, 42, 5.2), (69, 33, 4)), 26),
        Bone("nape", "neck", discs((69, 33, 4), (66.5, 23, 3.5), (67, 14, 3.7)), 42),
        Bone("head", "nape", discs((67, 14, 3.7), (70.5, 10.5, 5), (76, 12, 3.1), (85, 15, 1.1)), 20),
        Bone("leg0", "body", discs((52, 70, 5), (54, 79, 2), (58, 91, 1.7)), 24,
             [discs((58, 91.5, 1.8), (68, 91, 1.6)), discs((58, 91, 1.6), (66, 88.5, 1.2))]),
        Bone("leg1", "body", discs((40, 69, 5), (36, 79, 2), (34, 91, 1.7)), -16,
             [discs((34, 91.5, 1.8), (44, 93, 1.6)), discs((34, 91, 1.6), (43, 90.5, 1.2))]),
    ], "body")


def horse() -> Figure:
    """A trotting horse."""
    bones = [
        Bone("body", None, discs((30, 40, 11.5), (46, 42, 10.5), (62, 41, 12)), -6, play=0.4),
        Bone("neck", "body", discs((65, 37, 10), (74, 24, 6.5), (81, 15, 4.6)), 18),
        Bone("head", "neck", discs((81, 15, 4.6), (85, 18.5, 5.2), (94, 28, 2.9)), -8,
             [discs((81, 13, 2.2), (81, 6, 0.9))]),
        Bone("dock", "body", discs((22, 33, 2.6), (14, 33, 2.6), (9, 39, 3.6)), 25),
        Bone("tail", "dock", discs((9, 39, 3.6), (6, 48, 3.8), (2, 58, 1)), 35),
    ]
    legs = [
        (discs((67, 47, 6), (74, 55, 3.5), (81, 61, 2.6)), (82, 76), -22, 10),
        (discs((59, 48, 6), (58, 58, 3.4), (57, 68, 2.5)), (55, 84), 16, 38),
        (discs((34, 46, 8), (38, 57, 4.4), (35, 67, 2.7)), (41, 84), -14, -26),
        (discs((26, 44, 8), (23, 56, 4.4), (16, 66, 2.7)), (13, 83), 16, 26),
    ]
    for index, (upper, (x, y), swing, flick) in enumerate(legs):
        lower = [upper[-1], *discs((x, y - 2, 1.9), (x + 1.5, y + 2, 2.7))]
        bones.append(Bone(f"leg{index}", "body", upper, swing))
        bones.append(Bone(f"cannon{index}", f"leg{index}", lower, flick))
    return articulated(bones, "body")


def elephant() -> Figure:
    """An elephant from the side."""
    legs = [((20, 44), (16, 72)), ((31, 46), (33, 72)), ((52, 46), (51, 72)), ((62, 44), (68, 72))]
    return Figure([
        blob((9, 44), (9, 22), (26, 11), (44, 13), (58, 10), (70, 20), (69, 46), (54, 54), (32, 55)),
        blob((60, 20), (66, 7), (80, 8), (89, 20), (86, 34), (76, 40), (64, 36)),
        blob((54, 16), (56, 3), (68, 2), (73, 12), (64, 26)),
        *smooth_stroke(discs((82, 24, 7), (88, 37, 4.6), (89, 50, 3.4), (93, 60, 2.7), (100, 59, 2.1))),
        *smooth_stroke(discs((82, 33, 2.2), (94, 37, 1.8), (103, 33, 0.9))),
        *smooth_stroke(discs((12, 25, 2), (5, 33, 1.4), (3, 44, 1.3), (2.5, 49, 1.9))),
        *[blob((x - 8, y - 6), (x + 8, y - 6), (u + 4, v - 9), (u + 6, v), (u + 6, v), (u - 5.5, v),
               (u - 5.5, v), (u - 4.5, v - 10)) for (x, y), (u, v) in legs],
    ])


def delphis() -> Figure:
    """A leaping dolphin."""
    return Figure([
        *smooth_stroke(discs((13, 50, 2.2), (22, 37, 4.8), (38, 26, 9), (57, 22, 11), (74, 25, 9),
                             (84, 30, 6.6))),
        *stroke(discs((86, 33, 3.6), (99, 39, 1.7))),
        blob((62, 14), (53, 4), (40, 0), (40, 0), (45, 8), (42, 20)),
        blob((73, 30), (68, 42), (56, 48), (56, 48), (61, 39), (61, 29)),
        blob((15, 46), (6, 48), (-3, 56), (-3, 56), (7, 55), (11, 55), (14, 60), (18, 68), (18, 68),
             (20, 56)),
    ])


def bone() -> Figure:
    """A long bone with two knobs at either end."""
    knobs = [discs((20, 0, 5.5), (6, side * 7, 7.5)) for side in (1, -1)]
    knobs += [discs((80, 0, 5.5), (94, side * 7, 7.5)) for side in (1, -1)]
    parts = smooth_stroke(discs((15, 0, 7), (50, 0, 5), (85, 0, 7))) + [stroke(knob)[0] for knob in knobs]
    return Figure([part * heading(-32) for part in parts])


def comma() -> Figure:
    """A comma."""
    tail = discs((52, 26, 17), (60, 44, 12), (55, 65, 8), (42, 83, 4.5), (25, 95, 1.6))
    return Figure([*stroke(discs((46, 25, 23))), *smooth_stroke(tail)])


def glass() -> Figure:
    """A wine glass."""
    half = [(21, 0), (21, 0), (26, 22), (22, 42), (4, 53), (2.6, 62), (2.6, 82), (5, 91), (22, 95), (22, 100),
            (22, 100)]
    return Figure([blob(*half, *[(-x, y) for x, y in reversed(half)])])


# fmt: on


def device(arms: int) -> Figure:
    """A star-shaped emblem with a hole in its hub."""
    angle = np.linspace(0, 2 * np.pi, 361)
    rim = (19 + 31 * (0.5 + 0.5 * np.cos(arms * angle)) ** 1.6) * np.exp(1j * angle)
    return Figure([-1j * np.concatenate([rim, 7 * np.exp(-1j * angle)])])
