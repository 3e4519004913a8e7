"""The site's results and dev leaderboard. They are the same for all, so each is rendered once."""

import threading
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, TypeVar

from fastapi import Response
from markupsafe import Markup

from blindrun.competition.access import VISITOR, NotFound
from blindrun.competition.rankings.standings import require_leaderboard, shared_dev_standings
from blindrun.competition.site.boards import BoardAccount, board_accounts
from blindrun.competition.site.rationing import rationed
from blindrun.report.public import Published, published, published_plots
from blindrun.report.writing import FORMATS
from blindrun.server.pages.context import PageContext
from blindrun.server.pages.rankings import RANKING_HELPERS
from blindrun.server.pages.rendering import render
from blindrun.server.pages.site import IMAGE_HEADERS, attachment

_ROWS_WITH_PLOTS = 50
"""A larger board's plots take seconds to draw and are many screens high, so they have a page."""

_Text = TypeVar("_Text", bound=str)


def overview(context: PageContext) -> Response:
    boards = board_accounts(context.comp, context.actor).values()
    return context.show(
        "site/leaders.html", boards=[(board, _published(context, board)) for board in boards]
    )


def results(context: PageContext) -> Response:
    board = _board(context)
    found = _published(context, board)
    boards = board_accounts(context.comp, context.actor)
    small = found and len(found.section.standing.rows) <= _ROWS_WITH_PLOTS
    return context.show_shared(
        "site/results.html",
        (found and found.digest, board, boards),
        board=board,
        boards=boards,
        found=found,
        ranking=found and _part(found, "ranking.html", standings=[found.section.standing]),
        plots=published_plots(found) if found and small else [],
    )


def table(context: PageContext) -> Response:
    """The page of one of the report's tables or, with a suffix, its file."""
    board, found = _released(context)
    name, _, suffix = context.named("table").partition(".")
    one = next((one for one in found.section.tables if one.name == name), None)
    if one is None or (suffix and suffix not in FORMATS):
        raise NotFound("there is no such table")
    if suffix:
        text = _rendered(found.digest).once((name, suffix), partial(FORMATS[suffix], one))
        return attachment(text.encode(), f"{board.board.name}-{name}.{suffix}")
    cells = _part(found, "site/cells.html", name, table=one)
    return context.show("site/table.html", board=board, table=one, cells=cells)


def plots(context: PageContext) -> Response:
    board, found = _released(context)
    return context.show("site/plots.html", board=board, plots=published_plots(found))


def plot(context: PageContext) -> Response:
    for one in published_plots(_released(context)[1]):
        if one.name == context.named("plot"):
            return Response(one.files["svg"], media_type="image/svg+xml", headers=IMAGE_HEADERS)
    raise NotFound("there is no such plot")


def leaderboard(context: PageContext) -> Response:
    comp, actor = context.comp, context.actor
    require_leaderboard(comp, actor)
    board = _board(context)

    def compute() -> Markup:
        found = shared_dev_standings(comp, actor, board.board.name)
        return _html("ranking.html", standings=found, final=False)

    return context.show(
        "site/leaderboard.html",
        board=board,
        boards=board_accounts(comp, actor),
        ranking=rationed(comp, (leaderboard, board.board.name), compute),
    )


def _board(context: PageContext) -> BoardAccount:
    boards = board_accounts(context.comp, context.actor)
    name = context.named("board") or next(iter(boards), "")
    if name not in boards:
        raise NotFound("there is no such board")
    return boards[name]


def _published(context: PageContext, board: BoardAccount) -> Published | None:
    comp, name = context.comp, board.board.name

    def compute() -> Published | None:
        return published(comp, context.actor, name, dev=comp.config.site.leaderboard)

    return rationed(comp, (published, name), compute) if board.released else None


def _released(context: PageContext) -> tuple[BoardAccount, Published]:
    board = _board(context)
    if found := _published(context, board):
        return board, found
    raise NotFound("the results of this board have not been released")


def _html(template: str, **values: object) -> Markup:
    """It is rendered with nothing of the request, so that it can serve any other."""
    frame = RANKING_HELPERS | {"actor": VISITOR, "prefix": "", "final": True}
    return Markup(render(template, frame | values).decode())


def _part(found: Published, template: str, name: str = "", **values: object) -> Markup:
    return _rendered(found.digest).once((template, name), partial(_html, template, **values))


class _Rendered:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._texts: dict[tuple[str, str], Any] = {}

    def once(self, key: tuple[str, str], write: Callable[[], _Text]) -> _Text:
        if key not in self._texts:
            with self._lock:
                if key not in self._texts:
                    self._texts[key] = write()
        text: _Text = self._texts[key]
        return text


@lru_cache(maxsize=64)
def _rendered(_digest: str) -> _Rendered:
    return _Rendered()
