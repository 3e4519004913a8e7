"""What a team learns of its own final after the release, for its paper."""

from msgspec import Struct
from msgspec.structs import replace

from blindrun.competition.access import ANY_TEAM, Actor
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.figures import Breakdown, breakdowns
from blindrun.competition.rankings.standing import Detailed, Standing
from blindrun.competition.rankings.standings import released_standing
from blindrun.competition.rankings.supplements import supplements
from blindrun.competition.teams.teams import find_team
from blindscore.api import DEFAULT_CUTOFF


class SetResult(Struct, frozen=True, kw_only=True):
    """On the blind set or a test set, or the mean over several. A `cutoff` means partial match."""

    dataset: str
    ranks: bool
    cutoff: float | None
    signature: str | None
    figures: Breakdown


class OwnResult(Struct, frozen=True, kw_only=True):
    """`standing` holds this one row, of `ranked` that have a rank. The first of `sets` ranks."""

    board: str
    ranked: int
    standing: Standing
    sets: list[SetResult]


def own_results(
    comp: Competition, actor: Actor, boards: tuple[str, ...] = (), team: str | None = None
) -> list[OwnResult]:
    """One for each of the team's rows on a released board. An organizer sees just the same."""
    name = find_team(comp, actor, team).name
    return [
        _result(comp, found, at)
        for board in comp.config.boards_named(boards)
        if (found := released_standing(comp, actor, board.name))
        for at, row in enumerate(found.standing.rows)
        if row.team == name
    ]


def _result(comp: Competition, board: Detailed, at: int) -> OwnResult:
    whole, own = board.standing, slice(at, at + 1)
    standing = replace(whole, rows=whole.rows[own], unranked=[], late=[], comparison=None)
    found: list[tuple[Detailed, float | None]] = [
        (Detailed(standing, board.scores[own], board.parts[own]), None)
    ]
    # The cutoff is not the team's to choose: each new one would tell it more of the gold.
    found += [(s.board, s.cutoff) for s in supplements(comp, ANY_TEAM, standing, DEFAULT_CUTOFF)]
    return OwnResult(
        board=whole.board,
        ranked=sum(row.rank is not None for row in whole.rows),
        standing=standing,
        sets=[
            SetResult(
                dataset=str(one.standing.dataset),
                ranks=one.standing.ranks,
                cutoff=cutoff,
                signature=one.standing.signature,
                figures=figures,
            )
            for one, cutoff in found
            for figures in breakdowns(one)
        ],
    )
