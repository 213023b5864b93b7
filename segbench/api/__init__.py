"""The verbs that the command line and Python share, one module each."""
