"""The error analysis: what went wrong with each relation, as one HTML page."""
