"""The tiers of difficulty, and the making of a scene: background, look-alikes, object, occluder, camera."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from segbench.datasets.leaves.painting import Cutout, smooth_noise
from segbench.datasets.leaves.pose import CENTRE, HEIGHT, WIDTH, Bend, Pose, random_linear
from segbench.datasets.leaves.stock import Stock

Range = tuple[float, float]
_FRAME = np.array([WIDTH, HEIGHT])
_MARGIN = 4


@dataclass(frozen=True)
class Tier:
    """The ranges from which a scene's conditions are drawn, uniformly. The dataset's card explains each."""

    tilt: Range
    scale: Range
    blur: Range = (0, 0)
    noise: Range = (0, 0)
    hidden: Range = (0, 0)
    bend: Range = (0, 0)
    light: float = 0
    look_alikes: int = 0
    #: The template's background moves with the object.
    whole_picture: bool = False


TIERS = {
    "paper": Tier((1, 1.4), (0.8, 1.15), whole_picture=True),
    "easy": Tier((1, 1.4), (0.8, 1.15), (0, 0), (0, 3), (0, 0), (0, 0), 0.1, 1),
    "medium": Tier((1.3, 2), (0.65, 1.05), (0, 1), (2, 8), (0, 0.2), (0, 3), 0.25, 3),
    "hard": Tier((1.8, 3), (0.5, 0.85), (0.5, 1.4), (5, 14), (0.1, 0.3), (2, 5), 0.4, 5),
    "extreme": Tier((2.5, 4), (0.4, 0.7), (0.8, 1.8), (10, 20), (0.2, 0.4), (3, 7), 0.5, 7),
}


@dataclass(frozen=True, eq=False)
class Scene:
    """A float32 picture, not yet quantised, with the object's whole mask and how it was made."""

    picture: np.ndarray
    mask: np.ndarray
    pose: Pose
    attributes: dict[str, str | float]


def quantise(picture: np.ndarray) -> np.ndarray:
    """The picture as it would be read back from an 8-bit file."""
    return (picture * 255).round().clip(0, 255).astype(np.uint8).astype(np.float32) / 255


def template_picture(stock: Stock, index: int) -> tuple[np.ndarray, np.ndarray]:
    """A cut-out on its own background, and its mask. Both are read-only, since cases share them."""
    picture = stock.template_background(index).pixels.astype(np.float32) / 255
    mask = _lay(picture, stock.cutout(index), Pose(np.eye(2), np.zeros(2)))
    picture = quantise(picture)
    picture.flags.writeable = mask.flags.writeable = False
    return picture, mask


def compose(stock: Stock, index: int, tier: Tier, rng: np.random.Generator) -> Scene:
    """A random scene that holds the whole of cut-out ``index``."""
    cutout = stock.cutout(index)
    ranges = ("tilt", "scale", "blur", "noise", "hidden", "bend")
    drawn = {name: round(rng.uniform(*getattr(tier, name)), 3) for name in ranges}
    pose = _pose_in_frame(cutout, drawn["tilt"], drawn["scale"], drawn["bend"], rng)

    background = stock.template_background(index)
    if tier.whole_picture:
        pixels = cv2.warpAffine(
            background.pixels, pose.affine, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT
        )
    else:
        background = stock.background(rng, unlike=background.name)
        pixels = background.pixels
    picture = pixels.astype(np.float32) / 255
    for _ in range(tier.look_alikes):
        linear = random_linear(rng.uniform(*tier.tilt), rng.uniform(*tier.scale), rng)
        place = rng.uniform(0.1, 0.9, 2) * _FRAME
        _lay(picture, stock.look_alike(index, rng), Pose(linear, place - linear @ CENTRE))
    mask = _lay(picture, cutout, pose)
    if drawn["hidden"]:
        occluder = stock.look_alike(index, rng)
        linear = random_linear(rng.uniform(*tier.tilt), rng.uniform(*tier.scale), rng)
        over = _pose_to_hide(occluder, linear, pose.to_scene(cutout.points), drawn["hidden"], rng)
        drawn["hidden"] = round(float(_lay(picture, occluder, over)[mask].mean()), 3)

    if tier.light:
        picture = _relight(picture, tier.light, rng)
    if drawn["blur"]:
        picture = cv2.GaussianBlur(picture, (0, 0), drawn["blur"])
    if drawn["noise"]:
        picture += rng.standard_normal(picture.shape, np.float32) * (drawn["noise"] / 255)
    affine = dict(zip(("a11", "a12", "tx", "a21", "a22", "ty"), pose.affine.ravel().tolist(), strict=True))
    return Scene(
        picture, mask, pose, {"species": cutout.species, "background": background.name} | drawn | affine
    )


def add_grey_noise(scene: Scene, sigma: int, rng: np.random.Generator) -> Scene:
    """Gaussian noise of ``sigma`` grey levels, the same in all channels, so that grey has all of it."""
    noise = rng.standard_normal((HEIGHT, WIDTH, 1), np.float32) * (sigma / 255)
    return replace(scene, picture=scene.picture + noise, attributes=scene.attributes | {"noise": sigma})


