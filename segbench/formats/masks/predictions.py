"""Settles how a set of predicted masks is read. They have no void, and follow their dataset's reading."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from segbench.errors import AmbiguousError
from segbench.formats.files import PathLike
from segbench.formats.masks.marks import FEW_VALUES, SMALL_LABELS, Label
from segbench.formats.masks.reading import BLACK, MaskReading, Value, check_options
from segbench.formats.masks.settling import (
    Shown,
    all_labels,
    are_cut_outs,
    are_one_object,
    background,
    fills_borders,
    has_value,
    pixel_of,
    refuse_faint_jpegs,
    refuse_labels,
    refuse_photographs,
    refuse_polarity,
    refuse_signed,
    refuse_uniform,
    remark,
    shown_labels,
    usual_void,
    with_choice,
)
from segbench.formats.masks.survey import Survey, survey_files
from segbench.spec import listed

# Beside 0, a flat value up to this is the number of a label, and no probability.
_NUMBERED = 16


def settle_predictions(
    files: Sequence[tuple[PathLike, MaskReading | None]],
    *,
    object: Value = None,
    threshold: float | None = None,
    polarity: str | None = None,
) -> tuple[list[MaskReading], str]:
    """The reading of each case's file, and the reading line. Raises `AmbiguousError` as `settle_masks` does.

    The readings differ only where the dataset's do: where its cases are of different objects.

    Parameters
    ----------
    files : for each case, its prediction and how its true mask is read. Cases may share a file.
    object, threshold, polarity : as in `settle_masks`. They override what the dataset says.
    """
    check_options(object, None, threshold, polarity)
    truths = list(dict.fromkeys(truth or MaskReading() for _, truth in files))
    dark = polarity is None and any(truth.polarity == "dark" for truth in truths)
    shade = "dark" if dark else polarity
    cut_out = object in (None, "all") and threshold is None
    surveys = survey_files((file for file, _ in files), as_shown=bool(shade), cut_out=cut_out)
    reading = MaskReading(object, None, threshold, shade)
    chosen = dict.fromkeys(truths, reading)
    if surveys and threshold is None:
        shown = shown_labels(surveys)
        if object == "all":
            reading = replace(reading, background=background(shown, every=True, dark=shade == "dark"))
            chosen = dict.fromkeys(truths, reading)
        elif object is not None:
            chosen = dict.fromkeys(truths, with_choice(reading, surveys, shown))
        else:
            shared = len({file for file, _ in files}) < len(set(files))
            chosen = _unaided(_Set(surveys, shown, shade), truths, shared)
            first = chosen[truths[0]]
            doubted = dark or (polarity is None and any(item.shades.inverted for item in surveys))
            if doubted and first.object in (None, "all") and fills_borders(first, surveys):
                refuse_polarity(first, surveys)
    readings = [chosen[truth or MaskReading()] for _, truth in files]
    by_file = {item.path: item for item in surveys}
    read = [(how, by_file[file]) for how, (file, _) in zip(readings, files, strict=True) if file in by_file]
    objects = listed(how.object_text for how in chosen.values())
    each = " by case" if len({how.object_text for how in chosen.values()}) > 1 else ""
    parts = [f"object = {objects}{each}", shade and f"polarity = {shade}", remark(read)]
    return readings, ", ".join(filter(None, parts))


class _Set:
    """What the predictions show, taken together."""

    def __init__(self, surveys: Sequence[Survey], shown: Shown, polarity: str | None) -> None:
        self.surveys, self.shown = surveys, shown
        self.plain = MaskReading(polarity=polarity)
        self.examples = {label: item for item in surveys for label in shown[item.path]}
        self.labels = [label for label in all_labels(shown) if label.value != BLACK.value]
        self.several = any(sum(label.value != BLACK.value for label in own) > 1 for own in shown.values())
        #: Some are probability maps, or have soft edges.
        self.graded = any(item.soft and (item.photograph or not item.shades.lossy) for item in surveys)
        #: Their flat greys are too many to be labels: they are probability maps, enlarged in blocks.
        greys = [label.value[0] for label in self.labels if label.kind == "grey" and not label.is_white]
        self.stepped = len(greys) > FEW_VALUES and max(greys) > SMALL_LABELS and len(greys) < max(greys)
        #: They hold nothing but 0, and 1 or white.
        self.binary = not self.several and all(label.is_white or label.value == (1,) for label in self.labels)

    def having(self, values: Collection[Value | Label]) -> list[Label]:
        """The labels that have one of these values. Bools and probabilities are no labels."""
        numbered = [label for label in self.labels if label.kind != "share"]
        return [
            label
            for label in numbered
            if any(has_value(self.examples[label], label, value) for value in values)
        ]


def _unaided(found: _Set, truths: Sequence[MaskReading], shared: bool) -> dict[MaskReading, MaskReading]:
    """Without options: as the dataset's masks if they are written alike, else as masks of one object."""
    if all(truth.object not in (None, "all") for truth in truths):
        if _uses_labels(found, truths, shared):
            return {truth: _same_label(found, truth) for truth in truths}
    elif same := _same_reading(found, truths[0]):
        return dict.fromkeys(truths, same)
    return dict.fromkeys(truths, _one_object(found, truths))


