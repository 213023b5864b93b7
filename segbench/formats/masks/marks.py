"""The numbers that a mask's file holds. Nothing here says which of them is the object."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from segbench.errors import InputError
from segbench.formats.files import PathLike, read_array
from segbench.formats.images import IMAGE_SUFFIXES, LUMA, Raster, array_raster, is_grey, read_raster

MASK_SUFFIXES = IMAGE_SUFFIXES | {".npy"}
#: A mask with no more values than this holds labels; with more, it may have soft edges or noise.
FEW_VALUES = 8
#: Values up to this are numbers of labels, and too dark to be meant as shades.
SMALL_LABELS = 64
#: How far, out of 255, JPEG may move a plain colour.
JPEG_NOISE = 32
# How far resizing may take a probability out of [0, 1].
_OVERSHOOT = 0.25
_LARGEST = 1e15

#: ``index``: a palette's. ``share``: bools, floats in [0, 1], opacity or a colour map, scaled to 0..255.
#: ``deep``: numbers of more than 8 bits.
Kind = Literal["index", "grey", "colour", "deep", "share"]


class Label(NamedTuple):
    """A value that files of one kind use: a number, or red, green and blue."""

    kind: Kind
    value: tuple[int, ...]

    def __str__(self) -> str:
        if len(self.value) == 1:
            return str(self.value[0])
        return "#" + bytes(part // 257 if self.kind == "deep" else part for part in self.value).hex()

    @property
    def brightness(self) -> float:
        return float(np.sum(LUMA * self.value))

    @property
    def is_white(self) -> bool:
        return self.value in ((255,), (65535,))


@dataclass(frozen=True)
class Marks:
    """A mask's pixels.

    Attributes
    ----------
    values : (H, W, 1) or (H, W, 3).
    unit : what a stored 1 has become in ``values``.
    palette : (256, 3), the colour of each value where the file has a palette or a colour map.
    inverted : the file asks to show its high values dark, as tifffile and ImageJ do for masks.
    clear : the ground is transparent, and has become 0. Such a file has no polarity.
    opaque : the file has an alpha channel, but no transparent pixel.
    """

    values: np.ndarray
    kind: Kind
    unit: int = 1
    palette: np.ndarray | None = None
    lossy: bool = False
    inverted: bool = False
    clear: bool = False
    opaque: bool = False

    @property
    def white(self) -> int:
        return 65535 if self.kind == "deep" else 255

    @property
    def level(self) -> np.ndarray:
        """Each pixel's brightest channel."""
        channels = np.moveaxis(self.values, 2, 0)
        return channels[0] if len(channels) == 1 else np.maximum(np.maximum(*channels[:2]), channels[2])

    def label(self, value: np.ndarray) -> Label:
        whole = np.rint(value).astype(np.int64).tolist()
        return Label(self.kind, tuple(whole[:1] if len(set(whole)) == 1 else whole))

    def swatch(self, pixels: np.ndarray) -> "Marks":
        """Some (N, C) of its pixels, as a picture of one row."""
        return replace(self, values=pixels[None].copy())


def read_stored(path: PathLike) -> Raster:
    """A picture, or an array that NumPy saved."""
    return array_raster(read_array(path), path) if Path(path).suffix.lower() == ".npy" else read_raster(path)


def to_marks(raster: Raster, path: PathLike, *, as_shown: bool = False, cut_out: bool = True) -> Marks:
    """Decode a mask.

    Parameters
    ----------
    as_shown : take an inverted file's shades as a viewer shows them, and not its stored numbers.
    cut_out : if transparency alone outlines something, take that and not the colours.
    """
    marks = _opaque_marks(raster, path, as_shown)
    alpha = raster.alpha
    if alpha is None or (alpha.min() > alpha.max() / 2) or (not alpha.any() and np.ptp(raster.values) > 0):
        return replace(marks, opaque=raster.has_alpha)
    visible = alpha > alpha.max() / 2
    if cut_out and _is_cut_out(marks, marks.values[alpha == alpha.max()]):
        return Marks(visible[..., None] * np.uint8(255), "share", 255, clear=True)
    return replace(marks, values=marks.values * visible[..., None], clear=True)


