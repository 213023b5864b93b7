"""Matching-constrained active contours (Wang, Yeung and Chan, CVIU 2015)."""
