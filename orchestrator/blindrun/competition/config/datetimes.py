"""Points in time as organizers write them. The zone is never guessed."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_DATETIME = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:[T ]+(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?)?\s*\(?(.*?)\)?",
    re.IGNORECASE,
)
_OFFSET = re.compile(r"(?:UTC|GMT)?\s*([+−-])(\d\d?)(?::?(\d\d))?", re.IGNORECASE)
_EXAMPLE = '"2027-04-24 23:59 AoE", or with UTC, +02:00 or Europe/Berlin as the zone'


def parse_datetime(text: str, *, end: bool = False) -> datetime:
    """With `end`, the last second of the day or minute written, so 23:59 includes 23:59:59."""
    match = _DATETIME.fullmatch(text.strip())
    if not match:
        raise ValueError(f"{text!r} is not a date and time; write {_EXAMPLE}")
    if not match[7]:
        raise ValueError(f"{text!r} has no time zone; write {_EXAMPLE}")
    unwritten = (23, 59, 59) if end else (0, 0, 0)
    year, month, day = map(int, match.group(1, 2, 3))
    hour, minute, second = (int(match[4 + i] or unwritten[i]) for i in range(3))
    zone = _zone(match[7])
    try:
        when = datetime(year, month, day, hour, minute, second, tzinfo=zone)
        when.astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{text!r} is not a date and time: {error}") from error
    if when.utcoffset() != when.replace(fold=1).utcoffset():
        raise ValueError(f"{text!r} falls in a change of the clocks; give an offset such as +02:00")
    return when


def parse_day(text: str) -> date:
    """A day alone, which needs no zone, or a point in time."""
    match = _DATETIME.fullmatch(text.strip())
    if match and not match[4] and not match[7]:
        return parse_datetime(f"{text} UTC").date()
    return parse_datetime(text, end=True)


def _zone(name: str) -> tzinfo:
    if name.lower() in ("aoe", "anywhere on earth"):
        return timezone(timedelta(hours=-12), "AoE")
    if name.upper() in ("Z", "UTC", "GMT"):
        return UTC
    try:
        if match := _OFFSET.fullmatch(name):
            offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
            return timezone(offset if match[1] == "+" else -offset)
        # Abbreviations are ambiguous: CST is Chicago's and Beijing's.
        if "/" in name:
            return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        pass
    raise ValueError(f"{name!r} is not a time zone that has one meaning; write {_EXAMPLE}")


def utc(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)


def format_datetime(when: datetime) -> str:
    return when.strftime("%Y-%m-%d %H:%M:%S %Z")
