"""What holds for every named value of a request: it is short, and it is given once.

This is checked before a handler sees the value, whether it came in the address, a form or JSON.
"""

from collections.abc import Collection, Sequence

from fastapi import Request
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException

from blindscore.problems import InputError

MOST_VALUES = 1000
LISTS = ("board", "boards", "data", "tools", "models", "ignore")
"""The names that some query or form takes several times, or as the lines of one value."""

_LONGEST_VALUE = 16_000  # Several SSH keys. Most values have a lower limit of their own.
_LONGEST_ADDRESS = 8000


async def check_address(request: Request) -> None:
    if len(request.scope["path"]) + len(request.scope["query_string"]) > _LONGEST_ADDRESS:
        raise HTTPException(414, f"an address may have at most {_LONGEST_ADDRESS:,} characters")
    check_parameters(request.query_params.multi_items())


def check_parameters(pairs: Sequence[tuple[str, object]], lists: Collection[str] = LISTS) -> None:
    seen, count = set(), 0
    for name, given in pairs:
        if name in seen and name not in lists:
            raise _repeated(name)
        seen.add(name)
        values = given.splitlines() if name in lists and isinstance(given, str) else given
        for value in values if isinstance(values, list) and values else [values]:
            count += 1
            if count > MOST_VALUES:
                raise InputError(f"a request may have at most {MOST_VALUES:,} values")
            if max(len(name), len(value) if isinstance(value, str) else 0) > _LONGEST_VALUE:
                raise InputError(f"{name[:60]!r} must be at most {_LONGEST_VALUE:,} characters")


def only_value(given: ImmutableMultiDict[str, str], name: str) -> str:
    """Also for one of `LISTS`, where it takes one value."""
    if len(given.getlist(name)) > 1:
        raise _repeated(name)
    return given.get(name, "")


def _repeated(name: str) -> InputError:
    return InputError(f"{name[:60]!r} is given more than once, but takes one value")
