"""``segbench.segment`` and ``segbench.match``: a method on the user's own pictures."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segbench.api.advice import advise
from segbench.errors import InputError, MethodError
from segbench.formats.depth import file_extents, settle_span
from segbench.formats.files import PathLike, writing
from segbench.formats.flow import flow_suffix, write_flow
from segbench.formats.folders import files_in
from segbench.formats.held import Held
from segbench.formats.images import IMAGE_SUFFIXES, as_rgb, read_image, write_image
from segbench.formats.masks import Value, settle_masks, write_mask
from segbench.imaging import drawing
from segbench.metrics.matching import is_silhouette
from segbench.plan.recipes import resolve
from segbench.store.codec import decode_extras
from segbench.store.records import Outcome
from segbench.tasks.arrays import is_path, numbers
from segbench.tasks.layout import Problems
from segbench.tasks.matching.pictures import settle_pairs
from segbench.tasks.segmentation.classes import Masked, read_template
from segbench.workers.direct import isolated
from segbench.workers.messages import Recipe
from segbench.workers.sandbox import Limits

#: A file, or an array or tensor.
Picture = Any
_MASK_SUFFIXES = (".png", ".bmp", ".tif", ".tiff", ".gif", ".pgm")


@dataclass(frozen=True)
class Applied:
    """What came of one picture.

    Attributes
    ----------
    status, reason : as in ``scores.csv``, and why it is not "ok".
    files : what was written, the mask or the flow first. Nothing is if the method failed.
    extras : the numbers and text that the method returned besides, such as its confidence.
    reading : how the inputs were read, in a line.
    """

    picture: Path
    status: str
    reason: str
    files: list[Path]
    seconds: float | None
    extras: dict[str, Any]
    reading: str


def segment(
    template: Picture,
    mask: Picture,
    images: Picture | Sequence[Picture],
    output: PathLike | None = None,
    *,
    method: Any = "affine-vote",
    object: Value = None,
    void: Value = None,
    threshold: float | None = None,
    polarity: str | None = None,
    range: Any = None,
    timeout: float = Limits.timeout,
    isolate: bool = True,
) -> Any:
    """Find the template's object in other pictures.

    Each input is a file or an array: (H, W), or (H, W, 3) in RGB. An array is read as a file of its numbers
    would be.

    Parameters
    ----------
    images : pictures, or folders of them.
    output : a folder, which receives ``NAME.png`` and ``NAME_overlay.jpg``; or, for one picture, the mask's
        own file name. An input is never overwritten.
    method : one segmentation method, in any form that `segbench.run` takes.
    object, void, threshold, polarity : how to read ``mask``; see `segbench.formats.masks.settle_masks`.
    range : the value of white in pictures of more than 8 bits, or black and white. By default all decide it.
    timeout : seconds for each picture.
    isolate : if false, the method runs in this process, without a timeout. That saves starting a worker.

    Returns
    -------
    Without ``output``, the bool mask; or a list of them, given several pictures or a folder. A method
    that fails raises `MethodError`. With ``output``, an `Applied` for each picture.
    """
    template, mask = _source(template, "template"), _source(mask, "mask")
    several = isinstance(images, Iterable) and not is_path(images) and getattr(images, "ndim", 4) == 4
    given: list[Picture] = list(images) if several else [images]
    pictures = _pictures(
        _source(item, f"image-{n}" if several else "image") for n, item in enumerate(given, 1)
    )
    pictures = pictures if output is None else list(dict.fromkeys(pictures))
    targets = [] if output is None else _mask_files(list(map(Path, pictures)), Path(output).expanduser())
    files = [[target, target.with_name(f"{target.stem}_overlay.jpg")] for target in targets]
    _refuse_clashes([template, mask, *pictures], [file for pair in files for file in pair])
    recipe = _one_recipe(method, "segmentation")
    problems = Problems(Path("the input"))
    span, span_line = settle_span(file_extents([template, *pictures]), range)
    reading = settle_masks([[mask]], object=object, void=void, threshold=threshold, polarity=polarity)
    line = ", ".join(filter(None, [str(replace(reading, remark="")), span_line]))
    with problems.noting():
        support = read_template(
            Masked("template", template, mask, partial(reading.read, mask)), span, reading
        )
    for picture in pictures:
        with problems.noting():
            read_image(picture, span)
    problems.raise_any()
    if output is None:
        with isolated(recipe, timeout=timeout, here=not isolate) as call:
            masks = [_returned(recipe, x, *call(support, [as_rgb(read_image(x, span))])) for x in pictures]
        return masks if several or (is_path(images) and Path(given[0]).expanduser().is_dir()) else masks[0]
    _make_folder(targets[0])
    applied = []
    with isolated(recipe, timeout=timeout, here=not isolate) as call:
        for picture, (target, overlay) in zip(pictures, files, strict=True):
            image = as_rgb(read_image(picture, span))
            (outcome,) = call(support, [image])
            if outcome.prediction is not None:
                write_mask(target, outcome.prediction)
                write_image(
                    overlay, drawing.outlined(drawing.to_rgb(image), outcome.prediction, drawing.PREDICTION)
                )
            applied.append(_applied(recipe, Path(picture), outcome, [target, overlay], line))
    return applied


def match(
    reference: Picture,
    target: Picture,
    output: PathLike | None = None,
    *,
    method: Any = "arap",
    kind: str = "auto",
    polarity: str | None = None,
    range: Any = None,
    timeout: float = Limits.timeout,
    isolate: bool = True,
) -> Any:
    """Find where each pixel of the reference lies in the target. The two may differ in size.

    Each is a file or an array, as in `segment`.

    Parameters
    ----------
    output : the flow's file (``.flo``, ``.npy``, ``.pfm``, or ``.png`` for KITTI's format), or a folder for
        ``flow.flo``. Beside it go ``NAME_warped.png``, the reference carried onto the target;
        ``NAME_lattice.png``, the deformed grid; and ``NAME_colours.png``, with direction as hue and length
        as saturation. An input is never overwritten.
    method : one matching method, in any form that `segbench.run` takes.
    kind : "silhouette" or "picture". By default, two pictures in plain black and white are silhouettes.
    polarity : "light" or "dark", the shade of a silhouette. By default, its background fills its border.
    range, isolate : as in `segment`.

    Returns
    -------
    Without ``output``, the flow as float32 (H, W, 2), x first; a method that fails raises `MethodError`.
    With ``output``, an `Applied`.
    """
    reference, target = _source(reference, "reference"), _source(target, "target")
    files = [] if output is None else _flow_files(Path(output).expanduser())
    _refuse_clashes([reference, target], files)
    recipe = _one_recipe(method, "matching")
    (pictures,), line = settle_pairs([(reference, target)], kind=kind, polarity=polarity, range=range)
    first, second = pictures.read()
    if files:
        _make_folder(files[0])
    with isolated(recipe, timeout=timeout, here=not isolate) as call:
        (outcome,) = call((first,), [second])
    if output is None:
        return _returned(recipe, target, outcome)
    if (flow := outcome.prediction) is not None:
        region = first > 0 if is_silhouette(first) else None
        write_flow(files[0], flow)
        write_image(files[1], drawing.warped(first, flow, second.shape))
        write_image(files[2], drawing.lattice(second, flow, region, height=min(max(len(second), 480), 1600)))
        write_image(files[3], drawing.flow_picture(flow))
    return _applied(recipe, Path(target), outcome, files, line)


def _source(given: Picture, name: str) -> PathLike:
    return Path(given).expanduser() if is_path(given) else Held(name, numbers(given, f"the {name}"))


def _returned(recipe: Recipe, picture: PathLike, outcome: Outcome) -> np.ndarray:
    if outcome.prediction is None:
        error = MethodError(f"{recipe.name} failed on {picture} ({outcome.status}): {outcome.reason}")
        error.add_note(outcome.traceback)
        raise error
    advise(recipe, outcome)
    return np.array(outcome.prediction)


def _flow_files(output: Path) -> list[Path]:
    place = output / "flow.flo" if output.is_dir() or not output.suffix else output
    flow_suffix(place)
    return [
        place,
        *(place.with_name(f"{place.stem}_{view}.png") for view in ("warped", "lattice", "colours")),
    ]


def _pictures(given: Iterable[PathLike]) -> list[PathLike]:
    pictures: list[PathLike] = []
    for path in given:
        found = files_in(path, IMAGE_SUFFIXES) if isinstance(path, Path) and path.is_dir() else [path]
        if not found:
            raise InputError(f"{path}: holds no pictures.")
        pictures += found
    if not pictures:
        raise InputError("there is no picture to segment.")
    return pictures


def _mask_files(pictures: list[Path], output: Path) -> list[Path]:
    if output.is_dir() or output.suffix.lower() not in IMAGE_SUFFIXES:
        return [output / f"{picture.stem}.png" for picture in pictures]
    if len(pictures) > 1:
        raise InputError(f"{output}: is one file, but there are {len(pictures)} pictures. Give a folder.")
    if output.suffix.lower() not in _MASK_SUFFIXES:
        raise InputError(f"{output}: a mask's name must end in one of {', '.join(_MASK_SUFFIXES)}.")
    return [output]


def _refuse_clashes(inputs: list[PathLike], outputs: list[Path]) -> None:
    """No output may be an input under any of its names, links included, or another output."""

    def identity(file: Path) -> tuple[int, int]:
        return file.stat().st_dev, file.stat().st_ino

    protected = {identity(file): file for file in inputs if isinstance(file, Path) and file.exists()}
    names = set()
    for file in outputs:
        if file.exists() and identity(file) in protected:
            raise InputError(
                f"{file}: would overwrite the input {protected[identity(file)]}. Choose another output."
            )
        if file.name.casefold() in names:
            raise InputError(f"{file}: would be written for two pictures. Rename one, or do them separately.")
        names.add(file.name.casefold())


def _make_folder(file: Path) -> None:
    """Find out before the method runs whether the file can be written."""
    with writing(file):
        if file.is_dir() or not os.access(file.parent, os.W_OK):
            raise InputError(f"{file}: cannot be written.")


def _one_recipe(method: Any, task: str) -> Recipe:
    recipes = resolve(method, [task])
    if len(recipes) != 1:
        raise InputError(
            f"one method is needed, but {method} stands for {', '.join(item.name for item in recipes)}."
        )
    return recipes[0]


def _applied(recipe: Recipe, picture: Path, outcome: Outcome, files: list[Path], reading: str) -> Applied:
    advise(recipe, outcome)
    seconds = None if outcome.seconds is None else outcome.seconds + (outcome.prepare_seconds or 0)
    extras = decode_extras(outcome.extras, arrays=False) if outcome.extras else {}
    written = [] if outcome.prediction is None else files
    return Applied(
        picture,
        outcome.status,
        outcome.reason,
        written,
        seconds,
        {k: v for k, v in extras.items() if v is not None},
        reading,
    )
