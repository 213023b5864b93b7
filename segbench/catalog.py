"""Finds the built-in methods and datasets by reading their decorators, without importing them.

Listing and planning thus never load numba or OpenCV. In return, a built-in's decorator arguments and
parameter defaults must be literals.
"""

import ast
import inspect
import typing
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from segbench.spec import Opaque, Parameter, is_plain

_ROOT = Path(__file__).parent


@dataclass(frozen=True)
class Declaration:
    """A decorated function, as its source describes it."""

    module: str
    function: str
    task: str
    options: dict[str, Any]
    doc: str
    parameters: dict[str, Parameter]

    @property
    def name(self) -> str:
        return self.options.get("name") or self.function.replace("_", "-")

    @property
    def summary(self) -> str:
        return first_paragraph(self.doc)

    def load(self) -> Callable[..., Any]:
        return getattr(import_module(self.module), self.function)


def declarations(package: str, decorator: str) -> Iterator[Declaration]:
    """Every top-level function under ``segbench/<package>`` that is decorated with ``@<decorator>(...)``."""
    for path in sorted((_ROOT / package).rglob("*.py")):
        source = path.read_text(encoding="utf-8")
        if f"\n@{decorator}(" not in source:
            continue
        module = ".".join(path.relative_to(_ROOT.parent).with_suffix("").parts).removesuffix(".__init__")
        for node in ast.parse(source).body:
            if not isinstance(node, ast.FunctionDef):
                continue
            for call in node.decorator_list:
                if isinstance(call, ast.Call) and ast.unparse(call.func) == decorator:
                    task = ast.literal_eval(call.args[0])
                    options = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
                    doc = ast.get_docstring(node) or ""
                    yield Declaration(module, node.name, task, options, doc, _declared_parameters(node))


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


def _declared_parameters(node: ast.FunctionDef) -> dict[str, Parameter]:
    found = {}
    for argument, default in zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True):
        value = None if default is None else ast.literal_eval(default)
        found[argument.arg] = Parameter(value, _choices(argument.annotation), required=default is None)
    return found


def _choices(hint: ast.expr | None) -> tuple[Any, ...]:
    if not (isinstance(hint, ast.Subscript) and ast.unparse(hint.value) in ("Literal", "typing.Literal")):
        return ()
    choices = ast.literal_eval(hint.slice)
    return choices if isinstance(choices, tuple) else (choices,)