def _uses_labels(found: _Set, truths: Sequence[MaskReading], shared: bool) -> bool:
    """Whether predictions number their objects as a dataset with several does."""
    wanted = found.having({value for truth in truths for value in (truth.object, *truth.aliases)})
    others = found.having({value for truth in truths for value in _spellings(truth.others)})
    if shared and found.labels and not wanted:
        first = found.examples[found.labels[0]].path
        raise AmbiguousError(
            f"{first}: stands for several objects, but has none of their labels "
            f"({listed(truth.object for truth in truths)}).",
            "Save a file for each object, or set {set}object=all to take each file for all its objects.",
        )
    if shared:
        return True
    if found.graded:  # Labels with soft edges, unlike probabilities, are flat.
        return bool(wanted and others) and not any(item.photograph for item in found.surveys)
    if found.stepped and len(wanted) + len(others) < len(found.labels) / 2:
        return False
    if not wanted and not others:
        if found.several and usual_void(found.surveys) is None and any(truth.others for truth in truths):
            refuse_labels(found.shown, found.labels, void=False)
        return False
    if found.binary and not wanted and any(label.kind != "index" for label in others):
        raise AmbiguousError(
            f"{found.examples[others[0]].path}: shows only {others[0]}, "
            "which in the dataset is another object.",
            f"Set {{set}}object={others[0]} if it marks the object here, "
            f"or {{set}}object={truths[0].object} if it does not.",
        )
    return not (found.binary and wanted)


def _same_label(found: _Set, truth: MaskReading) -> MaskReading:
    """The dataset's label; and white, in files that show just that, if the dataset has no use for it."""
    others = found.having(_spellings(truth.others))
    kinds = Counter(label.kind for label in found.labels)
    whites = [
        label
        for label in found.labels
        if label.is_white and label.kind != "index" and kinds[label.kind] == 1 and label not in others
    ]
    return MaskReading(truth.object, aliases=(*truth.aliases, *whites))


def _same_reading(found: _Set, truth: MaskReading) -> MaskReading | None:
    """The reading of a dataset that has one object, if the predictions are written as its masks are."""
    same = replace(truth, void=None, polarity=found.plain.polarity, remark="")
    alike = {(item.shades.kind, item.soft) for item in found.surveys} & set(truth.kinds)
    soft_alike = any(soft for _, soft in alike)
    if truth.threshold is not None:
        return same if soft_alike or (alike and not found.binary) else None
    if truth.object == "all":
        labelled = alike or all(
            _is_painted(label) or label.value[0] <= SMALL_LABELS for label in found.labels
        )
        shares = not alike and any(label.kind == "share" and not label.is_white for label in found.labels)
        if not soft_alike and (shares or found.graded or found.binary or not labelled):
            return None
        ground = background(found.shown, every=True, dark=same.polarity == "dark")
        # The index that palettes keep for void is no object. Unlike a truth's, it is scored as background.
        return replace(same, background=ground, void=truth.void if isinstance(truth.void, Label) else None)
    tones = [tone for tone in truth.tones if tone.kind != "share"]
    if truth.background.value != BLACK.value and found.having([str(truth.background)]):
        return (
            same if found.having(_spellings([truth.background, *tones])) == all_labels(found.shown) else None
        )
    wanted = found.having(_spellings(tone for tone in tones if not tone.is_white))
    if not wanted or found.binary or found.stepped or any(item.photograph for item in found.surveys):
        return None
    if wanted == found.labels:
        return replace(same, tones=tuple(wanted)) if soft_alike or not found.graded else None
    return None if found.graded else MaskReading(str(wanted[0]), aliases=tuple(wanted))


