"""Random deformations of a shape. Points are x + iy, with the shape centred and its long side 1.

Each kind draws a motion: a function of points and of an amount, which is the identity at the amount 0.
"""

import numpy as np
from scipy import ndimage
from scipy.interpolate import RBFInterpolator
from skimage.graph import MCP_Geometric

from segbench.datasets.deform.outlines import fill
from segbench.datasets.deform.warps import Warp

RASTER = 128  #: the side of the square, from -0.8 to 0.8, on which fields and limbs are drawn
PIXEL = 1.6 / RASTER


def spline(rng, polygons):
    """A thin-plate spline through a shaken grid of 3 x 3 to 5 x 5 points."""
    line = np.linspace(-0.6, 0.6, rng.integers(3, 6))
    knots = (line + 1j * line[:, None]).ravel()
    field = RBFInterpolator(_pairs(knots), 0.05 * _normal(rng, len(knots)))
    return lambda points, amount: points + amount * field(_pairs(points))


def noise(rng, polygons):
    """White noise under a Gaussian blur of 8 to 30 % of the shape."""
    sigma = 0.08 * (0.3 / 0.08) ** rng.random() / PIXEL
    field = ndimage.gaussian_filter(_normal(rng, RASTER, RASTER), sigma)
    field = 0.05 * (field - field.mean()) / field.std()
    return lambda points, amount: points + amount * _sampled(field, points)


def flow(rng, polygons):
    """The flow of a velocity field of waves of many lengths, as in ``deform``."""
    warp = Warp.draw(rng, rng.uniform(0.3, 0.8), rng.uniform(1.2, 3))
    return lambda points, amount: warp(points, 0.05 * amount)


def bend(rng, polygons):
    """An axis is bent into an arc or an S, and the shape tapers along it."""
    axis, (arc, wave, taper) = np.exp(2j * np.pi * rng.random()), rng.normal(size=3) * (0.7, 0.8, 0.15)
    line = np.linspace(-1, 1, 201)

    def move(points, amount):
        heading = np.exp(1j * amount * (arc * line + wave * line**2))
        spine = np.cumsum(heading) * (line[1] - line[0])
        along, across = (points / axis).real, (points / axis).imag
        rib = 1j * np.interp(along, line, heading) * across * np.exp(amount * taper * along)
        return axis * (np.interp(along, line, spine - spine[100]) + rib)

    return move


def joints(rng, polygons, strain=0.0):
    """Rigid limbs turn about 3 to 6 joints. A limb lies beyond a cut, as measured inside the shape."""
    inside = fill([polygon / PIXEL + (1 + 1j) * RASTER / 2 for polygon in polygons], (RASTER, RASTER))
    depth = ndimage.distance_transform_edt(inside)
    nearest = tuple(ndimage.distance_transform_edt(~inside, return_distances=False, return_indices=True))
    paths = MCP_Geometric(np.where(inside, 1.0, 20.0))
    ends = [np.unravel_index(depth.argmax(), depth.shape)]
    reach = paths.find_costs(ends)[0].copy()
    limbs = []
    for _ in range(rng.integers(3, 7)):
        far = paths.find_costs(ends)[0] * inside
        ends.append(np.unravel_index(far.argmax(), far.shape))
        tip = ends[rng.choice([-1, -1, rng.integers(1, len(ends))])]
        cut = rng.uniform(0.25, 0.7) * reach[tip]
        limb = _piece(inside & (reach > cut), tip)
        rows, columns = np.nonzero(limb & (reach < reach[limb].min() + 1.5))
        pivot = PIXEL * (columns.mean() + 1j * rows.mean() - (1 + 1j) * RASTER / 2)
        blend = min(max(len(rows) * rng.uniform(0.4, 1), 3), reach[tip] - cut)
        share = np.clip((reach - cut) / blend, 0, 1) * limb
        weight = (share**2 * (3 - 2 * share))[nearest]
        limbs.append((cut, weight, pivot, rng.uniform(-0.6, 0.6), strain * _normal(rng, 2)))

    def move(points, amount):
        moved = points
        for _, weight, pivot, turn, (growth, shear) in sorted(limbs, key=lambda limb: -limb[0]):
            share, arm = amount * _sampled(weight, points), moved - pivot
            moved = pivot + np.exp(share * (growth.real + 1j * turn)) * (arm + share * shear * arm.conj())
        return moved

    return move


def parts(rng, polygons):
    """As `joints`, but each limb also grows and shears."""
    return joints(rng, polygons, strain=0.1)


def posed(rng, polygons):
    """`joints`, and then a smooth warp."""
    pose, warp = joints(rng, polygons), rng.choice([spline, noise, flow])(rng, polygons)
    return lambda points, amount: warp(pose(points, amount), 0.6 * amount)


def handles(rng, polygons):
    """Moving least squares (Schaefer, McPhail and Warren, 2006), rigid or not, from 4 to 8 handles."""
    starts = rng.uniform(0.6, 1) * rng.choice(np.concatenate(polygons), rng.integers(4, 9), replace=False)
    moves, rigid = 0.04 * _normal(rng, len(starts)), rng.random() < 0.5

    def move(points, amount):
        weights = 1 / (abs(points[:, None] - starts) ** 2 + 0.03**2)
        weights /= weights.sum(axis=1, keepdims=True)
        ends = starts + amount * moves
        before, after = (each - (weights @ each)[:, None] for each in (starts, ends))
        factor = (weights * after * before.conj()).sum(axis=1) / (weights * abs(before) ** 2).sum(axis=1)
        return weights @ ends + (points - weights @ starts) * (factor / abs(factor) if rigid else factor)

    return move


def lens(rng, polygons):
    """Two patches swirl and swell, and the whole is seen in perspective."""
    centres, radii = 0.2 * _normal(rng, 2), rng.uniform(0.15, 0.35, 2)
    twists, (tilt, shear) = _normal(rng, 2).real * 0.15 + 0.35j * rng.normal(size=2), _normal(rng, 2)

    def move(points, amount):
        for centre, radius, twist in zip(centres, radii, twists, strict=True):
            arm = points - centre
            points = centre + arm * np.exp(amount * twist * np.exp(-(abs(arm / radius) ** 2) / 2))
        return (points + 0.04 * amount * shear * points.conj()) / (1 + 0.15 * amount * (tilt * points).real)

    return move


def _normal(rng, *shape):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def _pairs(points):
    return np.column_stack([points.real, points.imag])


def _sampled(field, points):
    where = np.array([points.imag, points.real]) / PIXEL + RASTER / 2
    return ndimage.map_coordinates(field, where, order=1, mode="nearest")


def _piece(mask, pixel):
    labels = ndimage.label(mask, np.ones((3, 3)))[0]
    return labels == labels[pixel]
