"""How many tokens each gold span shares with each predicted one. Only partial match needs it."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from itertools import chain, repeat

import numpy as np
from numpy.typing import NDArray

from blindscore.problems import InputError
from blindscore.tasks.conll16.relations import Span

MOST_PAIRS = 50_000_000
_CELLS_AT_ONCE = 4_000_000


def sizes_of(spans: Sequence[Span]) -> NDArray[np.int32]:
    return np.fromiter(map(len, spans), np.int32, len(spans))


def shared_tokens(gold: Sequence[Span], predicted: Sequence[Span]) -> NDArray[np.int32]:
    """A matrix with a row for each gold span and a column for each predicted one."""
    if len(gold) * len(predicted) > MOST_PAIRS:
        raise InputError(
            f"one document has {len(gold):,} gold and {len(predicted):,} predicted relations;"
            f" partial match compares at most {MOST_PAIRS:,} pairs in a document"
        )
    shared = np.zeros((len(gold), len(predicted)), np.int32)
    numbers = {token: number for number, token in enumerate(sorted(set(chain(*gold))))}
    if not numbers or not predicted:
        return shared
    # Tokens that no gold span has all get one spare number.
    tokens = np.fromiter(map(numbers.get, chain(*predicted), repeat(len(numbers))), np.intp)
    ends = np.cumsum(sizes_of(predicted))
    owners = np.repeat(np.arange(len(predicted)), sizes_of(predicted))
    rows = [_numbered(span, numbers) for span in gold]
    step = max(1, _CELLS_AT_ONCE // len(numbers))
    for start in range(0, len(predicted), step):
        stop = min(start + step, len(predicted))
        part = slice(ends[start - 1] if start else 0, ends[stop - 1])
        holds = np.zeros((len(numbers) + 1, stop - start), np.uint8)
        holds[tokens[part], owners[part] - start] = 1
        for row, counts in zip(rows, shared[:, start:stop], strict=True):
            np.add.reduce(holds[row], axis=0, dtype=np.int32, out=counts)
    return shared


def _numbered(span: Span, numbers: dict[int, int]) -> slice | list[int]:
    """Consecutive tokens have consecutive numbers, and a slice copies nothing."""
    if isinstance(span, range):
        return slice(numbers[span[0]], numbers[span[-1]] + 1)
    return [numbers[token] for token in span]


def reaching_cutoff(gold: Sequence[Span], predicted: Sequence[Span], cutoff: float) -> list[int]:
    """For each gold span, a bit mask of the predicted ones whose token F1 reaches `cutoff`."""
    if not gold or not predicted:
        return [0] * len(gold)
    shared = shared_tokens(gold, predicted)
    totals = np.add.outer(sizes_of(gold), sizes_of(predicted))
    needed = _tokens_needed(cutoff, int(totals.max()).bit_length())[totals]
    rows = np.packbits(shared >= needed, axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in rows]


@cache
def _tokens_needed(cutoff: float, bits: int) -> NDArray[np.int32]:
    """By the sum of two spans' sizes, the fewest shared tokens that reach the cutoff."""
    # Through its decimal spelling, so that 0.7 is seven tenths and not the nearest double.
    top, bottom = (Fraction(str(cutoff)) / 2).as_integer_ratio()
    return np.array([-(-total * top // bottom) for total in range(1 << bits)], np.int32)
