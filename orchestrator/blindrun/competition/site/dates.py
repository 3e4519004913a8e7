"""The dates on the site: those of the rules, and the organizer's own."""

import time
from datetime import date, datetime

from msgspec import Struct

from blindrun.competition.access import Actor
from blindrun.competition.config.datetimes import parse_datetime, parse_day
from blindrun.competition.folder import Competition
from blindrun.competition.pages import require_site


class KeyDate(Struct, frozen=True, kw_only=True):
    """`when` is a datetime if `timed`. A day has passed once it has everywhere on earth."""

    name: str
    when: date
    timed: bool
    passed: bool


def key_dates(comp: Competition, actor: Actor) -> list[KeyDate]:
    """Earliest first. No team's extension is among them."""
    require_site(comp, actor)
    rules = comp.config.rules
    given: dict[str, date | None] = {
        "Submissions open": rules.opens,
        "Submission deadline": rules.deadline,
        **{name: parse_day(text) for name, text in comp.config.site.dates.items()},
    }
    dates = [
        KeyDate(
            name=name, when=when, timed=isinstance(when, datetime), passed=_end(when) < time.time()
        )
        for name, when in given.items()
        if when
    ]
    return sorted(dates, key=lambda one: _end(one.when))


def _end(when: date) -> float:
    moment = when if isinstance(when, datetime) else parse_datetime(f"{when} AoE", end=True)
    return moment.timestamp()
