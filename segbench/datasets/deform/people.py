"""The human figures. A person is about 100 units tall and, seen from the side, faces right."""

from dataclasses import dataclass, replace

import numpy as np

from segbench.datasets.deform.outlines import Disc, heading
from segbench.datasets.deform.skeleton import Bone, Figure, articulated

#: Each part's length, and its radius at shares of that length.
PARTS: dict[str, tuple[float, dict[float, float]]] = {
    "waist": (14, {0: 7.6, 1: 6.4}),
    "chest": (16, {0: 6.4, 0.6: 7.6, 1: 4.5}),
    "head": (11.5, {0: 3.0, 0.5: 2.8, 0.8: 5.2, 1: 5.8}),
    "arm": (16, {0: 4.0, 0.4: 3.6, 1: 2.9}),
    "forearm": (19, {0: 2.9, 0.25: 3.0, 0.72: 2.0, 0.86: 2.7, 1: 2.0}),
    "thigh": (23, {0: 6.2, 0.35: 5.7, 1: 3.9}),
    "shin": (22, {0: 3.9, 0.3: 4.2, 1: 2.5}),
    "foot": (8, {0: 2.9, 1: 1.9}),
}


@dataclass(frozen=True)
class Action:
    """The headings of a person's parts in degrees (0 right, 90 down), as ``start>end`` or one value.

    ``spine`` lists waist, chest and head; an arm its upper part and forearm; a leg its thigh, shin and
    foot. Commas separate the limbs, the right one of the picture first. Limbs are apart at the start.
    """

    spine: str
    arms: str
    legs: str
    frontal: bool = False
    anchor: str = "waist"
    play: float = 1.0


ACTIONS = {
    "legbent": Action("-90 -90>-84 -88", "-5>-25 -15>-50, 160>185 140>170", "30>-8 98>100 20, 94 94 0"),
    "pushup": Action(
        "-21>-14 -21>-12 -18>-5", "92>155 88>48", "159>166 159>166 80>86", anchor="foot0", play=0.35
    ),
    "situp1": Action("-165>-135 -155>-110 -140>-90", "-48>-12 -42>-8", "-48>-55 58>66 0", play=0.6),
    "situp2": Action(
        "-160>-135 -155>-125 -140>-110", "-75>-35 -70>-25", "-14>-44 -12>-40 -55>-80", play=0.6
    ),
    "curvature": Action("-172 158 172", "100 108", "28 98 5"),
    "pullup": Action(
        "-90 -90 -90", "-52>0 -88>-110, -128>-180 -92>-70", "80>68 88>105 50, 100>112 92>75 130",
        frontal=True, anchor="bar", play=0.35,
    ),
    "basketball": Action(
        "-80>-90 -78>-92 -80>-100", "-20>-55 -55>-62, 168>190 130>165", "42>15 105>100 15, 112>100 128>108 40"
    ),
    "football": Action(
        "-92>-104 -88>-102 -80>-90", "15>-10 -15>-45, 170>150 135>110",
        "62>28 72>22 0>-40, 104>100 112>100 10"
    ),
    "pose1": Action(
        "-90>-95 -90>-104 -90>-108", "-15>-50 -35>-95, 140>120 120>85", "72>62 80>85 20, 104>110 98>108 160",
        frontal=True,
    ),
    "pose2": Action(
        "-90>-84 -90>-78 -90>-75", "0>22 0>28, 180>205 180>215", "52>25 80>95 5, 122>138 120>140 170",
        frontal=True,
    ),
    "pose3": Action(
        "-92>-102 -94>-112 -92>-115", "-5>-30 -80>-85, 185>160 260>215", "55>25 70>35 20>-10, 96 92 165",
        frontal=True,
    ),
    "jump": Action(
        "-62>-80 -58>-84 -60>-90", "-5>-45 -25>-65, 185>160 170>135", "35>68 125>108 25>55"
    ),
    "jumpjack": Action(
        "-90 -90 -90", "35>-20 28>-38, 145>200 152>218", "75>56 79>58 25, 105>124 101>122 155", frontal=True
    ),
    "longjump": Action(
        "-88>-72 -92>-66 -88>-65", "-35>5 -55>0, 195>165 215>160", "5>-12 70>15 5>-45, 125>92 175>150 105>75"
    ),
    "run": Action(
        "-78 -74 -72", "42>75 -42>-5, 178>140 98>65", "25>58 100>85 15>0, 125>100 172>190 85>110"
    ),
    "step": Action(
        "-84>-76 -80>-78 -80", "40>10 -10>-45, 152>172 118>140", "15>42 95>102 0, 100>108 102>128 15>55",
        anchor="foot0", play=0.7,
    ),
    "walk": Action(
        "-89 -88 -85", "52>30 30>-10, 132>152 112>130", "73>52 84>60 -5>-28, 106>118 118>146 25>62"
    ),
}  # fmt: skip


