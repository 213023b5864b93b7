"""The method registry, and the built-in methods: one package per task."""

from segbench.kernel_cache import give_numba_a_folder

give_numba_a_folder()
