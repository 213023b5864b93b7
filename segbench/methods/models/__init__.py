"""Deformation models that matching and recognition share. They know nothing of pictures or tasks."""
