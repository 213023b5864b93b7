"""Which case and which label a cell means, after a spreadsheet or a script has respelt it."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from segbench.formats.folders import normal
from segbench.formats.images import IMAGE_SUFFIXES
from segbench.tasks.layout import Key


def _number(text: str) -> float | str:
    """The number that a spreadsheet makes of the text, or the text itself."""
    try:
        number = float(text.replace(",", ".") if re.fullmatch(r"-?[0-9]+,0{1,2}", text) else text)
    except ValueError:
        return text
    return number if math.isfinite(number) else text


def known_label(text: str, known: Iterable[str]) -> np.ndarray:
    """The label as the training set spells it: 7 for 7.0, and 007 for 7. Anything else stays as it is."""
    same = [] if text in known else [label for label in known if _number(label) == _number(text)]
    return np.asarray(same[0] if len(same) == 1 else text)


def case_finder(keys: Sequence[Key]) -> Callable[[str], list[Key]]:
    """The cases that a cell may mean: CASE or LABEL/CASE, perhaps as a path or without its leading zeros."""
    exact, loose = defaultdict(list), defaultdict(list)
    for key in keys:
        group, name = map(normal, key)
        exact[name].append(key)
        exact[f"{group}/{name}"].append(key)
        loose[_number(name)].append(key)

    def find(cell: str) -> list[Key]:
        path = Path(cell.replace("\\", "/"))
        name = path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name
        return (
            exact.get(cell)
            or exact.get(f"{path.parent.name}/{name}")
            or exact.get(name)
            or loose.get(_number(name), [])
        )

    return find
