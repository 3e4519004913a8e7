"""How much input is read before it is refused."""

from typing import Annotated

from msgspec import Meta, Struct

from blindscore.units import GB, MB, Size


class ReadLimits(Struct, frozen=True, kw_only=True):
    """The defaults lie far above the PDTB's training section (32,535 relations)."""

    file_size: Size = 1 * GB
    line_length: Size = 16 * MB
    nesting: Annotated[int, Meta(ge=8, le=500)] = 64
    records: Annotated[int, Meta(ge=1)] = 500_000
    archive_size: Size = 20 * GB
    archive_files: Annotated[int, Meta(ge=1)] = 500_000
