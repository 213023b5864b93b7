"""Pictures that are shapes in black and white."""

from collections.abc import Mapping

import numpy as np

from segbench.errors import AmbiguousError
from segbench.formats.files import PathLike
from segbench.formats.images import Raster, as_grey, border
from segbench.formats.masks.marks import Marks, to_marks
from segbench.formats.masks.survey import survey

#: A shade that takes this much of a picture's border is its background, whatever the rest of the set does.
_WHOLE_BORDER = 0.9
#: So many separate pieces with soft edges are spots.
_SPOTS = 10


def is_two_tone(image: np.ndarray) -> bool:
    """Whether a picture is black and white, but for a thin soft edge or noise."""
    step = max(1, min(image.shape[:2]) // 100)
    sparse, top = image[::step, ::step], image.max()
    if image.ndim == 3 and (np.ptp(sparse, axis=2) > 0.1).mean() > 0.001:
        return False
    if ((sparse > 0.15 * top) & (sparse < 0.85 * top)).mean() > 0.08:
        return False
    if ((image == 0) | (image == top)).all():
        return True
    stretched = np.rint(as_grey(image) * (255 / (top or 1))).astype(np.uint8)
    dark, light = np.count_nonzero(stretched <= 0.15 * 255), np.count_nonzero(stretched >= 0.85 * 255)
    # A shape has more inside than edge. Spots, such as beads or stars, are mostly edge, even if overexposed.
    edge, inside = stretched.size - dark - light, min(dark, light)
    if edge > inside or (edge > inside / 4 and _pieces((stretched > 127) == (light < dark)) >= _SPOTS):
        return False
    found = survey(to_marks(Raster(stretched, 255, lossy=True), ""), "")
    return not found.photograph and len(found.labels) <= 2


def to_silhouette(raster: Raster, path: PathLike, polarity: str) -> np.ndarray:
    """The shape as bool (H, W). On a transparent ground it is what is drawn, whatever the polarity."""
    marks = to_marks(raster, path, as_shown=True)
    return _light_part(marks) != (polarity == "dark" and not marks.clear)


def light_border(raster: Raster, path: PathLike) -> float | None:
    """The share of the border that is light. None on a transparent ground."""
    marks = to_marks(raster, path, as_shown=True)
    return None if marks.clear else float(border(_light_part(marks)).mean())


def settle_polarities(borders: Mapping[PathLike, float]) -> dict[PathLike, str]:
    """Whether each shape of a set is "light" or "dark", given the `light_border` of each.

    The set's background is what clearly fills its borders. Only a picture whose whole border is the other
    shade departs from it, as one inverted file in an archive does.
    """
    clear = {path: share > 0.5 for path, share in borders.items() if max(share, 1 - share) >= _WHOLE_BORDER}
    usual = float(np.mean(list(clear.values() or borders.values() or [0])))
    if 1 / 3 < usual < 2 / 3:
        if unclear := [path for path, share in borders.items() if 1 / 3 < share < 2 / 3]:
            raise AmbiguousError(
                f"{unclear[0]}: neither black nor white clearly fills the border, so either could be "
                "the shape.",
                "Set {set}polarity=light for white shapes, or {set}polarity=dark for black ones.",
            )
        clear = {path: share > 0.5 for path, share in borders.items()}
    return {path: "dark" if clear.get(path, usual > 0.5) else "light" for path in borders}


def _light_part(marks: Marks) -> np.ndarray:
    """What is nearer to a picture's brightest shade than to its darkest."""
    level = (
        marks.level
        if marks.palette is None or marks.kind != "index"
        else marks.palette.max(axis=1)[marks.level]
    )
    low, high = float(level.min()), float(level.max())
    return level > ((low + high) / 2 if low < high else 0)


def _pieces(mask: np.ndarray) -> int:
    import cv2

    return int(cv2.connectedComponents(mask.view(np.uint8))[0]) - 1
