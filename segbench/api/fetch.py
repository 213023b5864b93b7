"""``segbench.fetch``."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from segbench.datasets.base import cache_folder
from segbench.datasets.downloads import install, lacking_files
from segbench.datasets.registry import builtin_datasets
from segbench.datasets.sources import Source, sources
from segbench.errors import InputError, unknown
from segbench.formats.files import PathLike
from segbench.spec import split_spec


def fetch(
    name: str, folder: PathLike | None = None, *, url: str | None = None, archive: PathLike | None = None
) -> Path:
    """Download, check and unpack a dataset, and return its folder. One that is already there is kept.

    Its credit and terms are printed first, and then the progress, to standard error.

    Parameters
    ----------
    folder : by default the user's cache, where the dataset is then found by its name.
    url : a mirror: the address of a folder with the same files.
    archive : in place of a download, the file that you got yourself; for several files, their folder.
    """
    name = _files_of(name)
    source = _source(name)
    if url is not None and archive is not None:
        raise InputError("url and archive both say where the files are. Give one of them.")
    source = source if url is None else replace(source, url=url)
    given = None if archive is None else Path(archive).expanduser()
    place = (cache_folder(name) if folder is None else Path(folder).expanduser()).resolve()
    if place.exists() and not place.is_dir():
        raise InputError(f"{place}: is not a folder.")
    _say(f"{name}: by {source.credit}.\nTerms: {source.terms}.")
    if lacking := lacking_files(source, place):
        if given is None and not source.url:
            raise InputError(
                f"{name} is on Google Drive, which needs a browser. Follow the link at {source.page}, "
                f"then run `segbench fetch {name} --archive FILE`."
            )
        if given is not None and len(source.files) > 1 and not given.is_dir():
            raise InputError(
                f"{name} has several files. Give the folder that holds {', '.join(source.files)}."
            )
        if not all(source.files[file].checksum for file in lacking):
            _say("No checksum is known for it, so only the archive's own checks apply.")
        install(source, lacking, place, given)
    if folder is None and os.environ.get("SEGBENCH_DATA"):
        _say(f"A copy under $SEGBENCH_DATA, if there is one, is read first. For this one, give path={place}.")
    return place


def _files_of(spec: str) -> str:
    """The name of the download that a dataset reads. Of its parameters, only the year matters."""
    name, settings = split_spec(spec)
    if "path" in settings:
        raise InputError(f"{spec}: to choose the folder, write `segbench fetch {name} -o DIR`.")
    dated = f"{name}{settings.get('year', '')}"
    return dated if dated in sources() else name.removesuffix("-matching")


def _source(name: str) -> Source:
    if name in sources():
        return sources()[name]
    if name not in builtin_datasets():
        raise unknown("dataset to fetch", name, sources())
    if "path" not in builtin_datasets()[name].parameters:
        raise InputError(f"{name} needs no download.")
    raise InputError(
        f"{name} cannot be fetched. Download it from its authors (its card in datasets/ has the address), "
        f"then give {name}:path=DIR or put it under $SEGBENCH_DATA."
    )


def _say(text: str) -> None:
    print(text, file=sys.stderr)
