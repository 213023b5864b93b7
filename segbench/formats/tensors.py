"""Tensors as NumPy arrays, without importing the library that made them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

_NARROW_FLOATS = ("bfloat16", "float8")


def to_numpy(value: Any) -> Any:
    """The value with each tensor in it as an array, in lists, tuples and dicts too. The rest stays as it is.

    A tensor may be on any device, and have gradients. Floats that NumPy lacks become float32.
    """
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(to_numpy, value))
    if isinstance(value, Mapping):
        return {key: to_numpy(item) for key, item in value.items()}
    if not hasattr(value, "dtype") or isinstance(value, np.generic):
        return value
    narrow = any(name in str(value.dtype) for name in _NARROW_FLOATS)
    if hasattr(value, "detach") and hasattr(value, "cpu"):  # PyTorch
        tensor = value.detach().cpu()
        tensor = tensor.to_dense() if getattr(tensor, "is_sparse", False) else tensor
        return (tensor.float() if narrow else tensor).numpy()
    if hasattr(value, "__cuda_array_interface__") and hasattr(value, "get"):  # CuPy
        value = value.get()
    return np.asarray(value).astype(np.float32) if narrow else value
