"""The generated matching datasets: silhouettes and photographs under known deformations."""
