"""Streams cases to methods, and their outcomes into the store."""
