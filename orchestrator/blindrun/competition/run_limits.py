"""The limits that a run was queued with, which may differ from its board's."""

import msgspec

from blindrun.backends.interface import Limits
from blindrun.storage.database import Row


def limits_of(run: Row) -> Limits:
    return msgspec.json.decode(run["limits"], type=Limits)
