"""The method registry, and the built-in methods: one package per task."""
