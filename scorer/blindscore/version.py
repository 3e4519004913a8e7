"""The version of the distribution, which every score's signature carries."""

__version__ = "0.2.0"

METRICS_VERSION = "0.1.0"
"""The last release that changed the figures of a valid output.

Scores of one such version may share a board, so raising it makes every board ask for `rescore`.
"""
