"""The built-in recognition methods."""
