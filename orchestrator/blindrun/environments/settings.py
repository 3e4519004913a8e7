"""The `[builds]` table of competition.toml."""

from msgspec import Struct

from blindscore.units import GB, Seconds, Size

PYPI = "pypi"
"""Stands for the address of PyPI, which uv knows."""
HUB = "huggingface"
"""Stands for the address that huggingface_hub uses."""


class BuildSettings(Struct, frozen=True, kw_only=True):
    """Where packages and models may come from, and what one build may take.

    The first of `indexes` and of `channels` serves a file that names none. An empty `hub` allows
    no models. `mirrors` maps any of these to the address from which it is really fetched, which
    may hold a user and password. `size` is for the environment, and for each model.
    """

    enabled: bool = True
    indexes: tuple[str, ...] = (PYPI,)
    channels: tuple[str, ...] = ("conda-forge",)
    hub: str = HUB
    mirrors: dict[str, str] = {}
    time: Seconds = 1800.0
    size: Size = 20 * GB
