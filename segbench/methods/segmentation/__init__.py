"""The built-in segmentation methods."""
