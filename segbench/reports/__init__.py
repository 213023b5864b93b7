"""Statistics, tables, plots and pages, made from a result folder alone."""
