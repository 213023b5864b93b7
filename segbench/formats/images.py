"""Pictures: any common format in, float32 in [0, 1] out."""

import struct
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from segbench.errors import InputError
from segbench.formats.files import MAX_PIXELS, PathLike, check_size, reading, writing
from segbench.formats.held import Held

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
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
#: The stored values that stand for black and for white.
Span = tuple[float, float]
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
    bilevel : it has one bit a pixel.
    inverted : its stored numbers are the reverse of ``values``: it asks to show 0 as white.
    has_alpha : it has an alpha channel, be that opaque throughout.
    """

    values: np.ndarray
    white: float
    alpha: np.ndarray | None = None
    indices: np.ndarray | None = None
    palette: np.ndarray | None = None
    lossy: bool = False
    bilevel: bool = False
    inverted: bool = False
    has_alpha: bool = False


def read_raster(path: PathLike) -> Raster:
    """Decode a picture at its full depth, and turn it as its EXIF orientation says."""
    if isinstance(path, Held):
        return _held_raster(path)
    # Given a name, Pillow maps an uncompressed TIFF into memory, and scrambles one that has an orientation.
    with reading(path, "a picture") as file, file.open("rb") as stream:
        return decode_raster(stream, file)


def decode_raster(stream: BinaryIO, file: Path) -> Raster:
    """What `read_raster` returns, from bytes that lie in ``file``."""
    if (numbers := _tiff_numbers(file, stream)) is not None:
        return array_raster(numbers, file)
    with _open(file, stream) as image:
        return _decode(file, stream, image)


def array_raster(array: np.ndarray, path: PathLike) -> Raster:
    """The numbers of a TIFF or ``.npy`` file as a picture. Axes of length 1 beyond its own are dropped."""
    while array.ndim > 2 and 1 in (array.shape[0], array.shape[-1]):
        array = array[..., 0] if array.shape[-1] == 1 else array[0]
    if (array.ndim != 2 and array.shape[2:] != (3,)) or array.dtype.kind not in "biuf":
        raise InputError(
            f"{path}: holds {array.dtype} of shape {array.shape}, not numbers of shape (height, width)."
        )
    check_size(path, array.shape[1], array.shape[0])
    array = np.array(array, array.dtype.newbyteorder("="), order="C")
    if array.dtype == bool:
        return Raster(array * np.uint8(255), 255, bilevel=True)
    if array.dtype.kind == "f":
        return Raster(array.astype(np.float32, copy=False), 1)
    return Raster(array, 255 if array.dtype == np.uint8 else 65535)


def is_deep(path: PathLike) -> bool:
    """Whether a picture may have more than 8 bits, as far as its header tells."""
    if isinstance(path, Held):
        return path.array.dtype != np.uint8
    with reading(path, "a picture") as file, file.open("rb") as stream:
        if stream.read(4) in _TIFF_SIGNATURES:
            return True
        with _open(file, stream) as image:
            return image.mode[0] in "IF" or _has_deep_colour(image)


def read_image(path: PathLike, span: Span | None = None) -> np.ndarray:
    """A picture as float32 in [0, 1]: (H, W) if it is stored grey, else RGB (H, W, 3).

    Transparent parts become black. A black drawing on a transparent ground would vanish so, and is
    returned white on black. ``span`` applies if the picture has more than 8 bits.
    """
    return to_image(read_raster(path), path, span)


def to_image(raster: Raster, path: PathLike, span: Span | None = None) -> np.ndarray:
    """The picture that `read_image` returns, from its stored numbers."""
    low, high = raster.values.min(), raster.values.max()
    if not np.isfinite([low, high]).all():
        raise InputError(f"{path}: holds NaN or infinite values.")
    image = raster.values.astype(np.float32)
    if span is not None and needs_span(raster, span):
        image -= span[0]
        image /= span[1] - span[0]
        image.clip(0, 1, out=image)
    elif 0 <= low <= high <= raster.white:
        image /= raster.white
    else:
        raise InputError(
            f"{path}: values run from {low:g} to {high:g}, outside 0..{raster.white}. "
            "Save it with 8 or 16 bits."
        )
    if raster.alpha is None:
        return image
    opacity = raster.alpha.astype(np.float32) / 255
    image *= opacity if image.ndim == 2 else opacity[..., None]
    return image if image.any() else opacity


def needs_span(raster: Raster, span: Span) -> bool:
    """Whether a set's span applies to a picture. Bytes, and floats in [0, 1], have their own."""
    if raster.white == 1 and span[1] > 1:
        return bool(raster.values.min() < 0 or raster.values.max() > 1)
    return raster.white != 255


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


