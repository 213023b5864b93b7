"""The tables of built-in methods and datasets. An entry's module is imported only when it is used."""

import ast
import inspect
import tomllib
import typing
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from segbench.spec import Opaque, Parameter, is_plain


@dataclass(frozen=True)
class Builtin:
    """An entry of a ``catalog.toml``. Only its fields and `install_hint` can be had without an import."""

    task: str
    name: str
    module: str
    function: str
    summary: str
    kind: str = ""
    requires: Sequence[str] = ()
    extra: str = ""
    gpu: bool = False

    def load(self) -> Any:
        """The decorated function."""
        return getattr(import_module(self.module), self.function)

    def install_hint(self) -> str:
        return install_hint(self.requires, self.extra)

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.load()) or ""

    @property
    def parameters(self) -> dict[str, Parameter]:
        return parameters_of(self.load())

    @property
    def citation(self) -> str:
        return getattr(getattr(self.load(), "segbench_method", None), "citation", "")

    @property
    def departures(self) -> Sequence[str]:
        return getattr(getattr(self.load(), "segbench_method", None), "departures", ())


def read_catalog(package: str) -> list[Builtin]:
    """The entries of ``segbench/<package>/catalog.toml``."""
    table = tomllib.loads((Path(__file__).parent / package / "catalog.toml").read_text(encoding="utf-8"))
    found = []
    for task, entries in table.items():
        for name, entry in entries.items():
            module, _, function = entry.pop("function").partition(":")
            found.append(Builtin(task, name, f"segbench.{package}.{module}", function, **entry))
    return found


def install_hint(requires: Sequence[str], extra: str) -> str:
    """How to get the modules that a method requires, or nothing if they are there."""
    absent = [module for module in requires if find_spec(module) is None]
    if absent and extra:
        return f"pip install '.[{extra}]' in segbench's checkout"
    return f"install {', '.join(absent)}" if absent else ""


def parameters_of(function: Callable[..., Any]) -> dict[str, Parameter]:
    """The parameters of a live function: its keyword-only arguments."""
    found = {}
    for name, argument in inspect.signature(function).parameters.items():
        if argument.kind is argument.KEYWORD_ONLY:
            hint, required = argument.annotation, argument.default is argument.empty
            choices = typing.get_args(hint) if typing.get_origin(hint) is typing.Literal else ()
            if isinstance(hint, str):  # as under `from __future__ import annotations`
                with suppress(SyntaxError, ValueError):
                    choices = _choices(ast.parse(hint, mode="eval").body)
            default = None if required else argument.default
            if not is_plain(default):
                default, choices = Opaque(type(default).__name__), ()
            found[name] = Parameter(default, choices, required)
    return found


def first_paragraph(doc: str | None) -> str:
    """The first paragraph of a docstring, on one line."""
    return " ".join((doc or "").strip().split("\n\n")[0].split())


def _choices(hint: ast.expr | None) -> tuple[Any, ...]:
    if not (isinstance(hint, ast.Subscript) and ast.unparse(hint.value) in ("Literal", "typing.Literal")):
        return ()
    choices = ast.literal_eval(hint.slice)
    return choices if isinstance(choices, tuple) else (choices,)
