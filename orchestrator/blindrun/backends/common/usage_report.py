"""What a supervisor in a container, in a VM or on a host says about the system that it runs."""

from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from blindrun.backends.common.disk_space import FreeSpace
from blindrun.backends.common.verdicts import Usage
from blindscore.units import KB


class UsageReport(Usage, frozen=True, kw_only=True):
    """One line of JSON on the supervisor's stderr. The last one is `final`.

    What a supervisor cannot tell keeps its default. One that does not know the limits gives each
    folder's `free_space` instead of saying which is full.
    """

    final: bool = False
    # For death by a signal, some shells add 256 or 384 to its number, not 128.
    exit_code: Annotated[int, Meta(ge=0, le=511)] | None = None
    free_space: dict[str, FreeSpace] = msgspec.field(default_factory=dict)


class ReportReader:
    """Keeps the latest report. The system may write here too, so all else is skipped."""

    def __init__(self) -> None:
        self.latest = UsageReport()
        self._partial = b""

    def read(self, data: bytes) -> None:
        *lines, self._partial = (self._partial[-KB:] + data).split(b"\n")
        for line in lines:
            with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                report = msgspec.json.decode(line, type=UsageReport)
                # A supervisor that cannot measure memory says 0.
                self.latest = replace(report, peak_memory=report.peak_memory or None)
