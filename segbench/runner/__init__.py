"""Planning, workers and the result store. ``docs/architecture.md`` shows how the parts meet."""
