"""A user's folder as a dataset."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from segbench.datasets.attributes import Attributes
from segbench.datasets.base import Dataset
from segbench.datasets.benchmark import declared_benchmark
from segbench.datasets.description import FILE_NAME, Description, read_description
from segbench.errors import AmbiguousError, InputError
from segbench.formats.files import read_each
from segbench.formats.folders import entries, normal
from segbench.spec import label
from segbench.tasks import BUILTIN_TASKS, PLUG_IN_TASKS, get_layout, has_part
from segbench.tasks.base import Case, Sample
from segbench.tasks.layout import OPTIONS_HINT, Problems, bind_options


def open_folder(folder: Path, given: Mapping[str, Any]) -> Dataset:
    """Open a folder in one of the layouts. Every file is read once, and all faults are reported together.

    ``given`` holds options of the layout, which override those in dataset.toml.
    """
    name = normal(folder.resolve().name)
    file = next((entry for entry in entries(folder) if entry.name.lower() == FILE_NAME), folder / FILE_NAME)
    description = read_description(file) if file.exists() and file.stat().st_size else Description()
    task = description.task or _task_of(folder, {*description.options, *given})
    layout = get_layout(task)
    try:
        benchmark = declared_benchmark(task, description.benchmark)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    declared = {**layout.options, **bind_options(str(file), layout.options, description.options)}
    settings = bind_options(name, declared, given)
    problems = Problems(folder)
    try:
        cases, reading = layout.scan(folder, {**declared, **settings}, problems)
    except AmbiguousError as error:
        raise InputError(f"{error} {OPTIONS_HINT}") from None
    except InputError as error:
        raise InputError(f"{file if description.options and not settings else folder}: {error}") from None
    for fault in filter(None, read_each(_try_loading, cases)):
        problems.add(str(fault))
    cases = _described(cases, description, file, problems)
    problems.raise_any()
    if not cases:
        raise InputError(f"{folder}: holds no cases. The layout for {task} is {layout.pattern}.")
    origin = str(folder.resolve())
    return Dataset(
        task,
        cases,
        description.version,
        note=description.note,
        name=label(name, settings),
        origin=origin,
        reading=reading,
        benchmark=benchmark,
    )


def _task_of(folder: Path, options: set[str]) -> str:
    tasks = [task for task in BUILTIN_TASKS if get_layout(task).recognises(folder)]
    patterns = {task: get_layout(task).pattern for task in BUILTIN_TASKS}
    for task in () if tasks else PLUG_IN_TASKS:  # installing a task never changes how a folder is read
        try:
            if has_part(task, "layout"):
                patterns[task] = get_layout(task).pattern
                tasks += [task] if get_layout(task).recognises(folder) else []
        except InputError as error:
            patterns[task] = str(error)
    if not tasks:  # Options may say where the files are, and then whose options they are tells the task.
        owners = [task for task in BUILTIN_TASKS if options <= get_layout(task).options.keys()]
        tasks = owners if len(owners) == 1 else []
    if len(tasks) > 1 and "recognition" in tasks:
        # Its mark is the weakest: train and test are also natural names for groups.
        tasks.remove("recognition")
    if len(tasks) > 1:
        raise InputError(
            f'{folder}: fits {" and ".join(tasks)}. Write task = "{tasks[0]}" in its {FILE_NAME}.'
        )
    if not tasks:
        listed = "".join(f"\n  {task}: {pattern}" for task, pattern in patterns.items())
        raise InputError(f"{folder}: is in none of the layouts of a dataset:{listed}")
    return tasks[0]


def _try_loading(case: Case) -> None:
    case.load()


def _described(cases: list[Case], description: Description, file: Path, problems: Problems) -> list[Case]:
    """The cases with their attributes, in the file's order if it lists them all."""
    by_key = {f"{case.group}/{case.name}": case for case in cases}
    namesakes = Counter(case.name for case in cases)
    by_key |= {case.name: case for case in cases if namesakes[case.name] == 1}
    described: dict[Case, Case] = {}
    for key, entry in description.cases.items():
        case = by_key.get(normal(key))
        if case is None or case in described:
            if cases:
                problems.add(
                    f"{file}: lists the case {key!r}{' twice' if case else ', which has no usable files'}."
                )
            continue
        group = case.group if entry.group is None else entry.group
        name = case.name if entry.name is None else entry.name
        described[case] = replace(
            case, group=group, name=name, load=partial(_with_attributes, case.load, entry.attributes)
        )
    cases = (
        list(described.values())
        if len(described) == len(cases)
        else [described.get(case, case) for case in cases]
    )
    for (group, name), count in Counter((case.group, case.name) for case in cases).items():
        if count > 1:
            problems.add(f"{problems.folder}: {count} cases are called {group}/{name}.")
    return cases


def _with_attributes(load: Callable[[], Sample], attributes: Attributes) -> Sample:
    return replace(load(), attributes=attributes)
