"""The species of leaf, and the geometry of one individual: its outline and its veins."""

from dataclasses import dataclass

import cv2
import numpy as np

#: What a point of a margin is: rounded, a sharp corner, or a sharp or blunt tip that a main vein runs to.
ROUND, SHARP, TIP, LOBE = range(4)
_STALK_LENGTH, _STALK_WIDTH = 0.13, 0.011


@dataclass(frozen=True)
class Species:
    """A kind of leaf, in a frame whose origin is the top of the stalk and whose apex is near (0, 1).

    Attributes
    ----------
    margin : the control points (x, y, kind) of the right half, between base and apex.
    apex : the height and kind of the apex.
    teeth : their spacing and height.
    side_veins : their spacing, and their angle to the main vein in degrees.
    fan : the number of veins that radiate from the base, in place of side veins.
    colours : the RGB values between which an individual's colour lies.
    """

    name: str
    margin: tuple[tuple[float, float, int], ...]
    apex: tuple[float, int]
    teeth: tuple[float, float]
    side_veins: tuple[float, float]
    colours: tuple[tuple[int, int, int], tuple[int, int, int]]
    fan: int = 0


# fmt: off
SPECIES = (
    Species("maple", ((.16, -.07, ROUND), (.50, -.06, TIP), (.42, .10, ROUND), (.31, .18, ROUND),
                      (.55, .26, ROUND), (.72, .60, TIP), (.40, .62, ROUND), (.15, .40, ROUND),
                      (.26, .72, ROUND)),
            (1, TIP), (.085, .024), (.11, 42), ((84, 138, 52), (190, 120, 44))),
    Species("oak", ((.08, .02, ROUND), (.26, .17, ROUND), (.20, .25, ROUND), (.09, .24, ROUND),
                    (.38, .36, ROUND), (.35, .49, ROUND), (.11, .44, ROUND), (.42, .61, ROUND),
                    (.37, .74, ROUND), (.10, .65, ROUND), (.29, .82, ROUND), (.22, .92, ROUND),
                    (.09, .85, ROUND), (.09, .98, ROUND)),
            (1.02, LOBE), (1, 0), (.10, 52), ((70, 118, 48), (156, 116, 58))),
    Species("birch", ((.20, .01, ROUND), (.44, .17, ROUND), (.35, .48, ROUND), (.12, .76, ROUND)),
            (1, TIP), (.05, .02), (.10, 50), ((96, 150, 58), (196, 178, 62))),
    Species("linden", ((.10, -.15, ROUND), (.40, -.13, ROUND), (.56, .20, ROUND), (.42, .60, ROUND),
                       (.10, .79, ROUND)),
            (1, TIP), (.04, .012), (.13, 58), ((72, 132, 62), (150, 170, 66))),
    Species("willow", ((.09, .06, ROUND), (.19, .32, ROUND), (.15, .62, ROUND), (.05, .87, ROUND)),
            (1, TIP), (.025, .005), (.06, 40), ((100, 140, 92), (164, 168, 84))),
    Species("holly", ((.08, .08, ROUND), (.27, .10, SHARP), (.21, .26, ROUND), (.39, .34, SHARP),
                      (.25, .47, ROUND), (.38, .60, SHARP), (.19, .67, ROUND), (.25, .84, SHARP),
                      (.07, .84, ROUND)),
            (1, TIP), (1, 0), (.12, 60), ((44, 98, 56), (78, 126, 58))),
    Species("ginkgo", ((.05, .16, ROUND), (.30, .28, ROUND), (.66, .36, SHARP), (.62, .64, ROUND),
                       (.38, .90, ROUND), (.07, .99, ROUND)),
            (.66, TIP), (.10, .014), (1, 0), ((116, 164, 72), (214, 186, 60)), fan=26),
    Species("ivy", ((.12, -.17, ROUND), (.46, -.20, LOBE), (.44, .06, ROUND), (.39, .13, ROUND),
                    (.70, .44, TIP), (.42, .50, ROUND), (.25, .47, ROUND), (.19, .76, ROUND)),
            (1, TIP), (1, 0), (.16, 48), ((46, 100, 62), (104, 112, 64))),
    Species("tulip-tree", ((.22, -.03, ROUND), (.47, .08, ROUND), (.62, .42, SHARP), (.36, .42, ROUND),
                           (.29, .56, ROUND), (.42, .96, SHARP), (.17, .90, ROUND)),
            (.78, TIP), (1, 0), (.12, 55), ((88, 146, 66), (200, 160, 58))),
    Species("chestnut", ((.14, .03, ROUND), (.28, .28, ROUND), (.27, .58, ROUND), (.11, .85, ROUND)),
            (1, TIP), (.065, .028), (.06, 56), ((66, 120, 50), (164, 96, 52))),
)
# fmt: on


@dataclass(frozen=True)
class Blade:
    """One leaf's polygons, and its veins as polylines. The first main vein is the stalk."""

    outline: np.ndarray
    stalk: np.ndarray
    main_veins: list[np.ndarray]
    side_veins: list[np.ndarray]


