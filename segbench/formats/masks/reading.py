"""How the files of a set of masks are read: one rule for all of them."""

import re
from dataclasses import dataclass, replace

import numpy as np

from segbench.errors import InputError, unknown
from segbench.formats.files import PathLike
from segbench.formats.images import Raster
from segbench.formats.masks.marks import JPEG_NOISE, Label, Marks, read_stored, to_marks
from segbench.ranges import check_real
from segbench.spec import listed

#: A grey value, a palette index, a colour as "#rrggbb", or a keyword.
Value = int | str | None
POLARITIES = ("light", "dark")
BLACK = Label("grey", (0,))


@dataclass(frozen=True)
class MaskReading:
    """Which values are the object, and which are void. It reads a file without looking at any other.

    A loader whose publisher fixes the encoding declares it: ``MaskReading(object=2, void=255)``,
    ``MaskReading(object="all")`` or ``MaskReading(threshold=127)``. ``MaskReading()`` is white on black,
    cut at half of full scale. For users' files, `settle_masks` works it out. As text it is the reading line.

    Attributes
    ----------
    object : exactly this value, or "all" for every one but the background.
    void : the value of unlabelled pixels.
    threshold : the object is whatever is brighter than this stored value.
    polarity : "dark" makes the darker part the object. If it is given, shades are as a viewer shows them.
    background, tones : without ``object`` and ``threshold``, a pixel is what it is nearer to: the
        background, or the tone of its kind of file. A kind that has none has white.
    aliases : further values of the object, in other kinds of file.
    others : the set's labels that are neither object, background nor void.
    cut_outs : the masks are their alpha channels, so an opaque one fills its picture.
    kinds : the kinds of file that the set has, each with whether it is soft.
    group_labels : the labels of each class, if they differ between classes.
    remark : what else was seen in the set, for the reading line.
    """

    object: Value = None
    void: Value | Label = None
    threshold: float | None = None
    polarity: str | None = None
    background: Label = BLACK
    tones: tuple[Label, ...] = ()
    aliases: tuple[Value | Label, ...] = ()
    others: tuple[Value | Label, ...] = ()
    cut_outs: bool = False
    kinds: tuple[tuple[str, bool], ...] = ()
    group_labels: tuple[tuple[Label, ...], ...] = ()
    remark: str = ""

    def __str__(self) -> str:
        void = "none" if self.void is None else self.void
        return ", ".join(filter(None, [f"object = {self.object_text}", f"void = {void}", self.remark]))

    @property
    def object_text(self) -> str:
        dark = self.polarity == "dark"
        if self.threshold is not None:
            return f"{'up to' if dark else 'above'} {self.threshold:g}"
        if self.object is not None:
            return f"all but {self.background}" if self.object == "all" else str(self.object)
        if self.cut_outs:
            return "what is opaque"
        if not self.tones:
            return f"{'up to' if dark else 'above'} half of full scale"
        return str(self.background) if dark else listed(self.tones, "or")

    def of_group(self, index: int) -> "MaskReading":
        """What the predictions for one class follow. The labels of other classes are other objects."""
        if not self.group_labels or not (own := self.group_labels[index]):
            return self
        others = tuple(tone for tone in self.tones if tone not in own)
        return replace(self, object=str(own[0]), aliases=own, others=others, tones=(), group_labels=())

    def read(self, path: PathLike) -> tuple[np.ndarray, np.ndarray | None]:
        """A mask as bool (H, W), and where it is valid (None if it has no void pixels)."""
        return self.decode(read_stored(path), path)

    def decode(self, raster: Raster, path: PathLike) -> tuple[np.ndarray, np.ndarray | None]:
        """What `read` returns, from a file's stored numbers."""
        cut_out = self.object in (None, "all") and self.threshold is None
        return self.split(to_marks(raster, path, as_shown=bool(self.polarity), cut_out=cut_out))

    def split(self, marks: Marks) -> tuple[np.ndarray, np.ndarray | None]:
        """What `read` returns, from a file's pixels."""
        if self.cut_outs and marks.opaque:
            return np.ones(marks.values.shape[:2], bool), None
        if self.object == "all":
            mask = ~matches(marks, BLACK.value[0] if marks.clear else str(self.background))
        elif self.object is not None:
            mask = np.logical_or.reduce([matches(marks, value) for value in (self.object, *self.aliases)])
        else:
            light = self._nearer_tone(marks) if self.threshold is None else _above(marks, self.threshold)
            mask = ~light if self.polarity == "dark" and not marks.clear else light
        if self.void is None or not (void := matches(marks, self.void)).any():
            return mask, None
        return mask & ~void, ~void

    def _nearer_tone(self, marks: Marks) -> np.ndarray:
        ground = np.array(BLACK.value if marks.clear else self.background.value, np.float32)
        if marks.kind == "index":
            return marks.level != ground[0]
        tones = [tone.value for tone in self.tones if tone.kind == marks.kind] or [(marks.white,)]
        if len(tones) > 1:
            brightest = marks.values.reshape(-1, marks.values.shape[2])[marks.level.argmax()]
            tones = [tone for tone in tones if tone != (1,) or brightest.max() <= 1]
            tones.sort(key=lambda tone: np.abs(brightest - np.array(tone)).max())
        towards = np.array(tones[0], np.float32) - ground
        if len(towards) == marks.values.shape[2] == 1:
            return marks.level > ground[0] + towards[0] / 2
        towards = np.broadcast_to(towards, 3)
        along = marks.values @ (towards if marks.values.shape[2] == 3 else towards.sum(keepdims=True))
        return along > (ground + towards / 2) @ towards