def _one_object(found: _Set, truths: Sequence[MaskReading]) -> MaskReading:
    """Shades are cut at half of full scale. Colours and palette indices must be one object on its ground."""
    surveys, labels = found.surveys, found.labels
    if are_cut_outs(surveys):
        return replace(found.plain, cut_outs=True)
    refuse_signed(surveys)
    refuse_faint_jpegs(surveys)
    refuse_photographs([item for item in surveys if item.shades.values.shape[2] == 3])
    own = [value for truth in truths for value in (*truth.tones, *truth.aliases)]
    known = found.having(_spellings(own))
    if any(map(_is_painted, labels)):
        return _painted(found, [value for value in own if isinstance(value, Label)], known)
    if found.graded or found.stepped:
        # Where a kind of file holds probabilities, its 1 is a faint one.
        graded = {item.shades.kind for item in surveys if item.soft or item.shades.values.max() > 1}
        return replace(
            found.plain,
            tones=(*_deep_scale(surveys), *(label for label in labels if label.kind not in graded)),
        )
    shades = [label for label in labels if label.kind != "share"]
    if found.binary:
        refuse_uniform(found.shown, [label for label in shades if label not in known], shades)
        return replace(found.plain, tones=tuple(labels))
    return _flat_shades(found, shades)


def _is_painted(label: Label) -> bool:
    return label.kind == "index" or len(label.value) == 3


def _painted(found: _Set, own: list[Label], known: list[Label]) -> MaskReading:
    """One colour or index on its ground. ``own`` are the dataset's labels, which the ``known`` ones equal."""
    ground = background(found.shown)
    objects = [label for label in found.labels if label.value != ground.value]
    several = any(sum(label in objects for label in shown) > 1 for shown in found.shown.values())
    if several or not are_one_object(objects):
        refuse_labels(found.shown, objects, void=False)
    foreign = [label for label in objects if label not in known and not label.is_white]
    for label in foreign:
        if tones := [tone for tone in own if tone.kind == label.kind and not tone.is_white]:
            raise AmbiguousError(
                f"{found.examples[label].path}: shows the label {label}, "
                f"but the dataset's object is {tones[0]}.",
                f"Set {{set}}object={label} if that marks the object here, "
                f"or {{set}}object={tones[0]} if it does not.",
            )
    refuse_uniform(found.shown, foreign, objects)
    reading = replace(found.plain, background=ground, tones=tuple(objects))
    if ground != BLACK and not reading.polarity and fills_borders(reading, found.surveys):
        refuse_polarity(reading, found.surveys)
    return reading


def _flat_shades(found: _Set, shades: list[Label]) -> MaskReading:
    """A few greys are probabilities, if half of full scale parts them and none looks like a number."""
    deep = [label for label in shades if label.kind == "deep"]
    tones = tuple(deep) if len(deep) == 1 and deep[0].value[0] > _NUMBERED else _deep_scale(found.surveys)
    cut = MaskReading(tones=tones)
    above = [label for label in shades if cut.split(pixel_of(found.examples[label], label))[0].all()]
    on_black = len(all_labels(found.shown)) > len(found.labels)
    numbered = on_black and any(label.value[0] <= _NUMBERED for label in shades)
    if shades and (not above or numbered or (found.several and above == shades and not on_black)):
        item = found.examples[shades[-1]]
        raise AmbiguousError(
            f"{item.path}: the predictions hold {listed(shades)}, which could be labels or probabilities.",
            f"Set {{set}}object={shades[-1]} to take one label, "
            f"{{set}}object=all to take all but the background, "
            f"or {{set}}threshold={item.shades.white // 2} to cut at half of full scale.",
        )
    return replace(found.plain, tones=tones)


def _deep_scale(surveys: Sequence[Survey]) -> tuple[Label, ...]:
    """The full scale of files that have more than 8 bits: 255 or 65535, if they come near either."""
    deep = [item for item in surveys if item.shades.kind == "deep"]
    brightest = max(deep, key=lambda item: item.shades.values.max(), default=None)
    if brightest is None or (top := float(brightest.shades.values.max())) <= 1 or 65535 / 2 < top <= 65535:
        return ()
    if 255 / 2 < top <= 255:
        return (Label("deep", (255,)),)
    if not any(item.soft for item in deep):
        return ()
    raise AmbiguousError(
        f"{brightest.path}: the predictions reach {top:g}, so their full scale is unknown.",
        f"Set {{set}}threshold={top / 2:g} to take what is above half of that.",
    )


def _spellings(values: Iterable[Value | Label]) -> list[Value]:
    """Values as options would give them, which hold for any kind of file."""
    return [str(value) for value in values]
