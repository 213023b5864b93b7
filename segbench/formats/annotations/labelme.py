"""LabelMe's format: one file for each picture, drawn as LabelMe draws it."""

import base64
import io
import json
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from segbench.errors import InputError, unknown
from segbench.formats.annotations.annotated import Annotated, checked_points, class_name, split_path
from segbench.formats.files import check_size, read_text, reading
from segbench.formats.folders import normal
from segbench.formats.images import Raster, decode_raster, read_raster

_VOID, _BACKGROUND = "__ignore__", "_background_"
_LINE_WIDTH, _POINT_RADIUS = 10, 5
# The fewest points of each kind of shape.
_KINDS = {
    "polygon": 3,
    "rectangle": 2,
    "oriented_rectangle": 4,
    "rotation": 4,
    "circle": 2,
    "line": 2,
    "linestrip": 2,
    "point": 1,
    "mask": 2,
}


@dataclass(frozen=True)
class _Shape:
    label: str
    kind: str
    points: np.ndarray
    #: Of a painted shape: a PNG in base64, which lies at the first point.
    patch: str | None


def labelme_picture(file: Path, content: Mapping[str, Any]) -> Annotated:
    """A file's picture. Later shapes cover earlier ones, and ``__ignore__`` is void."""
    shapes = [_shape(item, f"{file}: shape {number}") for number, item in enumerate(content["shapes"], 1)]
    picture = str(content.get("imagePath") or "")
    embedded = partial(_embedded, file) if content.get("imageData") else None
    if content.get("imageHeight") and content.get("imageWidth"):
        size = int(content["imageHeight"]), int(content["imageWidth"])
    else:  # Early versions did not write it.
        size = (
            embedded() if embedded else read_raster(file.parent.joinpath(*split_path(picture)))
        ).values.shape[:2]
    check_size(file, size[1], size[0])
    labels = [shape.label for shape in shapes]
    masks = {
        label: partial(_draw, file, size, shapes, label)
        for label in labels
        if label not in (_VOID, _BACKGROUND)
    }
    voids = Counter(f"{_VOID} regions" for label in labels if label == _VOID)
    return Annotated(file, picture, normal(file.stem), masks, embedded, voids)


def _shape(item: Mapping[str, Any], where: str) -> _Shape:
    kind, points = item.get("shape_type") or "polygon", checked_points(item["points"], where)
    if kind not in _KINDS:
        raise InputError(f"{where}: {unknown('shape_type', kind, _KINDS)}")
    if len(points) < _KINDS[kind]:
        raise InputError(f"{where}: a {kind} needs {_KINDS[kind]} points, but it has {len(points)}.")
    return _Shape(class_name(item["label"], where), kind, points, item["mask"] if kind == "mask" else None)


def _embedded(file: Path) -> Raster:
    with reading(file, "a picture in imageData"):
        return _decoded(json.loads(read_text(file))["imageData"], file)


def _decoded(text: str, file: Path) -> Raster:
    return decode_raster(io.BytesIO(base64.b64decode(text)), file)


def _draw(
    file: Path, size: tuple[int, int], shapes: list[_Shape], label: str
) -> tuple[np.ndarray, np.ndarray | None]:
    canvas = Image.new("L", size[::-1])
    with reading(file, "LabelMe's format"):
        for shape in shapes:
            _paint(canvas, shape, {label: 1, _VOID: 2}.get(shape.label, 0), file)
    painted = np.asarray(canvas)
    return painted == 1, painted != 2 if painted.max() == 2 else None


def _paint(canvas: Image.Image, shape: _Shape, ink: int, file: Path) -> None:
    pen, points = ImageDraw.Draw(canvas), [tuple(point) for point in shape.points.tolist()]
    x, y = points[0]
    if shape.patch is not None:
        patch = np.atleast_3d(_decoded(shape.patch, file).values).any(axis=2)
        canvas.paste(ink, (int(x), int(y)), Image.fromarray(patch))
    elif shape.kind == "rectangle":
        pen.rectangle([*shape.points.min(axis=0), *shape.points.max(axis=0)], ink, ink)
    elif shape.kind in ("circle", "point"):
        radius = math.dist(*points[:2]) if shape.kind == "circle" else _POINT_RADIUS
        pen.ellipse([x - radius, y - radius, x + radius, y + radius], ink, ink)
    elif shape.kind in ("line", "linestrip"):
        pen.line(points, ink, _LINE_WIDTH)
    else:
        pen.polygon(points, ink, ink)
