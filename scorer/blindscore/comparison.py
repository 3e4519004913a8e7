"""The results of comparing systems: intervals, and tests of pairs."""

from fractions import Fraction
from typing import Any

from msgspec import Struct, to_builtins

SHUFFLES = 9_999
SEED = 2016
ALPHA = Fraction(1, 20)
METHOD_VERSION = 2
"""Raise it when the same counts would give other figures or notes: competitions store them."""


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
    """`note` has the caveats: too few units or shuffles, doubtful intervals, or mixed protocols.

    Without `every_pair`, a pair that is not in `pairs` was not tested.
    """

    systems: tuple[Estimate, ...]
    pairs: tuple[Pair, ...]
    every_pair: bool = True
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


class Gap(Struct, frozen=True, kw_only=True):
    """One system on two variants of the same units. `difference` is a's score less b's."""

    a: Estimate
    b: Estimate
    difference: float
    p: float
    significant: bool
    unit: str
    units: int
    shuffles: int
    seed: int
    note: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """What `blindrun gap --format json` prints."""
        fields: dict[str, Any] = to_builtins(self)
        return fields
