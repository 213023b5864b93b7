import pkgutil
from importlib import import_module

import pytest

from segbench.catalog import first_paragraph, read_catalog


@pytest.mark.parametrize(
    ("package", "mark"), [("methods", "segbench_method"), ("datasets", "segbench_dataset")]
)
def test_every_decorated_function_is_in_its_table_with_its_summary(package, mark):
    decorated = set()
    for module in pkgutil.walk_packages(
        import_module(f"segbench.{package}").__path__, f"segbench.{package}."
    ):
        try:
            members = vars(import_module(module.name)).values()
        except ModuleNotFoundError:  # a helper that needs an extra
            continue
        decorated |= {item for item in members if mark in getattr(item, "__dict__", ())}
    assert {entry.load() for entry in read_catalog(package)} == decorated
    for entry in read_catalog(package):
        assert entry.summary == first_paragraph(entry.doc) != ""


def test_the_tables_agree_with_the_decorators():
    for entry in read_catalog("datasets"):
        assert entry.load().segbench_dataset[:2] == (entry.task, entry.name)
    for entry in read_catalog("methods"):
        info = entry.load().segbench_method
        assert (info.task, info.name, info.kind) == (entry.task, entry.name, entry.kind)
        assert (info.requires, info.extra, info.gpu) == (tuple(entry.requires), entry.extra, entry.gpu)
        assert info.kind != "user"
        assert entry.departures or info.kind != "reimplementation"
        assert not (entry.departures and info.kind == "paper")
