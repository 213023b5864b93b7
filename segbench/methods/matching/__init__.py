"""The built-in matching methods."""
