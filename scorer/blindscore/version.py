"""The version of the distribution, which every score's signature carries."""

__version__ = "0.1.0"
