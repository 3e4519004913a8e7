"""Sizes, durations and counts, as people write and read them."""

import re
from typing import Annotated

from msgspec import Meta

Size = Annotated[int, Meta(ge=1, extra={"unit": "bytes"})]
"""Bytes. A setting of this type may also be written as text, such as "4 GB"."""

Seconds = Annotated[float, Meta(gt=0, extra={"unit": "seconds"})]
"""A setting of this type may also be written as text, such as "90 min"."""

KB, MB, GB, TB = (1024**power for power in (1, 2, 3, 4))

_BYTES = {"": 1, "k": KB, "m": MB, "g": GB, "t": TB}
_SECONDS = {
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
}
_NUMBER = r"\s*(\d{1,15}(?:\.\d+)?)\s*"


def parse_size(text: str) -> int:
    """Read "512M", "4 GB" or "4GiB". Every prefix is binary, as in Docker and cgroups."""
    match = re.fullmatch(_NUMBER + r"(?:([kmgt])i?)?b?\s*", text.lower())
    size = int(float(match[1]) * _BYTES[match[2] or ""]) if match else 0
    if size < 1:
        raise ValueError(f'{text!r} is not a size; write, for example, "512 MB" or "4 GB"')
    return size


def parse_seconds(text: str) -> float:
    """Read "90", "90 s", "30 min" or "2h"."""
    match = re.fullmatch(_NUMBER + r"([a-z]*)\s*", text.lower())
    seconds = float(match[1]) * _SECONDS.get(match[2], 0) if match else 0
    if seconds <= 0:
        raise ValueError(f'{text!r} is not a duration; write, for example, "90 s" or "2 h"')
    return seconds


def format_size(size: int) -> str:
    for name, unit in (("TB", TB), ("GB", GB), ("MB", MB), ("kB", KB)):
        if size >= unit:
            return f"{round(size / unit, 1):g} {name}"
    return f"{size} B"


def format_seconds(seconds: float) -> str:
    for name, unit in (("h", 3600), ("min", 60)):
        if seconds >= 2 * unit or seconds == unit:
            return f"{round(seconds / unit, 1):g} {name}"
    return f"{round(seconds, 1):g} s"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
