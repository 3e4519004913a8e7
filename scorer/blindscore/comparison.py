"""Comparing systems: the records of a comparison, and the call that makes one from files.

numpy is loaded only when a comparison is made.
"""

from fractions import Fraction
from typing import Any

from msgspec import Struct, to_builtins

SHUFFLES = 9_999
SEED = 2016
ALPHA = Fraction(1, 20)


class Estimate(Struct, frozen=True, kw_only=True):
    """A system's score, with the ends of its 95% interval."""

    name: str
    score: float
    low: float
    high: float


class Pair(Struct, frozen=True, kw_only=True):
    """`difference` is a's score less b's. `significant` is at 0.05, after Holm's correction."""

    a: str
    b: str
    difference: float
    p: float
    p_adjusted: float
    significant: bool


class Comparison(Struct, frozen=True, kw_only=True):
    """`note` is set when there are too few units or shuffles for any pair to be significant."""

    systems: tuple[Estimate, ...]
    pairs: tuple[Pair, ...]
    unit: str
    units: int
    shuffles: int
    seed: int
    note: str | None = None
    signature: str = ""

    def to_dict(self) -> dict[str, Any]:
        """What `blindrun compare --format json` prints."""
        fields: dict[str, Any] = to_builtins(self)
        return fields | {"systems": list(fields["systems"]), "pairs": list(fields["pairs"])}
