"""The leaderboard's pages: the front page, and under ``pages/`` those of each dataset and method."""

import inspect
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from segbench.datasets.registry import builtin_datasets
from segbench.reports.render.case_data import CaseData
from segbench.reports.render.escaping import slug
from segbench.reports.render.files import PAGES, Files, front_page
from segbench.reports.render.html import provenance, write_assets, write_html
from segbench.reports.render.plots import DPI
from segbench.reports.render.sections import Profile, Section
from segbench.store.results import Results
from segbench.tasks.base import Task


@dataclass(frozen=True)
class Division:
    """One task: the file of its sketch if it has one, its datasets, and its methods by their mean rank."""

    task: Task
    anchor: str
    sketch: str
    sections: list[Section]
    profiles: list[Profile]


def write_site(results: Results, sections: list[Section], files: Files, scores_file: str) -> None:
    """Write every page. The tables and plots have been written."""
    tasks = {section.board.task.name: section.board.task for section in sections}
    order = dict.fromkeys([*(dataset.task for dataset in builtin_datasets().values()), *tasks])
    divisions = [_division(tasks[name], sections, files) for name in order if name in tasks]
    papers = front_page(files.folder, "paper") or front_page(files.folder / "paper", "paper")
    write = partial(
        write_html,
        files,
        divisions=divisions,
        papers=papers and papers.relative_to(files.folder).as_posix(),
        scores_file=scores_file,
        provenance=[],
    )
    write_assets(files, "segbench-cases.js")
    write(files.front, "front.html", generated_pictures=False, provenance=provenance(results))
    for division in divisions:
        for section in division.sections:
            cases = CaseData(section, results.scores.columns)
            files.write(f"{PAGES}/cases.{section.stem}.js", cases.script())
            for kind in ("dataset", "cases", "compare")[: 3 if len(section.standings) > 1 else 2]:
                write(
                    f"{PAGES}/{section.page(kind)}",
                    f"{kind}.html",
                    generated_pictures=section.generated_pictures,
                    division=division,
                    section=section,
                    cases=cases,
                    dpi=DPI,
                )
        for profile in division.profiles:
            generated = any(section.generated_pictures for section, _ in profile.entries)
            write(
                f"{PAGES}/{profile.page}",
                "method.html",
                generated_pictures=generated,
                division=division,
                profile=profile,
            )


def _division(task: Task, sections: list[Section], files: Files) -> Division:
    own = [section for section in sections if section.board.task.name == task.name]
    own.sort(key=lambda section: (section.identity.source != "generated", section.identity.order))
    profiles = [
        Profile(task.name, name, [(s, s.standings[name]) for s in own if name in s.standings])
        for name in sorted({name for section in own for name in section.standings})
    ]
    anchor, sketch = slug(task.name), ""
    if (source := Path(inspect.getfile(type(task))).with_name("sketch.svg")).is_file():
        files.write(sketch := f"{PAGES}/task.{anchor}.svg", source.read_bytes())
    return Division(task, anchor, sketch, own, sorted(profiles, key=lambda profile: -profile.merit))
