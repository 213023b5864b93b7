"""``arap``: an as-rigid-as-possible mesh, fitted to outlines or to colours."""