def _opaque_marks(raster: Raster, path: PathLike, as_shown: bool) -> Marks:
    values = raster.values if raster.values.ndim == 3 else raster.values[..., None]
    if values.dtype.itemsize > 2 and not (np.abs(values) < _LARGEST).all():
        raise InputError(f"{path}: a mask cannot hold NaN, or values beyond {_LARGEST:g}.")
    if values.dtype.kind == "f":
        return _float_marks(values)
    if (
        raster.indices is not None
        and raster.palette is not None
        and _holds_labels(raster.indices, raster.palette)
    ):
        palette = np.pad(raster.palette, ((0, 256 - len(raster.palette)), (0, 0)))
        return Marks(raster.indices[..., None], "index", palette=palette)
    if raster.inverted and not as_shown:
        values = 255 - values
    kind: Kind = "deep" if raster.white > 255 else "colour" if values.shape[2] == 3 else "grey"
    if kind == "colour" and (shares := _from_colour_map(values, raster.lossy)) is not None:
        return Marks(shares[..., None], "share", palette=_viridis(), lossy=raster.lossy)
    if values.shape[2] == 3 and is_grey(values):
        values = values[..., :1]
    if raster.bilevel:
        return Marks(values, "share", 255, inverted=raster.inverted)
    return Marks(values, kind, lossy=raster.lossy, inverted=raster.inverted)


def _float_marks(values: np.ndarray) -> Marks:
    values = values[..., :1] if values.shape[2] == 3 and is_grey(values) else values
    if values.min() >= -_OVERSHOOT and values.max() <= 1 + _OVERSHOOT:
        return Marks(values.clip(0, 1).astype(np.float32) * 255, "share", 255)
    return Marks(values, "deep")


def _holds_labels(indices: np.ndarray, palette: np.ndarray) -> bool:
    """Whether a palette's indices are labels. An editor's palette only stores shades, in any order."""
    used = np.flatnonzero(np.bincount(indices.ravel()))
    if used[-1] >= len(palette):
        return True
    colours = palette[used]
    if is_grey(palette) or (palette[0].any() and not colours.any(axis=1).all()):
        return False
    # Pillow's default palette has white at 225, and an editor's has a grey for each step of a soft edge.
    shades = is_grey(colours) and (colours.max() > 250 or len(used) > FEW_VALUES) and used[-1] != 255
    return len(used) <= SMALL_LABELS and not shades


def _is_cut_out(marks: Marks, visible: np.ndarray) -> bool:
    """Whether what is visible is a photograph or a drawing in black, and not a few painted labels."""
    colours = np.unique(visible[:: len(visible) // 50_000 + 1], axis=0)
    # Opaque black beside a colour is a drawing's ink. Beside white, or in a palette, it is a mask's ground.
    inked = not colours[0].any() and (len(colours) == 1 or np.ptp(colours, axis=1).any())
    return bool(inked or (len(colours) > FEW_VALUES and marks.kind != "index"))


@cache
def _viridis() -> np.ndarray:
    import cv2

    return cv2.applyColorMap(np.arange(256, dtype=np.uint8)[None], cv2.COLORMAP_VIRIDIS)[0, :, ::-1].copy()


def _from_colour_map(colours: np.ndarray, lossy: bool) -> np.ndarray | None:
    """The values behind a picture in matplotlib's default colours, or None if it is not one."""
    sparse = colours[:: len(colours) // 16 + 1, :: colours.shape[1] // 16 + 1].reshape(-1, 3)
    if not sparse.any(axis=1).all() or is_grey(sparse):
        return None
    table = _viridis().astype(np.int16)
    misfit = np.abs(sparse[:, None] - table).max(axis=2).min(axis=1)
    if np.median(misfit) > 6 if lossy else misfit.max() > 2:
        return None
    # The map was made to grow steadily in brightness, which is also what JPEG keeps best.
    steps = np.maximum.accumulate(table @ LUMA)
    return np.rint(np.interp(colours @ LUMA, steps, np.arange(256))).astype(np.uint8)
