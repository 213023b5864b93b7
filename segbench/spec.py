"""``NAME:key=value,...``: how datasets and methods are asked for, and how results name them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Number
from pathlib import PurePath
from typing import Any

from segbench.errors import InputError, unknown

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number"}


@dataclass(frozen=True)
class Parameter:
    """A keyword-only argument: its default, and its choices if it is annotated with ``Literal``."""

    default: Any
    choices: tuple[Any, ...] = ()
    required: bool = False


@dataclass(frozen=True)
class Opaque:
    """Stands for a default such as a function or an array, which only the method's own process can hold."""

    kind: str

    def __str__(self) -> str:
        return f"<{self.kind}>"


def is_plain(value: Any) -> bool:
    """Whether a value is made of numbers, text and paths, so that any process can read and compare it."""
    if type(value) is dict:
        return is_plain(list(value.items()))
    if type(value) in (tuple, list):
        return all(map(is_plain, value))
    standard = type(value).__module__.partition(".")[0] in ("builtins", "numpy", "pathlib")
    return value is None or (standard and isinstance(value, Number | str | PurePath))


def split_spec(spec: str) -> tuple[str, dict[str, str]]:
    """Split ``NAME:key=value,...`` into the name and its settings. Values may hold commas and colons."""
    start = re.search(r":(?=\s*[\w-]+\s*=)", spec)
    if start is None:
        return spec, {}
    settings: dict[str, str] = {}
    for item in re.split(r",(?=\s*[\w-]+\s*=)", spec[start.end() :]):
        key, _, value = item.partition("=")
        key = key.strip().replace("-", "_")
        if key in settings:
            raise InputError(f"{spec}: {key} is given twice.")
        settings[key] = value.strip()
    return spec[: start.start()], settings


def bind(name: str, parameters: Mapping[str, Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    """Check and convert the given settings, and return those that differ from the defaults, sorted."""
    settings = {}
    for key, value in sorted(given.items()):
        if key not in parameters:
            raise unknown(f"parameter of {name}", key, parameters)
        parameter = parameters[key]
        if isinstance(value, str) and isinstance(parameter.default, Opaque):
            raise InputError(
                f"{name}: {key} cannot be given as text, since its default is {parameter.default}."
            )
        try:
            value = _convert(value, parameter.default) if isinstance(value, str) else value
        except (KeyError, ValueError):
            kind = _KINDS.get(type(parameter.default), "a list of numbers such as 1/2/4")
            raise InputError(f"{name}: {key} must be {kind}, not {value!r}.") from None
        if parameter.choices and value not in parameter.choices:
            raise unknown(f"{key} of {name}", value, parameter.choices)
        if parameter.required or value != parameter.default:
            settings[key] = value
    if absent := [key for key, parameter in parameters.items() if parameter.required and key not in given]:
        raise InputError(f"{name} needs a value for {', '.join(absent)}: write {name}:{absent[0]}=VALUE.")
    return settings


def label(name: str, settings: Mapping[str, Any]) -> str:
    """The name with its settings, in a form that `split_spec` and `bind` read back."""
    listed = ",".join(f"{key}={format_value(value)}" for key, value in sorted(settings.items()))
    return f"{name}:{listed}" if listed else name


def format_value(value: Any) -> str:
    """A setting as it is typed on the command line."""
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    if isinstance(value, tuple | list):
        return "/".join(map(format_value, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def counted(count: int, noun: str) -> str:
    """As in "1 case" and "2 cases"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(items: Iterable[object], conjunction: str = "and", *, most: int | None = 8) -> str:
    """As in "a, b and c" or, past the ``most`` that are named, "a, b and 5 more". Each is named once."""
    names = list(dict.fromkeys(map(str, items)))
    if most is not None and len(names) > most:
        names[most:] = [f"{len(names) - most} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _convert(text: str, default: Any) -> Any:
    """Read text as a value of the default's type; where the default is None, as whatever it looks like."""
    if isinstance(default, str):
        return text
    if isinstance(default, bool):
        return _TRUTH[text.lower()]
    if isinstance(default, int | float | PurePath):
        return type(default)(text)
    if isinstance(default, tuple | list):
        return type(default)(_convert(item, default[0] if default else None) for item in text.split("/"))
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"none": None, "true": True, "false": False}.get(text.lower(), text)