def grow(species: Species, rng: np.random.Generator) -> Blade:
    """An individual of the species, with its own proportions, asymmetry and curl."""
    half = np.array(species.margin)
    controls = np.vstack([(0, 0, SHARP), half, (0, *species.apex), half[::-1] * (-1, 1, 1)])
    points, kinds = controls[:, :2], controls[:, 2]
    points[1:] += rng.normal(0, 0.014, points[1:].shape)
    outline = _serrate(_smooth(points, np.isin(kinds, (SHARP, TIP))), *species.teeth, rng)

    along = np.linspace(0, 1, 24)[:, None]
    main = [along * tip * 0.96 for tip in points[np.isin(kinds, (TIP, LOBE))]]
    side = _fan(outline, species.fan, rng) if species.fan else _side_veins(main, *species.side_veins, rng)
    stalk_vein = along * (0, -_STALK_LENGTH)
    stalk = np.array([(-1, 0.06), (1, 0.06), (1.2, -_STALK_LENGTH), (-1.2, -_STALK_LENGTH)])
    stalk[:, 0] *= _STALK_WIDTH

    width, curl, lean = rng.uniform(0.88, 1.14), rng.normal(0, 0.09), rng.normal(0, 0.08)

    def vary(line: np.ndarray) -> np.ndarray:
        x, y = line.T
        return np.column_stack([width * x + curl * y**2, y + lean * x * np.abs(x)])

    return Blade(vary(outline), vary(stalk), [vary(v) for v in [stalk_vein, *main]], [vary(v) for v in side])


def _smooth(points: np.ndarray, sharp: np.ndarray) -> np.ndarray:
    """Chaikin's corner cutting of a closed polygon. A doubled point stays a corner."""
    points = np.repeat(points, np.where(sharp, 2, 1), axis=0)
    for _ in range(4):
        step = np.roll(points, -1, axis=0) - points
        points = np.stack([points + step / 4, points + 3 * step / 4], axis=1).reshape(-1, 2)
    return points


def _serrate(outline: np.ndarray, spacing: float, height: float, rng: np.random.Generator) -> np.ndarray:
    """Add uneven teeth that lean towards the apex and fade out at the base."""
    arc = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(outline, axis=0), axis=1))])
    even = np.linspace(0, arc[-1], 1200)
    points = np.column_stack([np.interp(even, arc, outline[:, axis]) for axis in range(2)])
    tangent = np.roll(points, -8, axis=0) - np.roll(points, 8, axis=0)
    normal = tangent[:, ::-1] * (1, -1) / np.linalg.norm(tangent, axis=1, keepdims=True)
    from_base = np.minimum(even, arc[-1] - even)
    phase = from_base / spacing + 0.5 * np.sin(7 * even + rng.uniform(0, 2 * np.pi))
    tooth = np.interp(phase % 1, (0, 0.75, 1), (-0.4, 0.6, -0.4))
    size = np.interp(even, np.linspace(0, arc[-1], 40), rng.uniform(0.6, 1.3, 40))
    return points + normal * (height * tooth * size * np.minimum(from_base / 0.3, 1))[:, None]


def _side_veins(
    main: list[np.ndarray], spacing: float, degrees: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """Veins that leave each main vein, curve towards its tip, and end where another main vein is nearer."""
    tips = np.array([vein[-1] for vein in main])
    lengths = np.linalg.norm(tips, axis=1)
    directions = tips / lengths[:, None]
    veins = []
    for index, (direction, length) in enumerate(zip(directions, lengths, strict=True)):
        heading = np.arctan2(direction[1], direction[0])
        for side in (-1, 1):
            for start in np.arange(rng.uniform(0.02, spacing), 0.93 * length, spacing):
                turn = np.radians(degrees + 30 * (0.4 - start) + rng.normal(0, 4)) * np.linspace(1.1, 0.6, 28)
                angles = heading + side * turn + rng.normal(0, 0.07, 28)
                steps = 0.024 * np.column_stack([np.cos(angles), np.sin(angles)])
                root = direction * (start + rng.normal(0, spacing / 7))
                vein = root + np.cumsum(steps, axis=0) - steps
                own = np.logical_and.accumulate((vein @ directions.T).argmax(axis=1) == index)
                veins.append(vein[own])
    return [vein for vein in veins if len(vein) > 1]


def _fan(outline: np.ndarray, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Veins that spread from the base to the far margin."""
    far = outline[np.linalg.norm(outline, axis=1) > 0.7]
    ends = far[((np.arange(count) + rng.uniform(0.1, 0.9, count)) / count * len(far)).astype(int)]
    along = np.linspace(0, 1, 24)
    return [np.column_stack([x * along**1.5, y * along**0.85]) for x, y in ends]


def enclosing_circle(points: np.ndarray) -> tuple[np.ndarray, float]:
    """The centre and diameter of the smallest circle round the points."""
    centre, radius = cv2.minEnclosingCircle(points.astype(np.float32))
    return np.array(centre), 2 * radius
