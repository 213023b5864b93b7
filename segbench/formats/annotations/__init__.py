"""The JSON files of labelling programs: COCO's format, and LabelMe's."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from segbench.errors import InputError
from segbench.formats.annotations.annotated import Annotated
from segbench.formats.annotations.coco import coco_pictures
from segbench.formats.annotations.labelme import labelme_picture
from segbench.formats.files import read_text, reading

__all__ = ["Annotated", "may_annotate", "read_annotations"]

_SNIFFED_BYTES = 1 << 16


def may_annotate(file: Path) -> bool:
    """Whether a JSON file begins or ends as one of the two formats does."""
    try:
        with file.open("rb") as stream:
            text = stream.read(_SNIFFED_BYTES)
            stream.seek(max(0, file.stat().st_size - _SNIFFED_BYTES))
            text += stream.read()
    except OSError:
        return False
    return any(key in text for key in (b'"shapes"', b'"annotations"', b'"categories"', b'"segmentation"'))


def read_annotations(file: Path, *, crowd: str = "void") -> list[Annotated]:
    """The pictures that a file annotates: none if it is in neither format."""
    with reading(file, "JSON"):
        content = json.loads(read_text(file))
    if not isinstance(content, dict):
        return []
    if "shapes" in content:
        with _parsing(file, "LabelMe's"):
            return [labelme_picture(file, content)]
    if "annotations" in content and "images" in content:
        with _parsing(file, "COCO's"):
            return coco_pictures(file, content, crowd)
    return []


@contextmanager
def _parsing(file: Path, what: str) -> Iterator[None]:
    with reading(file, f"{what} format"):
        try:
            yield
        except KeyError as error:
            raise InputError(f"{file}: is not in {what} format: an entry has no {error}.") from None
