"""Files that may be read where Python cannot see it: by native code, or by another program."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from segbench.errors import InputError
from segbench.provenance.digests import signature
from segbench.provenance.libraries import is_library, is_users
from segbench.provenance.reads import Place, walk
from segbench.workers.hooks import NEVER, Event

#: Functions that open files in C, C++ or Rust, and those that only ask whether a file is there.
_NATIVE = re.compile(
    r"subprocess|imread\w*|imwrite|readNet\w*|readOpticalFlow|CascadeClassifier|FileStorage|VideoCapture|File"
    r"|ReadImage|InferenceSession|load_file|safe_open|from_pretrained|load_model|load_weights|jit|read_parquet"
)
_EXISTENCE_TESTS = {"exists", "is_file", "isfile"}
#: After these, a link is opened under its target's name.
_RESOLVERS = {"resolve", "realpath", "readlink"}
_PICTURE = re.compile(r"\.(png|jpe?g|bmp|tiff?|webp|p[bgp]m|exr)$", re.IGNORECASE)
_FILE_NAME = re.compile(r"[^\n\0*?{}%]*\w\.(?!(?:log|out|tmp)$)[A-Za-z]\w{0,11}")
_SCRIPTS = re.compile(
    r"\.(py|pl|pm|m|p|r|jl|sh|bash|awk|rb|lua|js|mjs|tcl|ijm|groovy|jar|class|so|dylib|mex\w+)"
)
#: The most files that are taken from one folder, and the most entries that are looked at for them.
_MOST_FILES, _MOST_ENTRIES = 1000, 20_000
#: A folder that a text names is taken for a model's if it has no more entries than this.
_MODEL_ENTRIES = 50


class Guesser:
    """Takes the texts in a method's code for the names of files, if it calls on code that Python cannot hear.

    ``native`` says whether it does.
    """

    def __init__(self, place: Place) -> None:
        self._place = place
        self.native = self._asks = self._resolves = self._draws = self._copies_variables = False
        self._texts: set[str] = set()
        self._budget = _MOST_FILES

    def guesses(self, events: Iterable[Event], environment: Mapping[str, str]) -> list[Event]:
        """What may have been read, given the latest events."""
        before, texts = (self.native, self._asks, self._resolves, self._copies_variables), set()
        for verb, word, _ in events:
            self.native |= verb == "name" and bool(_NATIVE.fullmatch(word))
            self._asks |= verb == "name" and word in _EXISTENCE_TESTS
            self._resolves |= verb == "name" and word in _RESOLVERS
            self._draws |= verb == "name" and word == "imwrite"
            self._copies_variables |= verb == "environment"
            if verb in ("text", "variable"):
                texts.add(word if verb == "text" else environment.get(word, ""))
        same = before == (self.native, self._asks, self._resolves, self._copies_variables)
        fresh = sorted(texts - self._texts if same else texts | self._texts)
        self._texts |= texts
        found: list[Event] = []
        if self._copies_variables:
            found += [("prefix", text, None) for text in fresh if re.fullmatch(r"[A-Z][A-Z0-9_]{2,}", text)]
        for text in fresh if self.native or self._asks or self._resolves else ():
            for path in self._paths(text):
                if _FILE_NAME.fullmatch(text) and not os.path.isdir(path):
                    # A file that is there, and that only Python's own functions could open, will be heard.
                    unheard = self.native or (self._asks and not _size(path)) or os.path.islink(path)
                    found += [("unseen", path, signature(path))] if unheard else []
                elif self.native and os.path.isdir(path):
                    entries = list(islice(walk(Path(path)), _MODEL_ENTRIES + 1))
                    small = len(entries) <= _MODEL_ENTRIES
                    found += [("unseen", str(file), signature(file)) for file in entries if small]
        found, self._budget = found[: self._budget], max(0, self._budget - len(found))
        return found

    def may_draw(self, path: str) -> bool:
        """Whether it is a picture, and the code has OpenCV write some."""
        return self._draws and bool(_PICTURE.search(path))

    def named(self, settings: Iterable[str]) -> list[Event]:
        """A file that a parameter names, as in ``weights=best.onnx``, always counts."""
        found: list[Event] = []
        for text in settings:
            found += [("unseen", path, signature(path)) for path in self._paths(text) if os.path.isfile(path)]
            found.append(("text", text, None))
        return found

    def _paths(self, text: str) -> list[str]:
        """What a text would name in the working folder, and beside the method."""
        if not text.strip("./~ ") or "\0" in text:
            return []
        paths = (os.path.expanduser(text), os.path.join(self._place.home, os.path.expanduser(text)))
        named = dict.fromkeys(map(os.path.normpath, paths))
        return [path for path in named if is_users(os.path.abspath(path)) and not path.startswith(NEVER)]


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def is_script(file: str | Path) -> bool:
    return bool(_SCRIPTS.fullmatch(Path(file).suffix.lower()))


def scripts_in(folder: Path) -> list[Path]:
    """The scripts in a folder and below it, but for hidden and installed ones."""
    found = []
    for path in islice(walk(folder), _MOST_ENTRIES):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        code = is_script(path) or (not path.suffix and os.access(path, os.X_OK))
        if code and not hidden and path.is_file() and not is_library(str(path.absolute())):
            found.append(path)
    return found[:_MOST_FILES]


def files_named_in(script: Path, folder: Path) -> list[Path]:
    """The files in ``folder`` whose names a script has in quotes."""
    text = script.read_bytes().decode(errors="replace") if script.stat().st_size < 1_000_000 else ""
    names = dict.fromkeys(
        filter(_FILE_NAME.fullmatch, re.findall(r"""["']([^"'\s\0]{3,200})(?=["'])""", text))
    )
    return [folder / name for name in names if os.path.isfile(folder / name)]


def declared(depends: Iterable[str], home: str) -> Iterator[Path]:
    """The files and folders that ``depends=`` stands for."""
    for path in (Path(home, item) for item in depends if not item.startswith("$")):
        if not path.exists():
            raise InputError(f"{path} does not exist, but a method depends on it.")
        yield from walk(path)
