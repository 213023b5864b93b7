"""A program in any language as a method, described by a ``.toml`` file."""

import inspect
import keyword
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from segbench.errors import InputError, InvalidPredictionError, unknown
from segbench.formats.files import read_toml
from segbench.methods.registry import method
from segbench.spec import format_value
from segbench.tasks import get_layout, get_task
from segbench.workers.unseen import files_named_in, is_script, scripts_in

_PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}|\{(\w+)\}")
_TAIL_BYTES = 1500


@dataclass(frozen=True)
class Program:
    """The keys of the file.

    Attributes
    ----------
    command : the argument list. ``{output}``, ``{here}`` (the file's folder), the task's arguments and the
        parameters are placeholders; ``{{word}}`` stands for a literal ``{word}``.
    input_format, output_format : the files' endings, if not the task's usual ones.
    depends : further files, folders or ``$VARIABLES`` whose change must rerun it.
    gpu : it can use a GPU.
    """

    task: str = ""
    command: list[str] = field(default_factory=list)
    name: str = ""
    summary: str = ""
    citation: str = ""
    input_format: str = ""
    output_format: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    depends: list[str] = field(default_factory=list)
    gpu: bool = False


def load_program(path: Path) -> Callable[..., Any]:
    """The method that a ``.toml`` file describes. The program runs in the file's folder, without a shell."""
    path = path.absolute()
    table, here = read_toml(path), path.parent
    try:
        program = _checked(table)
        executable = _executable(_filled(program.command[0], {"here": here, **program.parameters}), here)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    task, layout = get_task(program.task), get_layout(program.task)
    ending = program.input_format or layout.input_formats[0]
    *support_files, query_file = (f"{argument}.{ending}" for argument in task.arguments)

    def prepare(*support: np.ndarray, **given: Any) -> Callable[[np.ndarray], Any]:
        # Encoded once, but written anew for each call, so that a program may do as it likes with its inputs.
        with tempfile.TemporaryDirectory(prefix="segbench-") as scratch:
            layout.write_support([Path(scratch, name) for name in support_files], support)
            encoded = {name: Path(scratch, name).read_bytes() for name in support_files}

        def predict(query: np.ndarray) -> Any:
            with tempfile.TemporaryDirectory(prefix="segbench-") as scratch:
                for name, content in encoded.items():
                    Path(scratch, name).write_bytes(content)
                layout.write_query(Path(scratch, query_file), query)
                output = Path(scratch, f"output.{program.output_format or layout.output_formats[0]}")
                files = {Path(name).stem: Path(scratch, name) for name in (*support_files, query_file)}
                values = {**program.parameters, **given, **files, "output": output, "here": here}
                first, *rest = (_filled(argument, values) for argument in program.command)
                _run([str(_executable(first, here)), *rest], here, output)
                try:
                    return layout.read_output(output, support, query)
                except InputError as error:
                    raise InvalidPredictionError(str(error).replace(scratch + os.sep, "")) from None

        return predict

    kinds = inspect.Parameter
    signature = [kinds(name, kinds.POSITIONAL_OR_KEYWORD) for name in task.arguments[:-1]]
    signature += [
        kinds(name, kinds.KEYWORD_ONLY, default=value) for name, value in program.parameters.items()
    ]
    prepare.__signature__ = inspect.Signature(signature)  # type: ignore[attr-defined]
    prepare.__doc__ = program.summary or f"The program {executable.name}."
    named, scripts = _named_files(program, here), scripts_in(here)
    for folder in {file.parent for file in (executable, *named) if is_script(file)} - {here}:
        scripts += (
            []
            if here.is_relative_to(folder) or folder in map(Path, os.get_exec_path())
            else scripts_in(folder)
        )
    data = [file for script in scripts for file in files_named_in(script, here)]
    depends = [*dict.fromkeys(map(str, [executable, *named, *scripts, *data])), *program.depends]
    name = program.name or path.stem.replace("_", "-")
    return method(program.task, name=name, citation=program.citation, depends=depends, gpu=program.gpu)(
        prepare
    )


def _checked(table: Mapping[str, Any]) -> Program:
    defaults = {item.name: getattr(Program(), item.name) for item in fields(Program)}
    for key, value in table.items():
        if key not in defaults:
            raise unknown("key", key, defaults)
        listed = value if isinstance(value, list) else []
        if type(value) is not type(defaults[key]) or not all(isinstance(item, str) for item in listed):
            kind: dict[type, str] = {
                str: "text in quotes",
                list: 'a list of texts, as in ["a", "b"]',
                dict: "a table",
                bool: "true or false",
            }
            raise InputError(f"{key} must be {kind[type(defaults[key])]}.")
    program = Program(**table)
    if not program.task or not program.command:
        raise InputError('needs task = "TASK" and command = ["PROGRAM", "ARGUMENT", ...].')
    own = [*get_task(program.task).arguments, "output", "here"]
    layout = get_layout(program.task)
    for key, choices in (("input_format", layout.input_formats), ("output_format", layout.output_formats)):
        if table.get(key, choices[0]) not in choices:
            raise unknown(key, table[key], choices)
    for name, value in program.parameters.items():
        if name in own or not name.isidentifier() or keyword.iskeyword(name):
            raise InputError(
                f"a parameter cannot be called {name!r}. Use letters, digits and _, and no reserved word."
            )
        if not isinstance(value, str | int | float):
            raise InputError(f"the parameter {name} must be a number, text, true or false.")
    used = {found[2] for argument in program.command for found in _PLACEHOLDER.finditer(argument) if found[2]}
    for name in sorted(used - {*own, *program.parameters}):
        raise InputError(
            f"{unknown('placeholder', name, [*own, *program.parameters])} For braces, write {{{{{name}}}}}."
        )
    for name in ("output", *program.parameters):
        if name not in used:
            raise InputError(f"command never uses {{{name}}}.")
    return program


def _filled(argument: str, values: Mapping[str, Any]) -> str:
    """The argument with its placeholders replaced in one pass, so that a value is never read as one."""
    return _PLACEHOLDER.sub(
        lambda found: f"{{{found[1]}}}" if found[1] else format_value(values.get(found[2], found[0])),
        argument,
    )


def _executable(name: str, here: Path) -> Path:
    found = shutil.which(here / name) if os.sep in name else shutil.which(name) or shutil.which(here / name)
    if found is None:
        cause = (
            "is not executable" if (here / name).is_file() else "is neither on the PATH nor beside this file"
        )
        raise InputError(f"the program {name!r} {cause}.")
    return Path(found).absolute()


def _named_files(program: Program, here: Path) -> list[Path]:
    """The files that arguments name, alone or as in --model=FILE."""
    arguments = [_filled(argument, {"here": here, **program.parameters}) for argument in program.command[1:]]
    candidates = [here / text for argument in arguments for text in (argument, argument.partition("=")[2])]
    return list(dict.fromkeys(filter(os.path.isfile, candidates)))


def _run(arguments: list[str], here: Path, output: Path) -> None:
    """Run the program. If it fails, the error ends with the last of what it printed."""
    with tempfile.TemporaryFile() as log:
        status = subprocess.run(
            arguments, cwd=here, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        ).returncode
        if status == 0 and output.exists():
            return
        log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
        printed = log.read().decode(errors="replace").strip()
    if status < 0:
        fault = f"was ended by a signal ({signal.strsignal(-status)})"
    else:
        fault = f"exited with status {status}" if status else "wrote nothing to {output}"
    failure = f"{Path(arguments[0]).name} {fault}"
    raise InputError(f"{failure}: {printed}" if printed else failure)
