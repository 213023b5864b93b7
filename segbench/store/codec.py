"""The bytes that predictions are stored as. Decoding runs no code."""

import base64
import io
import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import xxhash
import zstandard

from segbench.errors import InputError


def array_digest(array: np.ndarray) -> str:
    state = xxhash.xxh3_128(f"{array.dtype.str}{array.shape}".encode())
    state.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return state.hexdigest()


def encode_array(array: np.ndarray) -> bytes:
    """An array as a Zstandard frame of NumPy's ``.npy`` format.

    Of floats, each row along the first axis is first replaced by its difference from the row before, taken on
    the bits so that nothing is lost, and the bytes are sorted by significance. A smooth flow then shrinks.
    """
    buffer = io.BytesIO()
    np.save(buffer, _shuffled(array) if _is_shuffled(array) else array, allow_pickle=False)
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(buffer.getbuffer())


def decode_array(data: bytes) -> np.ndarray:
    """Format 1 has a zlib stream of the plain ``.npy``."""
    try:
        if not data.startswith(zstandard.FRAME_HEADER):
            return np.load(io.BytesIO(zlib.decompress(data)), allow_pickle=False)
        array = np.load(io.BytesIO(zstandard.decompress(data)), allow_pickle=False)
    except (zlib.error, zstandard.ZstdError, ValueError, EOFError) as error:
        raise InputError(f"a stored prediction is damaged ({error}). --force computes it again.") from None
    return _unshuffled(array) if _is_shuffled(array) else array


def _is_shuffled(array: np.ndarray) -> bool:
    return array.dtype.kind == "f" and array.ndim > 1 and array.size > 0 and array.itemsize <= 8


def _shuffled(array: np.ndarray) -> np.ndarray:
    bits = np.ascontiguousarray(array).view(f"<u{array.itemsize}")
    steps = bits.copy()
    steps[1:] -= bits[:-1]
    planes = steps.view(np.uint8).reshape(-1, array.itemsize).T
    return np.ascontiguousarray(planes).reshape(-1).view(array.dtype).reshape(array.shape)


def _unshuffled(array: np.ndarray) -> np.ndarray:
    planes = array.reshape(-1).view(np.uint8).reshape(array.itemsize, -1)
    steps = np.stack(list(planes), axis=1).view(f"<u{array.itemsize}").reshape(array.shape)
    return np.cumsum(steps, axis=0, dtype=steps.dtype).view(array.dtype)


def encode_extras(extras: Mapping[str, Any]) -> str:
    """Extras as JSON, with an array as ``{"$array": base64}``. What JSON cannot hold is kept as its repr."""
    return json.dumps(_plain(extras), separators=(",", ":")) if extras else ""


def decode_extras(text: str, *, arrays: bool = True) -> dict[str, Any]:
    """The extras again. Without ``arrays``, None stands for each array."""

    def restore(item: dict[str, Any]) -> Any:
        if "$array" not in item:
            return item
        return decode_array(base64.b64decode(item["$array"])) if arrays else None

    return json.loads(text, object_hook=restore) if text else {}


def _plain(value: Any) -> Any:
    if hasattr(value, "__array__"):  # tensors and series too
        with suppress(TypeError, RuntimeError):
            value = np.asarray(value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufU":
        if value.ndim == 0:
            return value.item()
        return {"$array": base64.b64encode(encode_array(value)).decode()}
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else repr(value)
