"""Flow as Middlebury's ``.flo``, KITTI's 16-bit PNG or ``.npy``: in pixels, x first, NaN where unknown."""

import struct
from pathlib import Path

import numpy as np

from segbench.errors import InputError
from segbench.formats.files import PathLike, check_size, reading, writing
from segbench.formats.images import read_raster

FLOW_SUFFIXES = frozenset({".flo", ".png", ".npy"})
_HEADER = struct.Struct("<4sii")
_UNKNOWN = 1e9


def read_flow(path: PathLike) -> np.ndarray:
    """A flow as float32 (H, W, 2). Unknown vectors, which ``.flo`` marks by values over 1e9, are NaN."""
    reader = {".flo": _read_flo, ".png": _read_kitti, ".npy": _read_npy}[flow_suffix(path)]
    with reading(path, "flow") as file:
        stored = reader(file)
    return as_flow(stored)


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
        else:
            import cv2

            stored = np.dstack([np.rint(np.where(known, flow, 0) * 64) + 32768, known]).astype(np.uint16)
            stream.write(cv2.imencode(".png", stored[..., ::-1])[1].tobytes())


def flow_suffix(path: PathLike) -> str:
    """The name's ending, which must be that of a flow format."""
    if (suffix := Path(path).suffix.lower()) not in FLOW_SUFFIXES:
        raise InputError(f"{path}: the name of a flow file must end in .flo, .npy or .png (KITTI's format).")
    return suffix


def _read_flo(file: Path) -> np.ndarray:
    with file.open("rb") as stream:
        tag, width, height = _HEADER.unpack(stream.read(_HEADER.size).ljust(_HEADER.size))
        if tag != b"PIEH":
            raise InputError(f"{file}: not a .flo file: it does not begin with the tag PIEH.")
        check_size(file, width, height)
        expected, found = _HEADER.size + 8 * width * height, file.stat().st_size
        if found != expected:
            fault = "truncated" if found < expected else "too long"
            raise InputError(
                f"{file}: {fault}: {width} x {height} vectors take {expected} bytes, not {found}."
            )
        return np.fromfile(stream, "<f4").reshape(height, width, 2)


def _read_kitti(file: Path) -> np.ndarray:
    raster = read_raster(file)
    if raster.white != 65535 or raster.values.ndim != 3:
        raise InputError(
            f"{file}: not KITTI's flow, which is 16-bit RGB. A picture of a flow cannot be read back."
        )
    return np.where(
        raster.values[..., 2:] > 0, (raster.values[..., :2].astype(np.float32) - 32768) / 64, np.nan
    )


def _read_npy(file: Path) -> np.ndarray:
    stored = np.lib.format.open_memmap(file, mode="r")
    if stored.ndim != 3 or stored.shape[2] != 2 or stored.dtype.kind not in "fiu":
        raise InputError(
            f"{file}: holds {stored.dtype} of shape {stored.shape}, but a flow is numbers of shape "
            "(height, width, 2), with x before y."
        )
    check_size(file, stored.shape[1], stored.shape[0])
    return stored
