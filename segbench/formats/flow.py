"""Flow as Middlebury's ``.flo``, KITTI's PNG, PFM or ``.npy``: in pixels, x first, NaN where unknown."""

import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from segbench.errors import AmbiguousError, InputError, unknown
from segbench.formats.files import PathLike, check_size, read_array, reading, writing
from segbench.formats.images import read_raster

FLOW_SUFFIXES = frozenset({".flo", ".png", ".pfm", ".npy"})
_HEADER = struct.Struct("<4sii")
_PFM_HEADER = re.compile(rb"P([Ff])\s+([0-9]+)\s+([0-9]+)\s+(-?)\S+[ \t]*\r?\n")
_UNKNOWN = 1e9
_REVERSED = " Its channels seem reversed: OpenCV writes the last one as red."


@dataclass(frozen=True)
class FlowReading:
    """How a set's arrays hold flow. The other formats fix this themselves. As text it is the reading line.

    Attributes
    ----------
    channels : "last" for (H, W, 2), or "first" for (2, H, W).
    order : "xy", or "yx" if the move along the rows comes first, as in scikit-image.
    """

    channels: str = "last"
    order: str = "xy"

    def __post_init__(self) -> None:
        for name, choices in (("channels", ("last", "first")), ("order", ("xy", "yx"))):
            if getattr(self, name) not in choices:
                raise unknown(name, getattr(self, name), choices)

    def __str__(self) -> str:
        return "" if self == FlowReading() else f"channels = {self.channels}, order = {self.order}"

    def read(self, path: PathLike) -> np.ndarray:
        """A flow as float32 (H, W, 2). Unknown vectors, which ``.flo`` marks by values over 1e9, are NaN."""
        if (suffix := flow_suffix(path)) == ".npy":
            return as_flow(self.arrange(read_array(path), path))
        with reading(path, "flow") as file:
            stored = {".flo": _read_flo, ".png": _read_kitti, ".pfm": _read_pfm}[suffix](file)
        return as_flow(stored)

    def arrange(self, array: np.ndarray, name: PathLike) -> np.ndarray:
        """A view of an array as (H, W, 2) with x first. A batch of one is unwrapped."""
        stored = array[0] if array.ndim == 4 and len(array) == 1 else array
        last, first = (stored.ndim == 3 and stored.shape[axis] == 2 for axis in (-1, 0))
        if stored.dtype == bool or not (first or last):
            raise InputError(
                f"{name}: holds {array.dtype} of shape {array.shape}, but a flow is numbers of shape "
                "(height, width, 2), with x before y."
            )
        if not (first if self.channels == "first" else last):
            other = "first" if first else "last"
            raise AmbiguousError(
                f"{name}: has the shape {array.shape}, not "
                f"{'(height, width, 2)' if first else '(2, height, width)'}.",
                f"Set {{set}}channels={other} to read it. If y comes before x, as in scikit-image, "
                f"also set {{set}}order=yx.",
            )
        flow = np.moveaxis(stored, 0, -1) if self.channels == "first" else stored
        check_size(name, flow.shape[1], flow.shape[0])
        return flow[..., ::-1] if self.order == "yx" else flow

    def check(self, files: Iterable[PathLike]) -> None:
        """Refuse, once, a set with arrays that need other options. Other faults show when a file is read."""
        for file in files:
            try:
                if Path(file).suffix.lower() == ".npy":
                    self.arrange(read_array(file), file)
            except AmbiguousError:
                raise
            except InputError:
                continue


def read_flow(path: PathLike) -> np.ndarray:
    """A flow that belongs to no set, so that no options apply."""
    try:
        return FlowReading().read(path)
    except AmbiguousError as error:
        raise error.without_options("Put the two components last, x before y.") from None


def as_flow(stored: np.ndarray) -> np.ndarray:
    """A float32 copy of (H, W, 2) numbers, in which a vector is NaN if either part marks it as unknown."""
    with np.errstate(over="ignore", invalid="ignore"):
        flow = np.array(stored, np.float32, order="C")
        known = np.abs(flow) <= _UNKNOWN
    flow[~(known[..., 0] & known[..., 1])] = np.nan
    return flow


