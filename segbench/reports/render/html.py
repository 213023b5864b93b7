"""Fills the page templates. Every value is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from segbench.datasets.photos import photo_credits
from segbench.reports.render.tables import format_interval, format_score, format_seconds
from segbench.spec import format_value
from segbench.store.results import Results


def render_page(kind: str, *, generated_pictures: bool, **values: Any) -> str:
    """The page ``templates/KIND.html``. With ``generated_pictures``, it credits the photographs in them."""
    credits = photo_credits() if generated_pictures else []
    return _environment().get_template(f"{kind}.html").render(kind=kind, credits=credits, **values)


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
    }
    return environment
