"""Benchmarks for one-example segmentation, deformable matching and deformation-based recognition."""

from importlib import import_module
from typing import Any

# Loaded on use, so that importing segbench costs nothing.
_HOMES = {
    "InputError": "errors",
    "MethodError": "errors",
    "DeformationClassifier": "methods.recognition.classifier",
    "pairwise_distances": "methods.recognition.classifier",
    "method": "methods.registry",
    "device": "methods.running",
    "metric": "tasks.own_metrics",
    "dataset": "datasets.base",
    "open_dataset": "datasets.registry",
    "run": "api.run",
    "score": "api.score",
    "export": "api.export",
    "fetch": "api.fetch",
    "check": "api.check",
    "segment": "api.apply",
    "match": "api.apply",
    "available": "api.listing",
    "report": "api.report",
    "table": "api.table",
    "show": "api.show",
    "compare": "api.compare",
    "sweep": "api.sweep",
    "paper": "papers.reproduction",
    "load_results": "api.results",
    "results": "api.results",
    "remove": "api.upkeep",
    "rename": "api.upkeep",
    "prune": "api.upkeep",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'segbench' has no attribute {name!r}")
    return getattr(import_module(f"segbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
