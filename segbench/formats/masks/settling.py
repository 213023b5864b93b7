"""Settles how a set of true masks is read, from the options and all its files together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from segbench.errors import AmbiguousError
from segbench.formats.files import PathLike
from segbench.formats.masks.marks import JPEG_NOISE, SMALL_LABELS, Label, Marks
from segbench.formats.masks.reading import BLACK, MaskReading, Value, check_options, matches
from segbench.formats.masks.survey import Survey, survey_files
from segbench.spec import listed

# An object that takes more of its border than this lies where one expects the background.
_FILLED = 0.8
#: The labels of each file, after those that stand for the same have been merged.
Shown = dict[PathLike, list[Label]]


def settle_masks(
    groups: Iterable[Iterable[PathLike]],
    *,
    object: Value = None,
    void: Value = None,
    threshold: float | None = None,
    polarity: str | None = None,
) -> MaskReading:
    """The one reading of a set of masks. Raises `AmbiguousError` if the options and the files leave two.

    Parameters
    ----------
    groups : the files, class by class. Each class may have a label of its own.
    object : the value, palette index or "#rrggbb" of the object among several, or "all" for every one.
    void : the value of unlabelled pixels, or "none". By default it is 128 where that runs between 0 and
        255, and index 255 in palette masks with other labels.
    threshold : the object is whatever is brighter than this stored value.
    polarity : "light" or "dark", the object's shade. By default it is light, unless that fills the borders.
    """
    check_options(object, void, threshold, polarity)
    files = [list(group) for group in groups]
    cut_out = object in (None, "all") and threshold is None
    surveys = survey_files(
        (file for group in files for file in group), as_shown=bool(polarity), cut_out=cut_out
    )
    if void is None and threshold is None:
        usual = usual_void(surveys)
        void_value: Value | Label = None if str(usual) == str(object) else usual
    else:
        void_value = None if void == "none" else void
    kinds = tuple(sorted({(item.shades.kind, item.soft) for item in surveys}))
    reading = MaskReading(object, void_value, threshold, polarity, kinds=kinds)
    if threshold is None and surveys:
        reading = _with_object(reading, surveys, files)
        if polarity is None and object in (None, "all") and fills_borders(reading, surveys):
            if not all(item.shades.inverted for item in surveys):
                refuse_polarity(reading, surveys)
            return settle_masks(files, object=object, void=void, polarity="light")
    return replace(reading, remark=remark([(reading, item) for item in surveys]) if surveys else "")


def shown_labels(surveys: Sequence[Survey], void: Value | Label = None) -> Shown:
    """Each file's labels but the void. One that JPEG or a soft edge has moved joins the nearest other."""
    known: dict[Label, None] = {}
    shown: Shown = {}
    for item in sorted(surveys, key=lambda item: item.soft or item.shades.lossy):
        labels = [label for label in item.labels if void is None or not has_value(item, label, void)]
        if item.soft or item.shades.lossy:
            labels = [next((other for other in known if _is_near(label, other)), label) for label in labels]
        known |= dict.fromkeys(labels)
        shown[item.path] = list(dict.fromkeys(labels))
    return {item.path: shown[item.path] for item in surveys}


def pixel_of(item: Survey, label: Label) -> Marks:
    """A pixel of this label, as the file would hold it."""
    return item.shades.swatch(np.array([label.value]))


def has_value(item: Survey, label: Label, value: Value | Label) -> bool:
    """Whether an option's value names this label of a file."""
    return bool(matches(pixel_of(item, label), value).all())


def colour_of(item: Survey, label: Label) -> str | None:
    """The colour in which a palette shows a label."""
    palette = item.shades.palette
    return (
        "#" + palette[label.value[0]].tobytes().hex()
        if palette is not None and label.kind == "index"
        else None
    )


def all_labels(shown: Shown) -> list[Label]:
    """The labels of the set, darkest first."""
    return sorted(
        {label for labels in shown.values() for label in labels}, key=lambda label: (label.brightness, label)
    )


def are_one_object(labels: Iterable[Label]) -> bool:
    """Whether labels that no file shows together differ by their encoding only, as 1 and 255 do."""
    by_kind = defaultdict(set)
    for label in labels:
        by_kind["grey" if label.kind in ("deep", "share") else label.kind].add(
            (1,) if label.is_white else label.value
        )
    return all(len(values) == 1 for values in by_kind.values())


def border_shares(reading: MaskReading, surveys: Sequence[Survey]) -> dict[PathLike, float]:
    """How much of its border the object takes, for each mask that shows both object and background."""
    return {
        item.path: float(reading.split(item.rim)[0].mean())
        for item in surveys
        if not item.shades.clear and 0 < reading.split(item.shades)[0].mean() < 1
    }


