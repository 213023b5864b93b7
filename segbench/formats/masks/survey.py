"""What each file of a set of masks shows: all that is needed to settle their reading."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from segbench.errors import InputError
from segbench.formats.files import PathLike, read_each
from segbench.formats.images import border
from segbench.formats.masks.marks import (
    FEW_VALUES,
    JPEG_NOISE,
    SMALL_LABELS,
    Label,
    Marks,
    read_stored,
    to_marks,
)

# Fewer pixels of a value than this may be strays.
_PATCH = 16
_SWATCH = 256


@dataclass(frozen=True)
class Survey:
    """One file.

    Attributes
    ----------
    labels : the values of its regions, darkest first. Soft edges and stray pixels are none.
    shades : its distinct values, or a spread of them, which keeps the extremes and the labels.
    rim : a spread of the pixels on its border.
    soft : it has many values besides its labels.
    photograph : it has them where no soft edge explains it.
    contacts : if it holds just 0, 128 and 255, how often 128 lies next to 0, and next to 255.
    """

    path: PathLike
    labels: tuple[Label, ...]
    shades: Marks
    rim: Marks
    soft: bool = False
    photograph: bool = False
    contacts: tuple[int, int] | None = None


def survey_files(files: Iterable[PathLike], *, as_shown: bool, cut_out: bool) -> list[Survey]:
    """Survey the files that can be read. What is wrong with the others shows when they are loaded."""

    def one(file: PathLike) -> Survey:
        return survey(to_marks(read_stored(file), file, as_shown=as_shown, cut_out=cut_out), file)

    return [item for item in read_each(one, list(dict.fromkeys(files))) if not isinstance(item, InputError)]


def survey(marks: Marks, path: PathLike) -> Survey:
    """Find the labels of one file."""
    values = marks.values
    codes = values[..., 0]
    if values.dtype.kind == "f":
        codes = np.rint(codes).astype(np.uint8 if marks.kind == "share" else np.int64)
    if values.shape[2] == 3:
        codes = values.astype(np.int64) @ [1 << 32, 1 << 16, 1]
    changes = _changes(codes)
    distinct, first = np.unique(codes[changes], return_index=True)
    colours = values[changes][first]
    top = colours.max()
    soft = photograph = False
    numbered = marks.kind == "index" or (
        marks.kind != "share" and colours.shape[1] == 1 and top <= SMALL_LABELS
    )
    fractions = marks.kind == "deep" and values.dtype.kind == "f" and (values != np.rint(values)).any()
    if fractions or (marks.lossy and len(distinct) > 1):
        soft = True
    elif len(distinct) > FEW_VALUES and marks.kind != "index":
        soft = len(np.unique(codes[_flat(codes)])) <= len(distinct) / 2 or len(distinct) > SMALL_LABELS
    if soft:
        flat = _flat(codes)
        regions = _soft_regions(marks, codes, flat)
        photograph = top > SMALL_LABELS and _is_photograph(marks.level, flat)
    elif numbered or len(distinct) <= 2:
        regions = colours
    else:
        regions = colours[_are_regions(marks.level, codes, distinct, colours)]
    labels = {_label(marks, colour, soft or marks.lossy) for colour in regions}
    contacts = None
    if marks.kind != "index" and colours.shape[1] == 1 and set(distinct.tolist()) <= {0, 128, 255}:
        contacts = (_contacts(codes, 0), _contacts(codes, 255)) if 128 in distinct else (0, 0)
    if len(colours) > _SWATCH:
        extremes = values.reshape(-1, values.shape[2])[[marks.level.argmin(), marks.level.argmax()]]
        colours = np.concatenate([_spread(colours), extremes, regions.astype(colours.dtype)])
    elif values.dtype.kind == "f":
        colours = np.concatenate([colours, values.min(axis=(0, 1))[None], values.max(axis=(0, 1))[None]])
    ordered = tuple(sorted(labels, key=lambda label: label.brightness))
    rim = marks.swatch(_spread(border(values)))
    return Survey(path, ordered, marks.swatch(colours), rim, soft, photograph, contacts)


def _label(marks: Marks, colour: np.ndarray, rough: bool) -> Label:
    """The label of a region. Scanners and converters leave white a little grey, and JPEG black too."""
    margin = marks.white / 255 * (JPEG_NOISE / 2 if rough else 10)
    if marks.kind != "index" and marks.white - margin <= colour.min() <= colour.max() <= marks.white:
        return Label(marks.kind, (marks.white,))
    if rough and marks.kind != "deep" and colour.max() <= margin:
        return Label(marks.kind, (0,))
    return marks.label(colour)


def _are_regions(
    level: np.ndarray, codes: np.ndarray, distinct: np.ndarray, colours: np.ndarray
) -> np.ndarray:
    """Which of a few values are labels: those that form a patch, or a line that is no edge of another."""
    import cv2

    flat = np.isin(distinct, codes[_flat(codes)])
    exact, around = level.astype(np.float64), np.ones((3, 3), np.uint8)
    between = (cv2.erode(exact, around) < exact) & (exact < cv2.dilate(exact, around))
    places = np.searchsorted(distinct, codes)
    area, edge = (np.bincount(part, minlength=len(distinct)) for part in (places.ravel(), places[between]))
    regions = flat | ((area >= _PATCH) & (edge < area / 2))
    if colours.shape[1] == 1 or regions.sum() < 2:
        regions[[colours.max(axis=1).argmin(), colours.max(axis=1).argmax()]] = True
    return regions


def _soft_regions(marks: Marks, codes: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """The colours of the flat patches among soft edges or noise. The larger of two alike stands for both."""
    _, first, area = np.unique(codes[flat], return_index=True, return_counts=True)
    order = np.argsort(-area, kind="stable")[: min(np.count_nonzero(area >= _PATCH), _SWATCH)]
    patches = marks.values[flat][first][order].astype(np.float64)
    noise = float(marks.values.max()) * (0.2 if marks.lossy else 0.06)
    kept = []
    while len(patches):
        kept.append(patches[0])
        patches = patches[np.abs(patches - patches[0]).max(axis=1) > noise]
    return np.array(kept).reshape(-1, marks.values.shape[2])


def _is_photograph(level: np.ndarray, flat: np.ndarray) -> bool:
    """Whether shades between the darkest and the brightest occur where a soft edge cannot explain them."""
    import cv2

    top = np.percentile(level[level > level.max() / 2], 75)
    bottom = np.percentile(level[level < top], 25) if flat.mean() > 0.5 and level.min() < top else 0
    low, high = level <= bottom + 0.15 * (top - bottom), level >= bottom + 0.85 * (top - bottom)
    middle = ~(low | high | flat)
    reach = np.ones((2 * max(5, max(level.shape) // 60) + 1,) * 2, np.uint8)
    on_edge = cv2.dilate(low.view(np.uint8), reach) & cv2.dilate(high.view(np.uint8), reach)
    astray = np.count_nonzero(middle & (on_edge == 0))
    broad = middle.sum() > high.sum() and (middle & _flat(middle)).sum() > middle.sum() / 4
    return bool(broad or middle.mean() > 0.3 or astray > max(middle.sum() / 4, np.count_nonzero(~low) / 50))


def _contacts(codes: np.ndarray, other: int) -> int:
    grey, beside = codes == 128, codes == other
    pairs = [
        (grey[1:], beside[:-1]),
        (grey[:-1], beside[1:]),
        (grey.T[1:], beside.T[:-1]),
        (grey.T[:-1], beside.T[1:]),
    ]
    return sum(int(np.count_nonzero(a & b)) for a, b in pairs)


def _spread(pixels: np.ndarray) -> np.ndarray:
    return pixels[:: len(pixels) // _SWATCH + 1]


def _changes(codes: np.ndarray) -> np.ndarray:
    """The pixels that differ from their left neighbour: few in a mask, yet every value is among them."""
    changed = np.ones(codes.shape, bool)
    changed[:, 1:] = codes[:, 1:] != codes[:, :-1]
    return changed


def _flat(codes: np.ndarray) -> np.ndarray:
    """The pixels whose 3 x 3 neighbourhood holds one value."""
    rows = (codes[:, :-2] == codes[:, 1:-1]) & (codes[:, 2:] == codes[:, 1:-1])
    centre = codes[:, 1:-1]
    flat = np.zeros(codes.shape, bool)
    flat[1:-1, 1:-1] = (
        rows[:-2] & rows[1:-1] & rows[2:] & (centre[:-2] == centre[1:-1]) & (centre[2:] == centre[1:-1])
    )
    return flat