def person(name: str, rng: np.random.Generator, head_start: float) -> Figure:
    """A person of random build, who has already performed the share ``head_start`` of an action."""
    action = ACTIONS[name]
    girth = rng.uniform(0.95, 1.2)
    build = {part: (rng.uniform(0.93, 1.07), girth * rng.uniform(0.95, 1.05)) for part in PARTS}
    bones: dict[str, Bone] = {}

    def chain(parts: list[str], headings: str, parent: str | None, joint: complex, suffix: str = "") -> None:
        for part, text in zip(parts, headings.split(), strict=True):
            start, end = float(text.split(">")[0]), float(text.split(">")[-1])
            angle = start + head_start * (end - start) + action.play * rng.uniform(-4, 4)
            (length, profile), (longer, wider) = PARTS[part], build[part]
            axis = length * longer * heading(angle)
            run = [(joint + share * axis, radius * wider) for share, radius in profile.items()]
            play = action.play * (0.4 if part in ("waist", "chest") else 1)
            extras = _features(part, run, action.frontal)
            bones[part + suffix] = Bone(part + suffix, parent, run, end - start, extras, play)
            parent, joint = part + suffix, run[-1][0]

    chain(["waist", "chest", "head"], action.spine, None, 0j)
    neck = bones["chest"].run[-1][0]
    up = neck / abs(neck)
    for index, (headings, side) in enumerate(zip(action.arms.split(","), (1j, -1j), strict=False)):
        shoulder = neck - 2.5 * up + (8 if action.frontal else 1) * side * up
        chain(["arm", "forearm"], headings, "chest", shoulder, str(index))
    for index, (headings, side) in enumerate(zip(action.legs.split(","), (1j, -1j), strict=False)):
        hip = -2 * up + (4 if action.frontal else 0.5) * side * up
        chain(["thigh", "shin", "foot"], headings, "waist", hip, str(index))
    _equip(name, bones)
    return articulated(list(bones.values()), action.anchor)


def _features(part: str, run: list[Disc], frontal: bool) -> list[list[Disc]]:
    """The breadth of a trunk that is seen from the front; the nose and chin of a profile."""
    joint, (tip, radius) = run[0][0], run[-1]
    up = (tip - joint) / abs(tip - joint)
    if frontal and part == "chest":
        return [[(joint + side * up, 6.0), (tip + (6 * side - 3.5) * up, 4.6)] for side in (1j, -1j)]
    if frontal and part == "waist":
        return [[(joint + 3 * side * up, 6.5), (tip + side * up, 6.0)] for side in (1j, -1j)]
    if not frontal and part == "head":
        nose, chin = tip + (1.05j - 0.3) * radius * up, tip + (0.6j - 0.85) * radius * up
        return [[(tip, 4.0), (nose, 1.0)], [(tip, 4.0), (chin, 1.8)]]
    return []


def _equip(name: str, bones: dict[str, Bone]) -> None:
    """Add the ball, the bar or the step that the action needs."""
    hand, elbow = bones["forearm0"].run[-1][0], bones["forearm0"].run[0][0]
    foot = bones["foot0"]
    heel, toe = foot.run[0][0], foot.run[-1][0]
    if name == "basketball":
        bones["forearm0"] = replace(bones["forearm0"], extras=[[(hand + 0.36 * (hand - elbow), 8.5)]])
    elif name == "football":
        bones["foot0"] = replace(foot, extras=[[(toe + (0.7 - 0.3j) * (toe - heel), 7.0)]], play=0.5)
    elif name == "step":
        slabs = [[(heel + complex(-3, y), 1.5), (heel + complex(22, y), 1.5)] for y in range(3, 17)]
        bones["foot0"] = replace(foot, extras=slabs, play=0)
    elif name == "pullup":
        other = bones["forearm1"].run[-1][0]
        bar = [(hand + 0.35 * (hand - other), 1.8), (other + 0.35 * (other - hand), 1.8)]
        bones["bar"] = Bone("bar", "forearm0", [(hand, 1.8), (other, 1.8)], extras=[bar], tied_to="forearm1")