def fills_borders(reading: MaskReading, surveys: Sequence[Survey]) -> bool:
    """Whether, in most masks, the object lies where one expects the background."""
    shares = border_shares(reading, surveys)
    return sum(share > _FILLED for share in shares.values()) > len(shares) / 2


def refuse_polarity(reading: MaskReading, surveys: Sequence[Survey]) -> NoReturn:
    shares = border_shares(reading, surveys)
    filled = [path for path, share in shares.items() if share > _FILLED]
    many = f" ({len(filled)} of the {len(surveys)} masks are)" if len(filled) > 1 else ""
    raise AmbiguousError(
        f"{filled[0]}: is {'dark' if reading.polarity == 'dark' else 'light'} round its border{many}, "
        "so either part could be the object.",
        "Set {set}polarity=dark if it is the dark part, or {set}polarity=light if it is the light part.",
    )


def refuse_labels(shown: Shown, labels: Sequence[Label], *, void: bool) -> NoReturn:
    """Ask which of several labels is the object."""
    path = max(shown, key=lambda path: len(set(labels) & set(shown[path])))
    own = [label for label in shown[path] if label in labels]
    other = next((other for other in shown if set(labels) & set(shown[other]) - set(own)), None)
    cause = (
        f"{path}: holds several objects ({listed(own)})."
        if len(own) > 1 or other is None
        else f"{path}: shows the label {own[0]}, but {other} shows {listed(shown[other][-1:])}."
    )
    names = list(dict.fromkeys(map(str, labels)))
    names = names[::-1] if names == ["128", "255"] else names  # The likelier void comes last.
    advice = f"Set {{set}}object={names[0]} to choose one, or {{set}}object=all to merge them."
    if void and len(names) == 2:
        advice += f" If {names[1]} marks unlabelled pixels, set {{set}}void={names[1]} instead."
    raise AmbiguousError(cause, advice)


def remark(read: Sequence[tuple[MaskReading, Survey]]) -> str:
    """How many of the masks are empty, and how many have the object all round their border."""
    empty = sum(not reading.split(item.shades)[0].any() for reading, item in read)
    full = sum(bool(reading.split(item.rim)[0].all()) for reading, item in read)
    return f"{empty} of {len(read)} empty" + (
        f", {full} with the object all round the border" if full else ""
    )


def usual_void(surveys: Sequence[Survey]) -> Value | Label:
    """Index 255 beside other indices, or 128 where it lies between 0 and 255. None if there is neither."""
    indices = {label.value[0] for item in surveys for label in item.labels if label.kind == "index"}
    if 255 in indices and indices - {0, 255}:
        return Label("index", (255,))
    if any(item.soft for item in surveys):
        return None
    contacts = np.sum([item.contacts or (0, 0) for item in surveys] or [(0, 0)], axis=0)
    return 128 if contacts.min() > contacts.max() / 10 else None


def _with_object(
    reading: MaskReading, surveys: Sequence[Survey], groups: list[list[PathLike]]
) -> MaskReading:
    """The reading with its background, and with the object's values."""
    if reading.object is None and are_cut_outs(surveys):
        return replace(reading, cut_outs=True)
    shown = shown_labels(surveys, reading.void)
    if reading.object not in (None, "all"):
        return with_choice(reading, surveys, shown)
    refuse_signed(surveys)
    refuse_photographs(surveys)
    refuse_faint_jpegs(surveys)
    ground = background(shown, every=reading.object == "all", dark=reading.polarity == "dark")
    if reading.object == "all":
        return replace(reading, background=ground)
    objects = [label for label in all_labels(shown) if label.value != ground.value]
    of_groups = [
        {label for file in group for label in shown.get(file, ()) if label.value != ground.value}
        for group in groups
    ]
    several = any(sum(label.value != ground.value for label in own) > 1 for own in shown.values())
    if several or not all(map(are_one_object, of_groups)):
        refuse_labels(shown, objects, void=True)
    if len(objects) > 1:
        refuse_uniform(shown, objects, objects)
    reading = replace(reading, background=ground, tones=_with_peaks(objects, surveys))
    if are_one_object(objects) or reading.polarity == "dark":
        return reading
    return replace(reading, group_labels=tuple(tuple(sorted(labels)) for labels in of_groups))


def are_cut_outs(surveys: Sequence[Survey]) -> bool:
    """Whether the masks are alpha channels. One that is opaque throughout shows a picture or nothing."""
    outlined = [
        item for item in surveys if not item.shades.opaque or (len(item.labels) > 1 and not item.photograph)
    ]
    return bool(outlined) and all(item.shades.clear and item.shades.kind == "share" for item in outlined)