def write_flow(path: PathLike, flow: np.ndarray) -> None:
    """Save a flow in the format that the name ends with. KITTI's keeps 1/64 pixel, up to 512 pixels."""
    suffix = flow_suffix(path)
    flow = np.asarray(flow, np.float32)
    known = np.isfinite(flow).all(axis=2, keepdims=True)
    if suffix == ".png" and np.abs(np.where(known, flow, 0)).max() > 511.98:
        raise InputError(f"{path}: KITTI's PNG cannot hold displacements of 512 pixels or more. Use .flo.")
    with writing(path) as file, file.open("wb") as stream:
        if suffix == ".npy":
            np.save(stream, flow)
        elif suffix == ".flo":
            stream.write(_HEADER.pack(b"PIEH", flow.shape[1], flow.shape[0]))
            stream.write(np.where(known, flow, 10 * _UNKNOWN).astype("<f4").tobytes())
        elif suffix == ".pfm":
            stream.write(b"PF\n%d %d\n-1\n" % flow.shape[1::-1])
            stream.write(np.pad(flow[::-1], ((0, 0), (0, 0), (0, 1))).astype("<f4").tobytes())
        else:
            import cv2

            stored = np.dstack([np.rint(np.where(known, flow, 0) * 64) + 32768, known]).astype(np.uint16)
            stream.write(cv2.imencode(".png", stored[..., ::-1])[1].tobytes())


def flow_suffix(path: PathLike) -> str:
    """The name's ending, which must be that of a flow format."""
    if (suffix := Path(path).suffix.lower()) not in FLOW_SUFFIXES:
        raise InputError(
            f"{path}: the name of a flow file must end in .flo, .npy, .pfm or .png (KITTI's format)."
        )
    return suffix


def _read_flo(file: Path) -> np.ndarray:
    with file.open("rb") as stream:
        tag, width, height = _HEADER.unpack(stream.read(_HEADER.size).ljust(_HEADER.size))
        if tag != b"PIEH":
            raise InputError(f"{file}: not a .flo file: it does not begin with the tag PIEH.")
        return _read_floats(file, stream, (height, width, 2), "<f4")


def _read_pfm(file: Path) -> np.ndarray:
    with file.open("rb") as stream:
        header = _PFM_HEADER.match(stream.read(100))
        if header is None or header[1] == b"f":
            raise InputError(f"{file}: not a PFM file of three channels (PF), as a flow is.")
        stream.seek(header.end())
        shape = int(header[3]), int(header[2]), 3
        stored = _read_floats(file, stream, shape, "<f4" if header[4] else ">f4")[::-1]
    if stored[..., 2].any() and not (stored[..., 2] == 1).all():
        raise InputError(
            f"{file}: its third channel is in use, but a flow's PFM holds x, "
            f"y and 0.{_REVERSED if not stored[..., 0].any() else ''}"
        )
    return stored[..., :2]


def _read_floats(file: Path, stream: BinaryIO, shape: tuple[int, int, int], kind: str) -> np.ndarray:
    """The rest of a file, which must be just these."""
    height, width, channels = shape
    check_size(file, width, height)
    expected, found = stream.tell() + 4 * channels * width * height, file.stat().st_size
    if found != expected:
        fault = "truncated" if found < expected else "too long"
        raise InputError(f"{file}: {fault}: {width} x {height} vectors take {expected} bytes, not {found}.")
    return np.fromfile(stream, kind).reshape(shape)


def _read_kitti(file: Path) -> np.ndarray:
    raster = read_raster(file)
    if raster.white != 65535 or raster.values.ndim != 3:
        raise InputError(
            f"{file}: not KITTI's flow, which is 16-bit RGB. A picture of a flow cannot be read back."
        )
    red, _, blue = np.moveaxis(raster.values, 2, 0)
    if blue.max() > 1:
        hint = (
            _REVERSED if red.max() <= 1 else " Save other layouts, such as Virtual KITTI's, as .flo or .npy."
        )
        raise InputError(
            f"{file}: not KITTI's flow, whose blue is only ever 0 or 1: here it reaches {blue.max()}.{hint}"
        )
    flow = (raster.values[..., :2].astype(np.float32) - 32768) / 64
    # Signed or unshifted numbers land at the ends of the range, in x and in y at once.
    if blue.any() and (np.abs(flow[blue > 0][::16]).min(axis=1) > 384).mean() > 0.5:
        raise InputError(
            f"{file}: not KITTI's flow, which stores 64 times the move plus 32768: "
            "most vectors would be longer than 500 pixels."
        )
    return np.where(blue[..., None] > 0, flow, np.nan)
