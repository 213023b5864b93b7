"""Masks and silhouettes, however they were saved."""

import re
from typing import NoReturn

import numpy as np
from PIL import Image

from segbench.errors import InputError, unknown
from segbench.formats.files import PathLike
from segbench.formats.images import Raster, border, is_grey, read_raster, save
from segbench.ranges import check_real

#: A grey value, a palette index, a colour as "#rrggbb", or a keyword.
Value = int | str | None
POLARITIES = ("light", "dark")

# A mask with no more values than this holds labels; with more, it has soft edges or noise.
_FEW_VALUES = 8
# Likewise the values of a mask that is nowhere brighter than this, and the indices of a palette this small.
_SMALL_LABELS = 64


class NotBinaryError(InputError):
    """The file holds something other than one object on a background."""


def read_mask(
    path: PathLike,
    *,
    object: Value = None,
    void: Value = None,
    threshold: float | None = None,
    polarity: str | None = None,
) -> tuple[np.ndarray, np.ndarray | None]:
    """Read a mask. Returns it as bool (H, W), and where it is valid (None if it has no void pixels).

    Parameters
    ----------
    object : the value, palette index or "#rrggbb" of the object among several, or "all" for every one.
    void : the value of unlabelled pixels, or "none". By default it is 128 in a mask that holds just 0, 128
        and 255, and index 255 in a palette mask.
    threshold : the object is whatever is brighter than this stored value.
    polarity : "light" or "dark", the object's shade. By default it is light, but a mask whose whole border
        is light is refused as ambiguous.
    """
    check_options(object, void, threshold, polarity)
    mask, valid = _decode(read_raster(path), path, object, void, threshold, polarity)
    if polarity is None and object is None and border(mask).mean() > 0.98 and not mask.all():
        raise InputError(
            f"{path}: white all round its border, so the object may be the black part. "
            "Set polarity=dark if it is, or polarity=light if it is not."
        )
    return mask, valid


def read_silhouette(path: PathLike, *, polarity: str | None = None) -> np.ndarray:
    """Read a shape as bool (H, W). By default the background is what clearly fills the border."""
    return to_silhouette(read_raster(path), path, polarity)


def to_silhouette(raster: Raster, path: PathLike, polarity: str | None = None) -> np.ndarray:
    """The shape that `read_silhouette` returns, from its stored numbers."""
    check_options(polarity=polarity)
    mask, _ = _decode(raster, path, None, "none", None, polarity)
    if polarity is not None or raster.alpha is not None:
        return mask
    light = border(mask).mean()
    if 1 / 3 < light < 2 / 3:
        raise InputError(
            f"{path}: neither black nor white clearly fills the border, so either could be the shape. "
            "Set polarity=light for a white shape or polarity=dark for a black one."
        )
    return ~mask if light > 0.5 else mask


def write_mask(path: PathLike, mask: np.ndarray, valid: np.ndarray | None = None) -> None:
    """Save a mask as 0 and 255, with 128 where it is not ``valid``."""
    stored = np.asarray(mask, bool) * np.uint8(255)
    if valid is not None:
        stored[~valid] = 128
    save(path, Image.fromarray(stored))


def check_options(
    object: Value = None, void: Value = None, threshold: float | None = None, polarity: str | None = None
) -> None:
    """Refuse options of `read_mask` that mean nothing."""
    for name, value, keyword in (("object", object, "all"), ("void", void, "none")):
        if value is not None and not re.fullmatch(rf"[0-9]+|#[0-9a-fA-F]{{6}}|{keyword}", str(value)):
            raise InputError(
                f"{name} must be a whole number, a colour as #rrggbb or {keyword}, not {value!r}."
            )
    if threshold is not None:
        check_real("threshold", threshold, 0)
    if threshold is not None and object is not None:
        raise InputError("object and threshold both say what the object is. Give one of them.")
    if polarity is not None and polarity not in POLARITIES:
        raise unknown("polarity", polarity, POLARITIES)


