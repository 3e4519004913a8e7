"""What a team needs to know before it acts: its deadline, its quota, the boards and the data."""

from datetime import datetime

from msgspec import Struct

from blindrun.competition.access import Actor, Refused, require_member
from blindrun.competition.config.settings import Board
from blindrun.competition.data.datasets import all_datasets, describe_sets, ranking_datasets
from blindrun.competition.folder import Competition
from blindrun.competition.submissions.finals import is_closed, scores_released
from blindrun.competition.submissions.rules import Quota, check_open, deadline_of, quota_of
from blindrun.competition.teams.teams import Team, find_team


class TeamOverview(Struct, frozen=True, kw_only=True):
    """`deadline` includes any extension. `barred` says why the team cannot submit now."""

    team: Team
    deadline: datetime | None
    barred: str | None
    dev_runs: Quota
    hidden_attempts: dict[str, int]


class BoardOverview(Struct, frozen=True, kw_only=True):
    """`ranks_on` names or counts the blind sets that rank. A `closed` board takes no entries."""

    board: Board
    output_names: tuple[str, ...]
    dev_sets: tuple[str, ...]
    hidden_sets: tuple[str, ...]
    hidden_roles: tuple[str, ...]
    ranks_on: str | None
    closed: bool
    released: bool


def team_overview(comp: Competition, actor: Actor, name: str | None = None) -> TeamOverview:
    team, barred = find_team(comp, actor, name), None
    try:
        check_open(comp, team)
    except Refused as refusal:
        barred = str(refusal)
    return TeamOverview(
        team=team,
        deadline=deadline_of(comp, team),
        barred=barred,
        dev_runs=quota_of(comp, team.id),
        hidden_attempts={name: quota_of(comp, team.id, name).left for name in comp.config.boards},
    )


def board_overviews(comp: Competition, actor: Actor) -> dict[str, BoardOverview]:
    require_member(actor)
    datasets, overviews = all_datasets(comp), {}
    for name, board in comp.config.boards.items():
        fitting = [dataset for dataset in datasets if dataset.fits(board)]
        ranking = ranking_datasets(comp, board, datasets)
        overviews[name] = BoardOverview(
            board=board,
            output_names=comp.config.task(board.task).output_names,
            dev_sets=tuple(one.name for one in fitting if one.role == "dev"),
            hidden_sets=tuple(one.name for one in fitting if one.hidden),
            hidden_roles=tuple(sorted({one.role for one in fitting if one.hidden})),
            ranks_on=None if isinstance(ranking, str) else describe_sets(ranking),
            closed=is_closed(comp, name),
            released=scores_released(comp, name),
        )
    return overviews
