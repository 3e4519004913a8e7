"""The paired tests behind a ranking. They take seconds on a large board, so they are stored."""

from contextlib import suppress
from hashlib import sha256
from math import ceil, comb
from typing import Any

import msgspec

from blindrun.competition.folder import Competition
from blindrun.competition.records.comparisons import find_comparison, store_comparison
from blindscore.comparison import ALPHA, METHOD_VERSION, SEED, SHUFFLES, Comparison
from blindscore.counts import Counts
from blindscore.metrics import Metric
from blindscore.version import __version__

EVERY_PAIR_UP_TO = 100
"""Systems. Pairs grow with their square, and so do the shuffles that each pair needs."""

_ENOUGH = 20


def compare_rows(
    comp: Competition,
    unit: str,
    counts: dict[str, dict[str, Counts]],
    rivals: list[tuple[int, int]],
    metric: Metric | None = None,
) -> Comparison:
    """`counts` go by label and dataset. A large board tests only `rivals`, pairs of positions."""
    pairs = rivals if len(counts) > EVERY_PAIR_UP_TO else None
    shuffles = _shuffles_for(comb(len(counts), 2) if pairs is None else len(pairs))
    inputs = (METHOD_VERSION, __version__, SEED, shuffles, _ENOUGH, unit, pairs, counts)
    key = sha256(msgspec.json.encode(inputs)).hexdigest()
    if stored := find_comparison(comp.db, key):
        return stored
    from blindscore.significance import compare_counts, compare_means

    options: dict[str, Any] = {
        "unit": unit,
        "metric": metric,
        "shuffles": shuffles,
        "pairs": pairs,
        "enough": _ENOUGH,
    }
    if all(len(own) == 1 for own in counts.values()):
        # A dataset's name must not change the shuffles from those of `compare`.
        alone = {label: one for label, own in counts.items() for one in own.values()}
        comparison = compare_counts(alone, **options)
    else:
        comparison = compare_means(counts, **options)
    # A full or read-only disk costs only the time to compute it again.
    with suppress(OSError):
        store_comparison(comp.db, key, comparison)
    return comparison


def _shuffles_for(pairs: int) -> int:
    """Past 500 pairs, Holm's correction would lift the default's smallest p above the level."""
    step = SHUFFLES + 1
    return max(1, ceil(pairs / ALPHA / step)) * step - 1
