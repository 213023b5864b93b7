"""Fills the page templates, for the leaderboard and the papers alike. Every value is escaped."""

from functools import cache
from importlib.resources import files as package_files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from segbench.datasets.photos import photo_credits
from segbench.reports.render.files import PAGES, Files
from segbench.reports.render.tables import format_interval, format_score, format_seconds
from segbench.reports.render.terms import Glossary
from segbench.spec import counted, format_value
from segbench.store.results import Results


def write_html(files: Files, name: str, template: str, *, generated_pictures: bool, **values: Any) -> None:
    """Fill a template into the file ``name``. It links to tables and plots that ``files`` holds by now.

    With ``generated_pictures``, the page credits the photographs in them.
    """
    glossary = Glossary()
    page = (
        _environment()
        .get_template(template)
        .render(
            files=files,
            root="../" * name.count("/"),
            credits=photo_credits() if generated_pictures else [],
            glossary=glossary,
            explain=glossary.explain,
            explain_metric=glossary.explain_metric,
            **values,
        )
    )
    files.write(name, page)


def write_assets(files: Files, *names: str) -> None:
    """Write the style sheet and the script of every page, and further scripts by name."""
    for name in ("segbench.css", "segbench.js", *names):
        files.write(f"{PAGES}/{name}", package_files(__package__).joinpath("assets", name).read_bytes())


def provenance(results: Results) -> list[str]:
    """A line for each machine and set-up that made some of the scores."""
    lines = set()
    for run, machine in results.details[["run", "machine"]].drop_duplicates().itertuples(index=False):
        record = results.runs[run]
        commit = f" ({record['commit']})" if record.get("commit") else ""
        seed = f", seed {record['seed']}" if "seed" in record else ""
        software = f"segbench {record.get('segbench')}{commit}, Python {record.get('python')}{seed}"
        lines.add(f"{record.get('started', '')[:10]}: {software}{f'; {machine}' if machine else ''}")
    return sorted(lines)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("segbench.reports.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "score": format_score,
        "interval": format_interval,
        "seconds": format_seconds,
        "setting": format_value,
        "counted": counted,
    }
    return environment
