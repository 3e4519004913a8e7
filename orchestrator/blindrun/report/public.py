"""A released board's tables and plots, for the server's pages. Any thread may ask for them."""

import threading
from functools import lru_cache
from hashlib import sha256

import msgspec
from msgspec import Struct

from blindrun.competition.access import ANY_TEAM, Actor
from blindrun.competition.cache import cached
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.beside import without_dev
from blindrun.competition.rankings.standings import released_standing
from blindrun.competition.rankings.supplements import supplements
from blindrun.report.contents import Section, section_of
from blindrun.report.plots import Plot, draw_plots


class Published(Struct, frozen=True):
    """`digest` changes whenever a table or a plot does."""

    section: Section
    digest: str


def published(
    comp: Competition, actor: Actor, board: str, *, dev: bool = False
) -> Published | None:
    """None before the release, even for an organizer. `dev` adds the dev scores to the ranking."""
    if released_standing(comp, actor, board) is None:
        return None

    def compute() -> Published | None:
        found = released_standing(comp, actor, board)
        if found is None:
            return None
        beside = supplements(comp, ANY_TEAM, found.standing)
        section = section_of(found if dev else without_dev(comp, found), beside)
        return Published(section, sha256(msgspec.json.encode(section)).hexdigest())

    return cached(comp, (published, board, dev), compute)


def published_plots(board: Published) -> list[Plot]:
    """As SVG. They take up to seconds, so a crowd waits for one drawing, which is then kept."""
    kept = _drawing(board.digest)
    with kept.lock:
        if kept.plots is None:
            kept.plots = draw_plots(board.section, suffixes=("svg",))
        return kept.plots


class _Drawing:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.plots: list[Plot] | None = None


@lru_cache(maxsize=64)
def _drawing(_digest: str) -> _Drawing:
    return _Drawing()