def _decode(
    raster: Raster, path: PathLike, object: Value, void: Value, threshold: float | None, polarity: str | None
) -> tuple[np.ndarray, np.ndarray | None]:
    if (
        raster.alpha is not None
        and object is None
        and threshold is None
        and _is_cut_out(raster, raster.alpha)
    ):
        return raster.alpha > raster.alpha.max() / 2, None
    indices = _label_indices(raster)
    values = raster.values if indices is None else indices
    if values.ndim == 3 and is_grey(values):
        values = values[..., 0]
    if values.dtype.kind == "f" or values.min() < 0:
        if not (np.isfinite(values).all() and values.min() >= 0):
            raise InputError(f"{path}: a mask cannot hold negative or infinite values, or NaN.")
        values = np.rint(values * (255 if values.max() <= 1 else 1)).astype(np.int32)

    def equal(value: int | str) -> np.ndarray:
        if not str(value).startswith("#"):
            return np.asarray(_channels(values == int(value)).all(axis=2))
        colour = np.array(list(bytes.fromhex(str(value)[1:]))) * (raster.white // 255)
        return (np.abs(_channels(raster.values) - colour) <= (48 if raster.lossy else 0)).all(axis=2)

    if void is None:
        void = _usual_void(values, indices is not None) if threshold is None else "none"
        void = "none" if str(void) == str(object) else void
    ignored = np.zeros(values.shape[:2], bool) if void == "none" else equal(void)
    blank = ignored if raster.alpha is None or not raster.alpha.any() else ignored | (raster.alpha == 0)
    if object not in (None, "all"):
        mask = equal(str(object))
    else:
        shades = _channels(values)
        if polarity == "dark" and threshold is None:
            shades = shades.max() - shades if shades.any() else shades + 1
        shades = shades * ~blank[..., None] if blank.any() else shades
        if threshold is not None:
            mask = (shades.max(axis=2) > threshold) != (polarity == "dark")
        elif object == "all":
            mask = shades.max(axis=2) > (32 if raster.lossy else 0)
        else:
            mask = _one_object(shades, path, indices is not None, raster.lossy)
    return mask & ~blank, ~ignored if ignored.any() else None


def _channels(values: np.ndarray) -> np.ndarray:
    return values if values.ndim == 3 else values[..., None]


def _is_cut_out(raster: Raster, alpha: np.ndarray) -> bool:
    """Whether the alpha channel is the mask, and not just the ground of a few painted labels."""
    if alpha.min() == alpha.max():
        return not alpha.any() and raster.values.min() == raster.values.max()
    if alpha.min() > alpha.max() / 2:
        return False
    visible = _channels(raster.values)[alpha == alpha.max()]
    colours = np.unique(visible[:: len(visible) // 50_000 + 1], axis=0)
    # Opaque black beside a colour is a drawing's ink. Beside white, or in a palette, it is a mask's ground.
    inked = raster.indices is None and not colours[0].any() and np.ptp(colours, axis=1).any()
    return bool(inked or not 1 < len(colours) <= _FEW_VALUES)


def _label_indices(raster: Raster) -> np.ndarray | None:
    """A palette's indices if they are labels; None if it only stores shades, as an editor's palette does."""
    if raster.indices is None or raster.palette is None:
        return None
    used = np.flatnonzero(np.bincount(raster.indices.ravel()))
    if is_grey(raster.palette) or len(used) > _SMALL_LABELS or used[-1] >= len(raster.palette):
        return None
    only_greys = raster.values.ndim == 2 and used[-1] != 255
    black_elsewhere = raster.palette[0].any() and not raster.palette[used].any(axis=1).all()
    return None if only_greys or black_elsewhere else raster.indices


def _usual_void(values: np.ndarray, indexed: bool) -> int | str:
    if indexed:
        return 255
    grey = values == 128
    return (
        128
        if grey.any() and values.max() == 255 and (grey | (values == 0) | (values == 255)).all()
        else "none"
    )


def _one_object(shades: np.ndarray, path: PathLike, indexed: bool, lossy: bool) -> np.ndarray:
    """Split (H, W, C) values into object and background, provided that they hold nothing else."""
    level = shades.max(axis=2)
    brightest = int(level.max())
    if shades.shape[2] == 1 and not ((level != 0) & (level != brightest)).any():
        return level != 0
    codes = level if shades.shape[2] == 1 else shades.astype(np.int64) @ [1 << 32, 1 << 16, 1]
    distinct, first = np.unique(codes[_changes(codes)], return_index=True)
    colours = shades[_changes(codes)][first][distinct != 0]
    if len(colours) == 1:
        return level != 0
    if indexed or brightest <= _SMALL_LABELS:
        _refuse_objects(path, colours)

    top = np.percentile(level[level > brightest / 2], 75)
    flat = _flat(codes)
    exact = len(colours) <= _FEW_VALUES and not lossy
    if not exact and _is_photograph(level, top, flat):
        raise NotBinaryError(
            f"{path}: looks like a photograph, not a mask. If it shows the object on black, "
            "set threshold=20 to take whatever is brighter than 20."
        )

    # Soft edges and stray pixels form no flat patches; a second object does.
    _, first, area = np.unique(codes[flat], return_index=True, return_counts=True)
    patches = shades[flat][first][area >= (1 if exact else 16)].astype(np.int64)
    noise = 0 if exact else top * (0.2 if lossy else 0.03)
    if level.min() <= 0.15 * top:
        patches = patches[patches.max(axis=1) > level.min() + noise]
    if len(patches) and (np.ptp(patches, axis=0).max() > noise or patches.max() < 0.7 * top):
        _refuse_objects(path, colours if exact else patches)
    return level > top / 2


def _is_photograph(level: np.ndarray, top: float, flat: np.ndarray) -> bool:
    """Whether shades between background and object occur where a soft edge cannot explain them."""
    import cv2

    low, high = level <= 0.15 * top, level >= 0.85 * top
    middle = ~(low | high | flat)
    reach = np.ones((2 * max(5, max(level.shape) // 60) + 1,) * 2, np.uint8)
    on_edge = cv2.dilate(low.view(np.uint8), reach) & cv2.dilate(high.view(np.uint8), reach)
    astray = np.count_nonzero(middle & (on_edge == 0))
    broad = middle.sum() > high.sum() and (middle & _flat(middle)).sum() > middle.sum() / 4
    return bool(broad or middle.mean() > 0.3 or astray > max(middle.sum() / 4, np.count_nonzero(~low) / 50))


def _changes(codes: np.ndarray) -> np.ndarray:
    """The pixels that differ from their left neighbour: few in a mask, yet every value is among them."""
    changed = np.ones(codes.shape, bool)
    changed[:, 1:] = codes[:, 1:] != codes[:, :-1]
    return changed


def _flat(codes: np.ndarray) -> np.ndarray:
    """The pixels whose 3 x 3 neighbourhood holds one value."""
    rows = (codes[:, :-2] == codes[:, 1:-1]) & (codes[:, 2:] == codes[:, 1:-1])
    centre = codes[:, 1:-1]
    flat = np.zeros(codes.shape, bool)
    flat[1:-1, 1:-1] = (
        rows[:-2] & rows[1:-1] & rows[2:] & (centre[:-2] == centre[1:-1]) & (centre[2:] == centre[1:-1])
    )
    return flat


def _refuse_objects(path: PathLike, colours: np.ndarray) -> NoReturn:
    scale = 257 if colours.max() > 255 else 1
    names = [
        str(colour[0]) if len(colour) == 1 else "#" + bytes((colour // scale).tolist()).hex()
        for colour in colours[:_FEW_VALUES]
    ]
    raise NotBinaryError(
        f"{path}: holds several objects ({', '.join(names)}{', ...' * (len(colours) > len(names))}). "
        f"Set object={names[0]} to choose one, object=all to merge them, or void={names[-1]} if that marks "
        "unlabelled pixels."
    )
