"""An array in a file's place, so that it is read by the very rules that files are."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Held:
    """The readers of pictures and masks take it for a path. Their messages call it by its ``name``."""

    name: str
    array: np.ndarray

    def __fspath__(self) -> str:
        return self.name

    def __str__(self) -> str:
        return self.name
