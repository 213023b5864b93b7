"""The tables and figures of the two papers, measured anew."""