def add_black_box(scene: Scene, share: float, rng: np.random.Generator) -> Scene:
    """Hide ``share`` of the object behind a black box, grown round a random pixel of it."""
    rows, columns = np.nonzero(scene.mask)
    seed, aspect = int(rng.random() * len(rows)), np.exp(rng.uniform(-0.35, 0.35))
    picture, hidden = scene.picture.copy(), 0.0
    if share:
        y, x = rows[seed], columns[seed]
        reach = np.quantile(np.maximum(np.abs(rows - y) * aspect, np.abs(columns - x) / aspect), share)
        top, left = max(0, round(y - reach / aspect)), max(0, round(x - reach * aspect))
        # A whole row is a coarse step, so the far corner moves a little to meet the share.
        shares = scene.mask[top:, left:].cumsum(axis=0).cumsum(axis=1) / len(rows)
        for slack in (8, 32, WIDTH):
            nearby = np.arange(-slack, slack + 1)
            heights = (round(y + reach / aspect) - top + nearby).clip(0, HEIGHT - top - 1)
            widths = (round(x + reach * aspect) - left + nearby).clip(0, WIDTH - left - 1)
            row, column = divmod(int(np.abs(shares[np.ix_(heights, widths)] - share).argmin()), len(nearby))
            hidden = round(float(shares[heights[row], widths[column]]), 2)
            if hidden == share:
                break
        picture[top : top + heights[row] + 1, left : left + widths[column] + 1] = 0
    return replace(scene, picture=picture, attributes=scene.attributes | {"hidden": hidden})


def _pose_in_frame(cutout: Cutout, tilt: float, scale: float, bend: float, rng: np.random.Generator) -> Pose:
    """A random pose that leaves all of the object in view. Only its angles and bend are drawn again."""
    while True:
        pose = Pose(random_linear(tilt, scale, rng), np.zeros(2), Bend.random(bend, cutout.points, rng))
        low, high = _bounds(cutout, pose)
        if np.all(high - low < _FRAME - 1):
            return replace(pose, shift=rng.uniform(-low, _FRAME - 1 - high))


def _bounds(cutout: Cutout, pose: Pose) -> tuple[np.ndarray, np.ndarray]:
    """The corners of a box round the posed object, with a margin."""
    outermost = np.vstack([cutout.hull, cutout.points[::4]]) if pose.bend.phases.size else cutout.hull
    points = pose.to_scene(outermost)
    return points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN


def _pose_to_hide(
    occluder: Cutout, linear: np.ndarray, points: np.ndarray, share: float, rng: np.random.Generator
) -> Pose:
    """Slide the occluder off the points, in a random direction, until it covers ``share`` of them."""
    heading = rng.uniform(0, 2 * np.pi)
    middle, direction = points.mean(axis=0), np.array([np.cos(heading), np.sin(heading)])

    def pose_at(distance: float) -> Pose:
        return Pose(linear, middle + distance * direction - linear @ occluder.core)

    def covers(distance: float) -> bool:
        x, y = pose_at(distance).to_template(points).round().clip(0, _FRAME - 1).astype(int).T
        return bool(occluder.mask[y, x].mean() >= share)

    while not covers(0):
        linear = linear * 1.2
    near, far = 0.0, WIDTH * (1 + float(np.linalg.norm(linear)))
    while far - near > 0.1:
        halfway = (near + far) / 2
        near, far = (halfway, far) if covers(halfway) else (near, halfway)
    return pose_at(near)


def _lay(picture: np.ndarray, cutout: Cutout, pose: Pose) -> np.ndarray:
    """Draw the cut-out over the picture, and return the pixels of which it covers more than half."""
    covered = np.zeros((HEIGHT, WIDTH), bool)
    low, high = (np.clip(corner, 0, _FRAME).astype(int) for corner in _bounds(cutout, pose))
    if np.any(high <= low):
        return covered
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    # Each pixel averages enough samples to meet every pixel of the cut-out, so that shrinking does not alias.
    samples = int(np.ceil(0.9 / np.linalg.norm(pose.linear, -2)))
    size = tuple((high - low).tolist())
    fine = size[0] * samples, size[1] * samples
    if pose.bend.phases.size:
        grid = np.stack(np.meshgrid(np.arange(low[0], high[0]), np.arange(low[1], high[1])), axis=-1)
        source = cv2.resize(
            pose.to_template(grid.reshape(-1, 2)).astype(np.float32).reshape(grid.shape), fine
        )
        layer = cv2.remap(cutout.rgba, source, None, cv2.INTER_LINEAR)
    else:
        to_fine = np.column_stack([pose.linear * samples, (pose.shift - low + 0.5) * samples - 0.5])
        layer = cv2.warpAffine(cutout.rgba, to_fine, fine)
    layer = cv2.resize(layer, size, interpolation=cv2.INTER_AREA)
    opacity = layer[..., 3]
    through = cv2.multiply(picture[window], cv2.merge([255 - opacity] * 3), scale=1 / 255, dtype=cv2.CV_32F)
    picture[window] = through + cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB).astype(np.float32) / 255
    covered[window] = opacity > 127
    return covered


def _relight(picture: np.ndarray, amount: float, rng: np.random.Generator) -> np.ndarray:
    """A random gamma, smooth shading and a colour cast, over the whole scene."""
    gamma = float(np.exp(amount * rng.uniform(-1, 1)))
    shading = np.exp(0.4 * amount * smooth_noise(rng, 160, (HEIGHT, WIDTH)))
    cast = np.exp(0.3 * amount * rng.uniform(-1, 1, 3)).tolist()
    return np.minimum(picture**gamma * cv2.merge([shading * gain for gain in cast]), 1)
