"""Finds pictures whose masks are files of the same name in another folder."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from segbench.errors import InputError
from segbench.formats.folders import entries, files_in, folders_in, normal
from segbench.formats.images import IMAGE_SUFFIXES, read_raster
from segbench.formats.masks import MASK_SUFFIXES, MaskReading
from segbench.tasks.layout import Problems
from segbench.tasks.segmentation.classes import Class, Masked

_TEMPLATE_PARTS = {
    "template": IMAGE_SUFFIXES,
    "template_mask": MASK_SUFFIXES,
    "templates": None,
    "template_masks": None,
}
# Words that say what a folder holds. GrabCut's data_GT holds pictures, and its boundary_GT masks.
_PICTURE_WORDS = {
    "image",
    "images",
    "img",
    "imgs",
    "jpegimages",
    "picture",
    "pictures",
    "photo",
    "photos",
    "data",
    "rgb",
}
_MASK_WORDS = {
    "mask",
    "masks",
    "gt",
    "truth",
    "groundtruth",
    "label",
    "labels",
    "annotation",
    "annotations",
    "segmentation",
    "segmentations",
}
_MASK_AFFIX = re.compile(r"(?i)^(mask|gt)[-_ ]|[-_. ](mask|gt|label|seg|segmentation|map)$")

#: A picture and its mask.
Files = tuple[Path, Path]


@dataclass(frozen=True)
class MaskedFolder:
    """A class's files by case, and each case's template if there are any."""

    name: str
    files: dict[str, Files]
    templates: dict[str, Files] = field(default_factory=dict)

    def masks(self) -> list[Path]:
        return [mask for _, mask in (*self.templates.values(), *self.files.values())]

    def read_by(self, reading: MaskReading, followed: MaskReading) -> Class:
        """The class whose masks are read so, and whose predictions follow ``followed``."""

        def masked(name: str, files: Files) -> Masked:
            return Masked(name, *files, partial(reading.read, files[1]))

        shared = {files: masked("template", files) for files in self.templates.values()}
        pictures = [masked(name, files) for name, files in self.files.items()]
        return Class(
            self.name, pictures, {name: shared[files] for name, files in self.templates.items()}, followed
        )


def holds_masks(folder: Path) -> bool:
    """Whether the folder, or one of its own, has a template or a folder of masks."""
    return _is_class(folder, top=True) or any(map(_is_class, folders_in(folder)))


def masked_folders(
    folder: Path, images: str | None, masks: str | None, problems: Problems
) -> list[MaskedFolder]:
    """The classes in a folder. ``images`` and ``masks`` name their folders, if the usual words do not."""
    alone = (folder / masks).is_dir() if masks else _is_class(folder, top=True)
    found = []
    for place in [folder.resolve()] if alone else folders_in(folder):
        with problems.noting():
            found += _classes(place, images, masks, problems)
    return found


def _is_class(folder: Path, top: bool = False) -> bool:
    """Only at the ``top`` may the pictures' folder have any name: further down, mask/ may be a label."""
    names = {entry.stem.lower() for entry in entries(folder)}
    if names & {"template", "template_mask"} or {"images", "masks"} <= names:
        return True
    found = [pictures for masks in _mask_folders(folder) for pictures in _picture_folders(folder, masks)]
    return any(top or pictures == folder or _words(pictures) & _PICTURE_WORDS for pictures in found)


def _words(folder: Path) -> set[str]:
    return set(re.findall("[a-z]+", folder.name.lower()))


def _mask_folders(folder: Path) -> list[Path]:
    subfolders = folders_in(folder)
    named = [
        sub
        for sub in subfolders
        if _words(sub) & _MASK_WORDS and not _words(sub) & {*_PICTURE_WORDS, "template"}
    ]
    return [sub for sub in named if sub.name.lower() == "masks"] or [
        sub for sub in named if _stems(sub, MASK_SUFFIXES)
    ]


def _picture_folders(folder: Path, masks: Path) -> list[Path]:
    """Those whose names say so; else any, the folder itself too, whose pictures the masks are named after."""
    others = [sub for sub in folders_in(folder) if sub != masks]
    named = [sub for sub in others if sub.name.lower() == "images"] or [
        sub for sub in others if _words(sub) & _PICTURE_WORDS
    ]
    stems = {_MASK_AFFIX.sub("", stem) for stem in _stems(masks, MASK_SUFFIXES)}
    if named:
        return named
    alike = [sub for sub in others if not _words(sub) & _MASK_WORDS and stems & _stems(sub, IMAGE_SUFFIXES)]
    return [folder] if stems & {file.stem for file in files_in(folder, IMAGE_SUFFIXES)} else alike


