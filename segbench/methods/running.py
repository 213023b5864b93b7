"""What a method can ask of the worker that runs it: its device, and a pause of its clock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

#: How to stop the worker's clock, and how to start it again.
CLOCK: ContextVar[tuple[Callable[[], None], Callable[[], None]]] = ContextVar(
    "clock", default=(lambda: None, lambda: None)
)


def device() -> str:
    """Where a PyTorch method should compute: ``"cuda"`` if its worker has an NVIDIA GPU, else ``"cpu"``."""
    import torch

    return "cuda" if torch.version.cuda and torch.cuda.is_available() else "cpu"


@contextmanager
def untimed() -> Iterator[None]:
    """Like an import, this block counts towards neither a method's time nor its timeout."""
    pause, resume = CLOCK.get()
    pause()
    try:
        yield
    finally:
        resume()
