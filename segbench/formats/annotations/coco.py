"""COCO's format for instances, which CVAT, Label Studio and Roboflow export too."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segbench.errors import InputError
from segbench.formats.annotations.annotated import Annotated, checked_points, class_name, split_path
from segbench.formats.files import check_size
from segbench.formats.folders import normal

CROWDS = ("void", "object")
#: An annotation's id, and its polygons or its run lengths.
Region = tuple[Any, Any]


def coco_pictures(file: Path, content: Mapping[str, Any], crowd: str) -> list[Annotated]:
    """A file's pictures. A class's crowds, and its boxes that have no outline, are void for that class."""
    annotations = content["annotations"]
    if annotations and all("segments_info" in item or "caption" in item for item in annotations):
        return []  # panoptic masks or captions, which COCO keeps beside its instances
    if annotations and not any(item.get("segmentation") for item in annotations):
        raise InputError(f"{file}: has boxes only, and no outlines. Export it for segmentation.")
    if annotations and crowd == "void" and all(item.get("iscrowd") for item in annotations):
        raise InputError(
            f"{file}: marks every region as a crowd, which is void. CVAT marks painted masks so. "
            "Set crowd=object to take them as objects."
        )
    classes = _by_id(file, content["categories"], "categories")
    images = _by_id(file, content["images"], "images")
    regions: dict[str, dict[str, tuple[list[Region], list[Region]]]] = defaultdict(dict)
    voids: dict[str, Counter[str]] = defaultdict(Counter)
    for number, item in enumerate(annotations):
        image, category, identity = str(item["image_id"]), str(item["category_id"]), item.get("id", number)
        for key, known, what in ((image, images, "picture"), (category, classes, "category")):
            if key not in known:
                raise InputError(
                    f"{file}: annotation {identity} is of the {what} {key}, which is not listed."
                )
        objects, void = regions[image].setdefault(
            class_name(classes[category]["name"], f"{file}: category {category}"), ([], [])
        )
        if not item.get("segmentation"):
            x, y, width, height = item["bbox"]
            void.append((identity, [[x, y, x + width, y, x + width, y + height, x, y + height]]))
            voids[image]["boxes without an outline"] += 1
        elif item.get("iscrowd") and crowd == "void":
            void.append((identity, item["segmentation"]))
            voids[image]["crowd regions"] += 1
        else:
            objects.append((identity, item["segmentation"]))
    pictures = []
    for key, entry in images.items():
        path, shape = entry["file_name"], (int(entry["height"]), int(entry["width"]))
        check_size(f"{file}: {path}", shape[1], shape[0])
        masks = {name: partial(_draw, file, shape, *both) for name, both in regions[key].items() if both[0]}
        pictures.append(
            Annotated(file, path, normal(Path(split_path(path)[-1]).stem), masks, voids=voids[key])
        )
    return pictures


def _by_id(file: Path, entries: Sequence[Mapping[str, Any]], what: str) -> dict[str, Mapping[str, Any]]:
    found: dict[str, Mapping[str, Any]] = {}
    for entry in entries:
        if found.setdefault(str(entry["id"]), entry) != entry:
            raise InputError(f"{file}: two {what} have the id {entry['id']}.")
    return found


def _draw(
    file: Path, shape: tuple[int, int], objects: list[Region], void: list[Region]
) -> tuple[np.ndarray, np.ndarray | None]:
    return _union(file, shape, objects), ~_union(file, shape, void) if void else None


def _union(file: Path, shape: tuple[int, int], regions: list[Region]) -> np.ndarray:
    from pycocotools import mask as rle

    encoded = []
    for identity, region in regions:
        where = f"{file}: annotation {identity}"
        if isinstance(region, dict):
            encoded.append(
                rle.frPyObjects({"size": list(shape), "counts": _runs(region, shape, where)}, *shape)
            )
            continue
        if not isinstance(region, list):
            raise InputError(f"{where}: its segmentation is neither polygons nor run lengths.")
        for polygon in region if isinstance(region[0], list) else [region]:
            # pycocotools would take two points for a box. Like a single point, they enclose nothing.
            if len(points := checked_points(polygon, where)) > 2:
                encoded += rle.frPyObjects([points.ravel().tolist()], *shape)
    if not encoded:
        return np.zeros(shape, bool)
    return np.not_equal(rle.decode(rle.merge(encoded)), 0, order="C")


def _runs(region: Mapping[str, Any], shape: tuple[int, int], where: str) -> list[int]:
    """The run lengths. pycocotools trusts them to fill the picture, and reads stray memory if they do not."""
    if region.get("size") != list(shape):
        raise InputError(
            f"{where}: its size is {region.get('size')}, but its picture's height and width are "
            f"{list(shape)}."
        )
    counts = region.get("counts")
    runs = _unpacked(counts) if isinstance(counts, str) else counts
    if not (
        isinstance(runs, list)
        and all(isinstance(run, int | float) and run >= 0 and run % 1 == 0 for run in runs)
        and sum(runs) == shape[0] * shape[1]
    ):
        raise InputError(
            f"{where}: its run lengths do not add up to the picture's {shape[0] * shape[1]} pixels."
        )
    return runs


def _unpacked(text: str) -> list[int] | None:
    """Compressed run lengths: signed numbers in 5-bit letters, from the fourth on less the last but one."""
    runs: list[int] = []
    number = bits = 0
    for letter in text:
        code = ord(letter) - ord("0")
        if not 0 <= code < 64 or bits > 30:
            return None
        number += (code % 32) << bits
        bits += 5
        if code < 32:
            runs.append(number - ((code >= 16) << bits) + (runs[-2] if len(runs) > 2 else 0))
            number = bits = 0
    return runs
