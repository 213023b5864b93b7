"""Pictures: any common format in, float32 in [0, 1] out."""

from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from segbench.errors import InputError
from segbench.formats.files import MAX_PIXELS, PathLike, check_size, reading, writing

IMAGE_SUFFIXES = frozenset(
    {
        ".png",
        ".jpg",
        ".jpeg",
        ".jfif",
        ".bmp",
        ".gif",
        ".tif",
        ".tiff",
        ".ppm",
        ".pgm",
        ".pbm",
        ".pnm",
        ".webp",
    }
)
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "PPM", "WEBP")
#: The weights of red, green and blue in brightness.
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True)
class Raster:
    """A picture's stored numbers, turned upright.

    Attributes
    ----------
    values : (H, W) or (H, W, 3), from 0 to ``white``. A palette is already applied.
    alpha : uint8 (H, W), or None if the picture is opaque.
    indices, palette : of a palette picture, (H, W) and (N, 3).
    lossy : the format disturbs values, as JPEG does.
    """

    values: np.ndarray
    white: float
    alpha: np.ndarray | None = None
    indices: np.ndarray | None = None
    palette: np.ndarray | None = None
    lossy: bool = False


def read_raster(path: PathLike) -> Raster:
    """Decode a picture at its full depth, and turn it as its EXIF orientation says."""
    # Given a name, Pillow maps an uncompressed TIFF into memory, and scrambles one that has an orientation.
    with reading(path, "a picture") as file, file.open("rb") as stream, _open(file, stream) as image:
        check_size(file, *image.size)
        if image.format != "MPO" and getattr(image, "is_animated", False):
            raise InputError(f"{file}: holds several frames or pages. Save the one that you mean by itself.")
        lossy = image.format in ("JPEG", "MPO", "WEBP") or image.info.get("compression") == "jpeg"
        # Only the decoder's arguments tell the stored depth: a raw mode, and for PPM the largest value.
        stored = "" if image.format == "BMP" else str([tile.args for tile in image.tile[:1]])
        deep_colour = image.mode in ("RGB", "RGBA") and (";16" in stored or "65535" in stored)
        ImageOps.exif_transpose(image, in_place=True)
        alpha = _alpha(image)
        if deep_colour:
            values = _deep_colour(file)
            return Raster(values[..., 0] if "LA;16" in stored else values, 65535, alpha)
        if image.mode == "P":
            indices = np.asarray(image)
            listed = np.array(image.getpalette("RGB"), np.uint8).reshape(-1, 3)
            colours = np.pad(listed, ((0, 256 - len(listed)), (0, 0)))
            used = colours[np.bincount(indices.ravel(), minlength=256) > 0]
            return Raster((colours[:, 0] if is_grey(used) else colours)[indices], 255, alpha, indices, listed)
        if image.mode == "F":
            return Raster(np.asarray(image), 1, alpha)
        if image.mode.startswith("I"):
            return Raster(np.asarray(image).astype(np.int32), 65535, alpha)
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        return Raster(
            np.asarray(image if image.mode == mode else image.convert(mode)), 255, alpha, lossy=lossy
        )


def read_image(path: PathLike) -> np.ndarray:
    """A picture as float32 in [0, 1]: (H, W) if it is stored grey, else RGB (H, W, 3).

    Transparent parts become black. A black drawing on a transparent ground would vanish so, and is
    returned white on black.
    """
    return to_image(read_raster(path), path)


def to_image(raster: Raster, path: PathLike) -> np.ndarray:
    """The picture that `read_image` returns, from its stored numbers."""
    low, high = raster.values.min(), raster.values.max()
    if not 0 <= low <= high <= raster.white:
        raise InputError(
            f"{path}: values run from {low:g} to {high:g}, outside 0..{raster.white}. "
            "Save it with 8 or 16 bits."
        )
    image = raster.values.astype(np.float32)
    image /= raster.white
    if raster.alpha is None:
        return image
    opacity = raster.alpha.astype(np.float32) / 255
    image *= opacity if image.ndim == 2 else opacity[..., None]
    return image if image.any() else opacity


def write_image(path: PathLike, image: np.ndarray) -> None:
    """Save a grey or RGB picture (uint8, bool, or float in [0, 1]) in the format that the name ends with.

    A grey PNG gets 16 bits if 8 would lose something; anything else is rounded to 8.
    """
    stored = np.asarray(image)
    if stored.dtype != np.uint8:
        exact = np.clip(stored.astype(np.float32), 0, 1)
        stored = np.rint(exact * 255).astype(np.uint8)
        if (
            exact.ndim == 2
            and Path(path).suffix.lower() == ".png"
            and np.abs(stored / 255 - exact).max() > 1e-6
        ):
            stored = np.rint(exact * 65535).astype(np.uint16)
    save(path, Image.fromarray(stored))


def save(path: PathLike, image: Image.Image) -> None:
    """Write a Pillow image, favouring speed over size."""
    if Path(path).suffix.lower() not in IMAGE_SUFFIXES:
        raise InputError(f"{path}: the name must end as a picture's does, such as .png.")
    with writing(path) as file:
        image.save(file, compress_level=1, quality=95)


def as_rgb(image: np.ndarray) -> np.ndarray:
    """The picture with three channels."""
    return image if image.ndim == 3 else np.repeat(image[..., None], 3, axis=2)


def as_grey(image: np.ndarray) -> np.ndarray:
    """A float picture with one channel."""
    if image.ndim == 2:
        return image
    return np.ascontiguousarray(image[..., 0]) if is_grey(image) else np.clip(image @ LUMA, 0, 1)


def is_grey(colours: np.ndarray) -> bool:
    """Whether the three channels on the last axis are equal throughout."""
    return bool((colours[..., 0] == colours[..., 1]).all() and (colours[..., 0] == colours[..., 2]).all())


def border(image: np.ndarray) -> np.ndarray:
    """The outermost pixels."""
    return np.concatenate([image[0], image[-1], image[1:-1, 0], image[1:-1, -1]])


def _open(file: Path, stream: BinaryIO) -> ImageFile.ImageFile:
    try:
        return Image.open(stream, formats=_FORMATS)
    except UnidentifiedImageError:
        raise InputError(f"{file}: damaged, or not a picture in {', '.join(_FORMATS)} format.") from None
    except Image.DecompressionBombError:
        raise InputError(f"{file}: claims more pixels than the limit of {MAX_PIXELS:,}.") from None


def _alpha(image: Image.Image) -> np.ndarray | None:
    if not image.has_transparency_data:
        return None
    if image.mode.startswith("I"):
        alpha = (np.asarray(image) != image.info["transparency"]) * np.uint8(255)
    else:
        alpha = np.asarray(image.convert("RGBA").getchannel("A"))
    return alpha if alpha.min() < 255 else None


def _deep_colour(file: Path) -> np.ndarray:
    """16-bit RGB, of which Pillow keeps the upper 8 bits only."""
    import cv2

    return cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)[..., ::-1].copy()
