"""IDX files, in which MNIST and its relatives come."""

import gzip
import math
import struct
from pathlib import Path

import numpy as np

from segbench.errors import InputError
from segbench.formats.files import reading

#: Of one file. MNIST's training images are 47 million numbers.
MAX_NUMBERS = 1_000_000_000
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_GZIP = b"\x1f\x8b"


def read_idx(path: Path) -> np.ndarray:
    """The array in a file, gzipped or not whatever its name says: browsers unpack some downloads."""
    with reading(path, "IDX") as file:
        with file.open("rb") as stream:
            packed = stream.read(2) == _GZIP
        with gzip.open(file) if packed else file.open("rb") as stream:
            zero, code, axes = struct.unpack(">HBB", stream.read(4).ljust(4, b"\0"))
            if zero or code not in _TYPES or not axes:
                raise InputError(f"{file}: not an IDX file.")
            shape, kind = struct.unpack(f">{axes}I", stream.read(4 * axes)), np.dtype(_TYPES[code])
            claim = " x ".join(map(str, shape))
            if not 0 < math.prod(shape) <= MAX_NUMBERS:
                raise InputError(f"{file}: claims {claim} numbers; there must be from 1 to {MAX_NUMBERS:,}.")
            size = math.prod(shape) * kind.itemsize
            content = stream.read(size + 1)
    if len(content) != size:
        fault = "is cut short of" if len(content) < size else "holds more than"
        raise InputError(f"{path}: {fault} the {claim} numbers that its header claims.")
    return np.frombuffer(content, kind).reshape(shape).astype(kind.newbyteorder("="), copy=False)
