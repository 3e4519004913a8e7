"""Datasets, the inputs that systems get of them, and resources."""
