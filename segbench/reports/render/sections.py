"""What the pages know of a dataset and of a method, and where their pages are."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from segbench.datasets.registry import builtin_datasets
from segbench.reports.boards import Board, Standing
from segbench.reports.render.board_plots import Plot
from segbench.reports.render.board_tables import ending_of, means
from segbench.reports.render.colours import Look
from segbench.reports.render.escaping import slug
from segbench.reports.render.gallery import Failure, Gallery, Key, failures
from segbench.reports.render.tables import Table
from segbench.spec import format_value, label, split_spec
from segbench.store.records import MethodRecord

#: A parameter's entry in a docstring: its names, and what is said of them.
_PARAMETER = re.compile(r"^(\w[\w, ]*) : (.*(?:\n +.*)*)", re.MULTILINE)


@dataclass(frozen=True)
class Identity:
    """A dataset as the pages name, order and describe it.

    Attributes
    ----------
    name : with its tier, even where that is the default.
    order : tiers come in their order of difficulty.
    source : "generated", "real" or "own data".
    description : a built-in's summary.
    settings : what its docstring says of the parameters in its name.
    """

    name: str
    order: tuple[Any, ...]
    source: str
    description: str = ""
    settings: dict[str, str] = field(default_factory=dict)


def identify(board: Board) -> Identity:
    base, settings = split_spec(board.name)
    builtin, generated = builtin_datasets().get(base), board.record.generated
    if builtin is None or builtin.task != board.task.name or board.record.origin:
        return Identity(board.name, (base, 0, board.name), "generated" if generated else "own data")
    name, step, tier = board.name, 0, builtin.parameters.get("tier")
    if tier and settings.setdefault("tier", tier.default) in tier.choices:
        name, step = label(base, settings), tier.choices.index(settings["tier"])
    entries = _PARAMETER.findall(builtin.doc.replace("`", ""))
    return Identity(
        name,
        (base, step, board.name),
        builtin.kind or ("generated" if generated else "real"),
        builtin.summary,
        {keys: " ".join(text.split()) for keys, text in entries if settings.keys() & keys.split(", ")},
    )


@dataclass(frozen=True)
class Section:
    """One dataset. ``stem`` begins the names of its files, and its addresses are those within ``pages/``."""

    board: Board
    identity: Identity
    stem: str
    palette: Mapping[str, Look]
    tables: dict[str, Table]
    plots: dict[str, Plot]
    gallery: Gallery
    confusions: dict[str, pd.DataFrame | Table]

    @property
    def name(self) -> str:
        return self.identity.name

    @property
    def by_group(self) -> str:
        """The ending of the table by group."""
        return ending_of(self.board.metric)

    @cached_property
    def standings(self) -> dict[str, Standing]:
        return {item.method: item for item in self.board.standings}

    @cached_property
    def failures(self) -> dict[str, list[Failure]]:
        return {item.method: failures(item) for item in self.board.standings if item.failed}

    @cached_property
    def best(self) -> pd.DataFrame:
        """Whether a method (rows) is the best by a metric's title (columns)."""
        return means(self.board)[1].reindex(range(len(self.standings))).set_axis(list(self.standings))

    @property
    def generated_pictures(self) -> bool:
        return self.identity.source == "generated" and bool(self.gallery.pictured)

    def page(self, kind: str = "dataset", **state: str) -> str:
        """The address of its page, its ``cases`` or its ``compare`` page, with the state of that page."""
        return f"{kind}.{self.stem}.html" + (f"#{urlencode(state, errors='replace')}" if state else "")

    def case_page(self, key: Key) -> str:
        return self.page("cases", group=key[0], case=key[1])

    def method_page(self, method: str) -> str:
        return method_page(self.board.task.name, method)

    def merit(self, item: Standing) -> float:
        """From 1 for the first rank to 0 for the last, or for none."""
        return 0 if item.rank is None else 1 - (item.rank - 1) / max(len(self.board.ranked) - 1, 1)

    def bar(self, value: float) -> str:
        """Where a score lies among all of the board's intervals, in percent."""
        scores = [item.score for item in self.board.standings]
        ends = [end for score in scores for end in (score.low, score.mean, score.high) if np.isfinite(end)]
        low, high = min(ends), max(ends)
        return f"{100 * (value - low) / (high - low) if high > low else 50:.1f}"


@dataclass(frozen=True)
class Profile:
    """One method, with its standing on each dataset that it ran on."""

    task: str
    name: str
    entries: list[tuple[Section, Standing]]

    @property
    def page(self) -> str:
        return method_page(self.task, self.name)

    @property
    def record(self) -> MethodRecord:
        """That of its newest version."""
        return max((item.record for _, item in self.entries), key=lambda record: record.version)

    @property
    def merit(self) -> float:
        return float(np.mean([section.merit(item) for section, item in self.entries]))

    @property
    def several_versions(self) -> bool:
        return len({item.record.version for _, item in self.entries}) > 1

    @property
    def settings(self) -> dict[str, dict[str, list[str]]]:
        """Each parameter's values, with the datasets on which it had each."""
        found: dict[str, dict[str, list[str]]] = {}
        for section, item in self.entries:
            unset = "not set" if item.record.kind == "user" else "automatic"
            for key, value in item.record.parameters.items():
                text = unset if value is None else format_value(value) or "not set"
                found.setdefault(key, {}).setdefault(text, []).append(section.name)
        return found


def method_page(task: str, method: str) -> str:
    return f"method.{slug(task)}.{slug(method)}.html"
