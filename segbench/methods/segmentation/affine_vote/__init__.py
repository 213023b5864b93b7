"""One-example segmentation by affine voting, with a fallback on learnt appearance."""