def _stems(folder: Path, suffixes: Collection[str]) -> set[str]:
    """The names of the files in a folder and its own. A group with a template, or a pair, has none."""
    stems = {file.stem for place in (folder, *folders_in(folder)) for file in files_in(place, suffixes)}
    return set() if {stem.lower() for stem in stems} & {"template", "reference"} else stems


def _one(folder: Path, found: list[Path], option: str) -> Path:
    if len(found) > 1:
        choices = " or ".join(f"{option}={sub.name}" for sub in found[:4])
        raise InputError(f"{folder}: more than one folder could hold the {option}. Set {choices} to choose.")
    if not found or not found[0].is_dir():
        raise InputError(
            f"{folder}: has no {found[0].name if found else option}/. If that folder has another name, "
            f"give it as {option}=NAME."
        )
    return found[0]


def _classes(folder: Path, images: str | None, masks: str | None, problems: Problems) -> list[MaskedFolder]:
    """The one class of a folder of pictures and one of masks, or the classes of their subfolders."""
    masks_in = _one(folder, [folder / masks] if masks else _mask_folders(folder), "masks")
    pictures_in = _one(folder, [folder / images] if images else _picture_folders(folder, masks_in), "images")
    parts = problems.parts(folder, _TEMPLATE_PARTS)
    if parts or files_in(pictures_in, IMAGE_SUFFIXES) or not folders_in(pictures_in):
        files = _matched(pictures_in, masks_in, problems)
        templates = _templates(folder, parts, files, problems) if parts else {}
        return [
            MaskedFolder(
                normal(folder.name),
                {name: files[name] for name in files if not parts or name in templates},
                templates,
            )
        ]
    pictures, masked = (
        {normal(sub.name): sub for sub in folders_in(place)} for place in (pictures_in, masks_in)
    )
    for name in sorted(pictures.keys() ^ masked.keys()):
        problems.add(
            f"{(pictures | masked)[name]}: has no folder of that name in "
            f"{masks_in if name in pictures else pictures_in}."
        )
    inner = "" if folder == problems.folder.resolve() else f"{normal(folder.name)}-"
    return [
        MaskedFolder(inner + name, _matched(pictures[name], masked[name], problems))
        for name in pictures
        if name in masked
    ]


def _matched(pictures_in: Path, masks_in: Path, problems: Problems) -> dict[str, Files]:
    """Each picture that has a mask of its name, with or without an ending such as _mask."""
    pictures = problems.by_stem(pictures_in, beside=masks_in)
    if not pictures:
        problems.add(f"{pictures_in}: holds no pictures.")
    masks: dict[str, Path] = {}
    for stem, file in problems.by_stem(masks_in, MASK_SUFFIXES).items():
        name = stem if stem in pictures else _MASK_AFFIX.sub("", stem)
        if name not in pictures:
            problems.add(f"{file}: has no picture called {stem} in {pictures_in}.")
        elif (first := masks.setdefault(name, file)) != file:
            problems.add(f"{file}: is for the same picture as {first.name}. Keep one of them.")
    for name, picture in pictures.items():
        if name not in masks:
            problems.add(f"{picture}: has no mask called {name} in {masks_in}.")
            with problems.noting():  # It may have faults of its own.
                read_raster(picture)
    return {name: (picture, masks[name]) for name, picture in pictures.items() if name in masks}


def _templates(
    folder: Path, parts: dict[str, Path], files: dict[str, Files], problems: Problems
) -> dict[str, Files]:
    """Each case's own template, or else the group's."""
    own = []
    for part, suffixes in (("template", IMAGE_SUFFIXES), ("template_mask", MASK_SUFFIXES)):
        named = problems.by_stem(parts[f"{part}s"], suffixes) if f"{part}s" in parts else {}
        for name in named.keys() - files.keys():
            problems.add(f"{named[name]}: has no picture called {name}.")
        if part not in parts and (not named or files.keys() - named.keys()):
            problems.add(f"{folder}: has no {part}.png.")
        own.append({name: file for name in files if (file := named.get(name, parts.get(part)))})
    return {name: (own[0][name], own[1][name]) for name in own[0] if name in own[1]}
