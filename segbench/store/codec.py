"""The bytes that predictions are stored as. Decoding runs no code."""

import base64
import io
import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np


def encode_array(array: np.ndarray) -> bytes:
    """An array as a zlib stream of NumPy's ``.npy`` format. Floats hardly shrink, so they are not tried."""
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return zlib.compress(buffer.getbuffer(), level=0 if array.dtype.kind == "f" else 1)


def decode_array(data: bytes) -> np.ndarray:
    return np.load(io.BytesIO(zlib.decompress(data)), allow_pickle=False)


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