def background(shown: Shown, *, every: bool = False, dark: bool = False) -> Label:
    """Black, unless the set has none: then the darkest label, if some file shows another beside it.

    If ``every`` other label is the object, and that is ``dark``, it is the lightest.
    """
    labels = all_labels(shown)
    if labels and every and dark:
        return labels[-1]
    if (
        labels
        and labels[0].value > BLACK.value
        and any(len(own) > 1 and labels[0] in own for own in shown.values())
    ):
        return labels[0]
    return BLACK


def with_choice(reading: MaskReading, surveys: Sequence[Survey], shown: Shown) -> MaskReading:
    """The reading for an object that the user named, with what predictions need to know of the labels."""
    ground = background(shown)
    chosen: dict[Value | Label, None] = {}
    others: dict[Value | Label, None] = {}
    examples = {label: item for item in surveys for label in shown[item.path]}
    for label, item in examples.items():
        if has_value(item, label, reading.object):
            chosen |= dict.fromkeys([label, *filter(None, [colour_of(item, label)])])
        elif label.value != ground.value:
            others |= dict.fromkeys([label, *filter(None, [colour_of(item, label)])])
    tones = tuple(label for label in chosen if isinstance(label, Label) and label.value != ground.value)
    if tones and not others and any(item.soft for item in surveys):
        return replace(reading, object=None, polarity=None, background=ground, tones=tones)
    colours = [_colour_label(value) for value in chosen if isinstance(value, str)]
    return replace(reading, background=ground, aliases=(*tones, *colours), others=tuple(others))


def _colour_label(colour: str) -> Label:
    return Label("colour", tuple(bytes.fromhex(colour[1:])))


def _with_peaks(objects: list[Label], surveys: Sequence[Survey]) -> tuple[Label, ...]:
    """The object's labels. Soft objects that are all too thin to have one have their brightest pixel."""
    peaks: dict[str, Label] = {}
    for item in surveys:
        marks = item.shades
        if item.soft and marks.kind != "share" and all(label.kind != marks.kind for label in objects):
            peak = marks.label(marks.values[0, marks.level.argmax()])
            if max(peak.value) > SMALL_LABELS:
                peaks[marks.kind] = max(peak, peaks.get(marks.kind, peak), key=lambda label: label.brightness)
    return (*objects, *peaks.values())


def refuse_uniform(shown: Shown, doubted: Iterable[Label], objects: Sequence[Label]) -> None:
    """Refuse a label, other than white, that only ever fills a whole file. It may be a background."""
    outlined = {label.value for own in shown.values() if len(own) > 1 for label in own}
    for label in doubted:
        if not label.is_white and label.value not in outlined:
            path = next(path for path, own in shown.items() if label in own)
            other = next((other for other in objects if other.value != label.value), 255)
            raise AmbiguousError(
                f"{path}: is {label} all over, and no mask shows that value beside another.",
                f"Set {{set}}object={label} if it is the object, or {{set}}object={other} if it is not.",
            )


def refuse_photographs(surveys: Sequence[Survey]) -> None:
    if photographs := [item for item in surveys if item.photograph]:
        unit = photographs[0].shades.unit
        low, half = (0.1, 0.5) if unit > 1 else (20, photographs[0].shades.white // 2)
        raise AmbiguousError(
            f"{photographs[0].path}: looks like a photograph, not a mask ({len(photographs)} of "
            f"{len(surveys)} do).",
            f"If it shows the object on black, set {{set}}threshold={low} to take whatever is brighter. "
            f"If it is a soft mask, set {{set}}threshold={half} to cut it at half.",
        )


def refuse_signed(surveys: Sequence[Survey]) -> None:
    for item in surveys:
        if (low := item.shades.values.min()) < 0:
            raise AmbiguousError(
                f"{item.path}: its values run from {low:g} to {item.shades.values.max():g}.",
                "Set {set}threshold=0 if the object is what is positive, as in logits.",
            )


def refuse_faint_jpegs(surveys: Sequence[Survey]) -> None:
    lossy = [item for item in surveys if item.shades.lossy]
    brightest = max(lossy, key=lambda item: item.shades.values.max(), default=None)
    if brightest and len(lossy) == len(surveys) and 0 < brightest.shades.values.max() <= JPEG_NOISE / 2:
        raise AmbiguousError(
            f"{brightest.path}: is nearly black, and JPEG does not keep labels as small as 0 and 1.",
            "Save the masks as PNG, or set {set}threshold=0 to take what is left of them.",
        )


def _is_near(label: Label, other: Label) -> bool:
    reach = JPEG_NOISE * (257 if label.kind == "deep" and max(label.value) > 255 else 1) / 2
    return label.kind == other.kind and np.abs(np.subtract(label.value, other.value)).max() <= reach
