"""What a process can learn from NVIDIA's driver, whichever library it computes with.

PyTorch, JAX, TensorFlow, CuPy and numba all work in a device's primary context, so a process uses a GPU
exactly if that context is active.
"""

import ctypes
import re
from collections.abc import Iterator
from ctypes import c_int, c_uint, c_void_p, pointer
from functools import cache
from typing import Any

#: Errors that name the GPU, and errors that mean it only in a process that uses one.
_OUT_OF_MEMORY = re.compile(r"(?i:cuda)\b.*out of memory|CUDA_ERROR_OUT_OF_MEMORY|_STATUS_ALLOC_FAILED")
_OUT_OF_SOME_MEMORY = re.compile(r"OutOfMemoryError|ResourceExhaustedError|RESOURCE_EXHAUSTED")


@cache
def driver() -> Any:
    """The driver's library, or None. Loading it starts nothing."""
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None


def main() -> None:
    """Print how many GPUs are visible. That starts CUDA, after which a process's forks cannot use it."""
    if driver():
        driver().cuInit(0)
    print(len(list(_devices())))


def name_in_use(assume: bool = False) -> str:
    """The name of the GPU that this process computes on, or with ``assume`` of the first that it sees."""
    if assume and driver():
        driver().cuInit(0)
    for device in _devices() if assume else _active():
        name = ctypes.create_string_buffer(256)
        driver().cuDeviceGetName(name, len(name), device)
        return name.value.decode()
    return ""


def synchronise() -> int:
    """Wait for all that this process has queued on GPUs. Returns CUDA's error code, or 0."""
    error = 0
    for device in _active():
        context = c_void_p()
        driver().cuDevicePrimaryCtxRetain(pointer(context), device)
        driver().cuCtxPushCurrent_v2(context)
        error = driver().cuCtxSynchronize() or error
        driver().cuCtxPopCurrent_v2(pointer(context))
        driver().cuDevicePrimaryCtxRelease_v2(device)
    return error


def is_out_of_memory(error: BaseException) -> bool:
    """Whether a library's error says that the GPU's memory ran out."""
    text = f"{type(error).__name__}: {error}"[:1000]
    return bool(_OUT_OF_MEMORY.search(text) or (_OUT_OF_SOME_MEMORY.search(text) and name_in_use()))


def _devices() -> Iterator[c_int]:
    """The visible devices; none until something has started CUDA in this process."""
    count = c_int()
    if driver() and driver().cuDeviceGetCount(pointer(count)) == 0:
        for ordinal in range(count.value):
            device = c_int()
            driver().cuDeviceGet(pointer(device), ordinal)
            yield device


def _active() -> Iterator[c_int]:
    for device in _devices():
        active = c_int()
        driver().cuDevicePrimaryCtxGetState(device, pointer(c_uint()), pointer(active))
        if active.value:
            yield device