def matches(marks: Marks, value: Value | Label) -> np.ndarray:
    """The pixels that have a value. A `Label` is found in its own kind of file only."""
    if isinstance(value, Label) and value.kind != marks.kind:
        return np.zeros(marks.values.shape[:2], bool)
    noise = JPEG_NOISE if marks.lossy else 0
    if not str(value).startswith("#"):
        number = int(str(value))
        if 0 < number <= noise:  # JPEG does not keep so small a label apart from black.
            return np.zeros(marks.values.shape[:2], bool)
        wanted = np.array([marks.unit if number == 1 else number])
    else:
        wanted = np.array(list(bytes.fromhex(str(value)[1:]))) * (marks.white // 255)
        if marks.palette is not None:
            # Our table of matplotlib's colours is rounded where matplotlib's is cut.
            near = np.abs(marks.palette - wanted).max(axis=1) <= noise + (marks.kind == "share")
            return near[marks.level]
    if noise or marks.values.shape[2] + len(wanted) > 2:
        return (np.abs(marks.values - wanted) <= noise).all(axis=2)
    return marks.level == int(wanted[0])


def _above(marks: Marks, threshold: float) -> np.ndarray:
    return marks.level > (threshold * marks.unit if threshold < 1 else threshold)


def check_options(
    object: Value = None, void: Value = None, threshold: float | None = None, polarity: str | None = None
) -> None:
    """Refuse options of a reading that mean nothing."""
    for name, value, keyword in (("object", object, "all"), ("void", void, "none")):
        if value is not None and not re.fullmatch(
            rf"-?[0-9]{{1,18}}|#[0-9a-fA-F]{{6}}|{keyword}", str(value)
        ):
            raise InputError(
                f"{name} must be a whole number, a colour as #rrggbb or {keyword}, not {value!r}."
            )
    if threshold is not None:
        check_real("threshold", threshold, -1e18)
    if threshold is not None and object is not None:
        raise InputError("object and threshold both say what the object is. Give one of them.")
    if polarity is not None and polarity not in POLARITIES:
        raise unknown("polarity", polarity, POLARITIES)
