"""Maximum one-to-one matching. A set of predictions is an integer with one bit for each."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence


def mask_of(positions: Sequence[int]) -> int:
    if len(positions) == 1:
        return 1 << positions[0]
    bits = bytearray(max(positions, default=0) // 8 + 1)
    for position in positions:
        bits[position >> 3] |= 1 << (position & 7)
    return int.from_bytes(bits, "little")


def maximum_matching(candidates: Sequence[int]) -> dict[int, int]:
    """From row to column, where `candidates[row]` has a bit set for each column it may take.

    A row that is matched stays matched, so the first n rows always hold a maximum matching of
    their own, whatever follows them.
    """
    column_of: dict[int, int] = {}
    row_of: dict[int, int] = {}
    free = alive = -1
    for start in range(len(candidates)):
        queue, unseen = [start], alive
        reached_from: dict[int, int] = {}
        for row in queue:
            if available := candidates[row] & free:
                column: int | None = next(_bits(available))
                free ^= available & -available
                while column is not None:
                    row_of[column], given_up = row, column_of.get(row)
                    column_of[row] = column
                    column = given_up
                    row = start if column is None else reached_from[column]
                break
            for taken in _bits(candidates[row] & unseen):
                reached_from[taken] = row
                queue.append(row_of[taken])
            unseen &= ~candidates[row]
        else:
            # No later search can get through the columns where this one got stuck.
            alive = unseen
    return column_of


def equal_pairs(gold: Sequence[Hashable], predicted: Iterable[Hashable]) -> int:
    """The size of a maximum matching between equal values."""
    distinct = set(gold)
    if len(distinct) == len(gold):
        return len(distinct.intersection(predicted))
    waiting, pairs = Counter(gold), 0
    for value in predicted:
        if waiting.get(value):
            waiting[value] -= 1
            pairs += 1
    return pairs


def _bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
