"""A stand-in for NVIDIA's driver, on a machine with two GPUs, and for a library that computes on them."""

import ctypes
import os
import time

NAMES = {"0": b"Toy GPU A", "1": b"Toy GPU B"}
NOT_INITIALISED, NO_DEVICE, NO_CONTEXT, ASSERTION = 3, 100, 201, 710


class OutOfMemoryError(RuntimeError):
    pass


def visible():
    return [name for name in os.environ.get("CUDA_VISIBLE_DEVICES", "0,1").split(",") if name in NAMES]


class Driver:
    started = active = False
    queued = error = pushed = 0

    def launch(self, seconds=0.0, error=0):
        """As a library does: queue work on the first GPU, and return at once."""
        if self.cuInit(0):
            raise RuntimeError("No CUDA GPUs are available")
        self.active, self.queued, self.error = True, self.queued + seconds, self.error or error

    def cuInit(self, flags):
        self.started = bool(visible())
        return 0 if self.started else NO_DEVICE

    def cuDeviceGetCount(self, count):
        count[0] = len(visible())
        return 0 if self.started else NOT_INITIALISED

    def cuDeviceGet(self, device, ordinal):
        device[0] = ordinal

    def cuDeviceGetName(self, name, size, device):
        name.value = NAMES[visible()[device.value]]

    def cuDevicePrimaryCtxGetState(self, device, flags, active):
        active[0] = self.active and device.value == 0

    def cuDevicePrimaryCtxRetain(self, context, device):
        context[0] = 1

    def cuDevicePrimaryCtxRelease_v2(self, device):
        assert not self.pushed

    def cuCtxPushCurrent_v2(self, context):
        self.pushed += context.value

    def cuCtxPopCurrent_v2(self, context):
        self.pushed -= 1

    def cuCtxSynchronize(self):
        if not self.pushed:
            return NO_CONTEXT
        time.sleep(self.queued)
        self.queued = 0
        return self.error


gpu = Driver()


def install():
    real = ctypes.CDLL.__new__
    ctypes.CDLL.__new__ = lambda cls, name, *_, **__: gpu if name == "libcuda.so.1" else real(cls)
