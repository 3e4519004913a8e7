"""Blind evaluation of shared tasks. Its interfaces are the command line and the HTTP API."""

from blindscore.version import __version__

__all__ = ["__version__"]
