"""Folders of a fixed size, and telling from what is left in one that a system went too far."""

from msgspec import Struct

from blindscore.units import KB

OUTPUT_FILES = 10_000
SCRATCH_FILES = 1_000_000

# A folder is this much larger than its limit, so that one that is filled exactly to the limit,
# in whole pages of up to 64 kB, can be told from one that overflowed.
SLACK = 128 * KB


class FreeSpace(Struct, frozen=True):
    """What is free in a folder that was made with `SLACK` more than its limit."""

    size: int
    files: int

    @property
    def full(self) -> bool:
        return self.size <= SLACK // 2 or self.files == 0

    def used(self, limit: int) -> int:
        return max(0, limit + SLACK - self.size)
