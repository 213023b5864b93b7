"""Running a user's dataset code in this process."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from segbench.errors import InputError

#: The name under which a file runs.
MODULE = "segbench_dataset_file"


class UsersCode:
    """A source file. If ``imported`` here, the modules beside it are visible only while its code runs.

    Two datasets can thus each have a ``helpers.py``, and an edited one is read anew on the next opening.
    """

    def __init__(self, source: str, *, imported: bool = False) -> None:
        self.source = source
        self._folder = Path(source).parent if imported else None
        self._modules: dict[str, ModuleType] = {}

    def load(self, mark: str) -> list[Any]:
        """Run the file, and return what has the attribute ``mark`` in it."""
        module = self._modules[MODULE] = ModuleType(MODULE)
        module.__file__ = self.source
        with self.running():
            exec(compile(Path(self.source).read_bytes(), self.source, "exec"), vars(module))
        return [item for item in vars(module).values() if mark in getattr(item, "__dict__", ())]

    @contextmanager
    def running(self) -> Iterator[None]:
        """Report an exception in the block as an `InputError` that gives the file's line."""
        try:
            with self._helpers():
                yield
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {frame.lineno}" for frame in frames if frame.filename == self.source]
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            raise InputError(f"{self.source}{''.join(lines[-1:])}: {kind}{error}") from error

    @contextmanager
    def _helpers(self) -> Iterator[None]:
        if self._folder is None:
            yield
            return
        sys.path.insert(0, str(self._folder))
        sys.modules.update(self._modules)
        known = len(sys.modules)
        try:
            yield
        finally:
            sys.path.remove(str(self._folder))
            for name, module in list(sys.modules.items())[known:]:
                top, file = name.partition(".")[0], getattr(module, "__file__", None) or ""
                if top != "segbench" and Path(file.removesuffix(".py")).is_relative_to(self._folder / top):
                    self._modules[name] = module
            for name in self._modules:
                sys.modules.pop(name, None)
