"""One request for a page: who makes it, what they gave, and the ways to answer."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from msgspec import Struct

from blindrun.competition.access import Actor, NotFound
from blindrun.competition.config.settings import PAGES_FOLDER
from blindrun.competition.folder import Competition
from blindrun.server.auth import competition_of, csrf_token
from blindrun.server.forms import FormFields, lines_of
from blindrun.server.pages.flash import Notice, clear_notices, leave_notices, waiting_notices
from blindrun.server.pages.menus import SITE, site_menu
from blindrun.server.pages.rendering import render
from blindrun.server.parameters import only_value
from blindscore.problems import InputError

_TEAM_MENU = {
    "/": "Overview",
    "/data": "Boards and data",
    "/submit": "Submit",
    "/systems": "Systems",
    "/runs": "Runs",
    "/finals": "Finals",
    "/leaderboard": "Leaderboard",
    "/results": "Results",
    "/vms": "VM",
    "/team": "Team",
}
_ORGANIZER_MENU = {
    "/organizer": "Readiness",
    "/organizer/teams": "Teams",
    "/organizer/registrations": "Registrations",
    "/runs": "Runs",
    "/leaderboard": "Leaderboard",
    "/results": "Results",
    "/organizer/release": "Release",
    "/data": "Boards and data",
    "/organizer/site": "Site",
    "/organizer/workers": "Workers",
    "/vms": "VMs",
    "/organizer/mail": "Mail",
    "/organizer/tokens": "Tokens",
    "/organizer/audit": "Audit log",
}
_NUMBER = re.compile(r"[0-9]{1,15}")

Row = TypeVar("Row")


class Paging(NamedTuple, Generic[Row]):
    """`newer` and `older` are the addresses of the pages on either side."""

    rows: Sequence[Row]
    newer: str | None
    older: str | None


class Frame(Struct, frozen=True, kw_only=True):
    """What every page has around its content.

    `page` is the path of the page shown, which for a refused form is the page that it is on.
    `typed` is the form or the query. `prefix` starts each link while viewing as a team.
    """

    request: Request
    actor: Actor
    page: str
    typed: FormFields
    prefix: str = ""
    status: int = 200
    refusal: str = ""

    @property
    def comp(self) -> Competition:
        return competition_of(self.request)

    def show(self, template: str, /, **values: object) -> Response:
        on_site = f"{self.page}/".startswith(f"{SITE}/")
        menu = self._menu(on_site)
        within = [path for path in menu if f"{self.page}/".startswith(f"{path}/")]
        notices, config, query = waiting_notices(self.request), self.comp.config, self._query()
        frame = {
            "competition": config.name,
            "rules": config.rules,
            "site": config.site,
            "sends_mail": bool(config.mail),
            "actor": self.actor,
            "prefix": self.prefix,
            "address": f"{self.prefix}{self.page}{query}",
            "menu": menu.items(),
            "on_site": on_site,
            "has_site": config.site.public or (self.comp.folder / PAGES_FOLDER).is_dir(),
            "section": max(within, key=len, default=None),
            "csrf": csrf_token(self.request),
            "typed": self.typed,
            "refusal": self.refusal,
            "notices": notices,
        }
        response = HTMLResponse(render(template, frame | values), self.status)
        if notices:
            clear_notices(response)
        return response

    def show_shared(self, template: str, version: object, /, **values: object) -> Response:
        """One page serves all visitors. `version` and the settings must decide the `values`."""
        if self.actor.is_member or self.request.cookies or self.request.query_params:
            return self.show(template, **values)
        kept, config = _shared_page(self.comp, self.page), self.comp.config
        state, last = (config, version, list(self._menu(on_site=True).items())), kept[0]
        if last[0] != state:
            last = kept[0] = state, bytes(self.show(template, **values).body)
        return HTMLResponse(last[1])

    def _menu(self, on_site: bool) -> dict[str, str]:
        if self.actor.is_organizer and not on_site:
            config = self.comp.config
            in_use = {
                "/organizer/registrations": config.site.registration != "closed",
                "/organizer/mail": config.mail is not None,
            }
            return {path: name for path, name in _ORGANIZER_MENU.items() if in_use.get(path, True)}
        if self.actor.is_member and not on_site:
            return _TEAM_MENU
        return site_menu(self.comp) if self.actor.is_member or self.comp.config.site.public else {}

    def _query(self) -> str:
        return f"?{self.request.query_params}" if self.request.query_params else ""


@lru_cache(maxsize=64)
def _shared_page(_comp: Competition, _page: str) -> list[tuple[object, bytes]]:
    """A place for the page, with what it was made from."""
    return [(None, b"")]


class PageContext(Frame, frozen=True, kw_only=True):
    """A signed-in team's or organizer's or, on an open page, a visitor's."""

    def named(self, part: str) -> str:
        """A part of the path."""
        return str(self.request.path_params.get(part, ""))

    def id(self, part: str) -> int:
        if not _NUMBER.fullmatch(self.named(part)):
            raise NotFound("there is no such page")
        return int(self.named(part))

    def text(self, field: str) -> str:
        return only_value(self.typed, field).replace("\r\n", "\n")

    def given(self, field: str) -> str | None:
        """None if the form has no such field."""
        return self.text(field) if field in self.typed else None

    def texts(self, field: str) -> tuple[str, ...]:
        return lines_of(self.typed, field)

    def count(self, field: str) -> int:
        text = self.text(field).strip() or "0"
        if not _NUMBER.fullmatch(text):
            raise InputError(f"{field.replace('_', ' ')} must be a whole number, 0 or more")
        return int(text)

    def newest_first(self, rows: Sequence[Row], size: int = 50) -> Paging[Row]:
        start = self.count("skip")

        def address(skip: int) -> str:
            query = self.request.url.include_query_params(skip=max(skip, 0)).query
            return f"{self.prefix}{self.page}?{query}"

        return Paging(
            rows[::-1][start : start + size],
            address(start - size) if start else None,
            address(start + size) if start + size < len(rows) else None,
        )

    def done(self, text: str, warnings: Iterable[str] = (), then: str | None = None) -> Response:
        """Go on to `then`, or back to the form's page, so that a reload repeats nothing."""
        response = RedirectResponse(then or self.page, 303)
        notices = [Notice(text), *(Notice(warning, warning=True) for warning in warnings)]
        leave_notices(self.request, response, notices)
        return response
