"""Getting systems out again: one as it was handed in, or all as an archive that others import."""
