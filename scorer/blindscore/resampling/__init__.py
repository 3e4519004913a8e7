"""Scoring many variations of a dataset at once, for intervals and tests."""