def _held_raster(held: Held) -> Raster:
    if held.array.shape[2:] != (4,) or held.array.dtype != np.uint8:
        return array_raster(held.array, held)
    colours, alpha = array_raster(held.array[..., :3], held), held.array[..., 3]
    return replace(colours, alpha=alpha if alpha.min() < 255 else None, has_alpha=True)


def _decode(file: Path, stream: BinaryIO, image: ImageFile.ImageFile) -> Raster:
    check_size(file, *image.size)
    if image.format != "MPO" and getattr(image, "is_animated", False):
        raise _several_frames(file)
    lossy = image.format in ("JPEG", "MPO", "WEBP") or image.info.get("compression") == "jpeg"
    deep_colour, deep_grey = _has_deep_colour(image), "LA;16" in _decoder_arguments(image)
    inverted = getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == 0
    ImageOps.exif_transpose(image, in_place=True)
    alpha = _alpha(image)
    if deep_colour:
        values = _deep_colour(stream)
        return Raster(values[..., 0] if deep_grey else values, 65535, alpha)
    if image.mode == "P":
        indices = np.asarray(image)
        listed = np.array(image.getpalette("RGB"), np.uint8).reshape(-1, 3)
        colours = np.pad(listed, ((0, 256 - len(listed)), (0, 0)))
        used = colours[np.bincount(indices.ravel(), minlength=256) > 0]
        values = (colours[:, 0] if is_grey(used) else colours)[indices]
        inverted = bool((np.arange(255, -1, -1) == colours.T).all())
        return Raster(values, 255, alpha, indices, listed, inverted=inverted)
    if image.mode == "F":
        return Raster(np.asarray(image), 1, alpha)
    if image.mode.startswith("I"):
        return Raster(np.asarray(image).astype(np.int32), 65535, alpha)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    values = np.asarray(image if image.mode == mode else image.convert(mode))
    bilevel, has_alpha = image.mode == "1", image.mode in ("LA", "RGBA")
    return Raster(values, 255, alpha, lossy=lossy, bilevel=bilevel, inverted=inverted, has_alpha=has_alpha)


def _tiff_numbers(file: Path, stream: BinaryIO) -> np.ndarray | None:
    """A TIFF of signed, floating or wide numbers, few of which Pillow reads. None for any other file."""
    signature = stream.read(4)
    stream.seek(0)
    if signature not in _TIFF_SIGNATURES:
        return None
    import tifffile

    try:
        tiff = tifffile.TiffFile(stream)
        page = tiff.pages.first
    except (tifffile.TiffFileError, IndexError, struct.error):
        raise _damaged(file) from None
    if page.dtype in (bool, np.uint8, np.uint16) or page.compression not in tifffile.TIFF.DECOMPRESSORS:
        return None
    check_size(file, page.imagewidth, page.imagelength)
    if len(tiff.pages) > 1 or page.imagedepth > 1 or page.samplesperpixel > 4:
        raise _several_frames(file)
    numbers = np.moveaxis(page.asarray(), 0, -1) if page.axes[0] == "S" else page.asarray()
    orientation = page.tags.valueof("Orientation", 1)
    numbers = numbers.swapaxes(0, 1) if orientation > 4 else numbers
    return numbers[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _decoder_arguments(image: ImageFile.ImageFile) -> str:
    """Only these tell the stored depth: a raw mode, and for PPM the largest value."""
    return "" if image.format == "BMP" else str([tile.args for tile in image.tile[:1]])


def _has_deep_colour(image: ImageFile.ImageFile) -> bool:
    stored = _decoder_arguments(image)
    return image.mode in ("RGB", "RGBA") and (";16" in stored or "65535" in stored)


def _several_frames(file: Path) -> InputError:
    return InputError(f"{file}: holds several frames or pages. Save the one that you mean by itself.")


def _damaged(file: Path) -> InputError:
    return InputError(f"{file}: damaged, or not a picture in {', '.join(_FORMATS)} format.")


def _open(file: Path, stream: BinaryIO) -> ImageFile.ImageFile:
    try:
        return Image.open(stream, formats=_FORMATS)
    except UnidentifiedImageError:
        raise _damaged(file) from None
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


def _deep_colour(stream: BinaryIO) -> np.ndarray:
    """16-bit RGB, of which Pillow keeps the upper 8 bits only."""
    import cv2

    stream.seek(0)
    return cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)[
        ..., ::-1
    ].copy()
