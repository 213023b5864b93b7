"""Generators, loaders and folder layouts. `segbench.datasets.registry.open_dataset` is the way in."""
