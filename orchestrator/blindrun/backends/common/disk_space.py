"""Folders of a fixed size, and telling from what is left in one that a system went too far."""

from typing import Annotated

from msgspec import Meta, Struct

from blindscore.units import KB

OUTPUT_FILES = 10_000
SCRATCH_FILES = 1_000_000

# A folder is this much larger than its limit, so that one that is filled exactly to the limit,
# in whole pages of up to 64 kB, can be told from one that overflowed.
SLACK = 128 * KB


_Count = Annotated[int, Meta(ge=0)]


class FreeSpace(Struct, frozen=True, array_like=True):
    """What is free in a folder that was made with `SLACK` more than its limit."""

    block_size: _Count
    blocks: _Count
    files: _Count

    @property
    def full(self) -> bool:
        return self.blocks * self.block_size <= SLACK // 2 or self.files == 0

    def used(self, limit: int) -> int:
        return max(0, limit + SLACK - self.blocks * self.block_size)
