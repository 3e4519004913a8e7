"""The rules on time, quotas and tracks. Every way of submitting or running passes through here."""

import time
from datetime import datetime

from msgspec import Struct

from blindrun.competition import audit
from blindrun.competition.access import Actor, Forbidden, Refused, require_organizer
from blindrun.competition.config.datetimes import format_datetime, utc
from blindrun.competition.config.settings import Board
from blindrun.competition.data.datasets import all_datasets
from blindrun.competition.data.resources import resource_names
from blindrun.competition.folder import Competition
from blindrun.competition.names import folded
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.runs import Payer, Run, find_runs
from blindrun.competition.records.systems import Declaration, Entry
from blindrun.competition.submissions.team_storage import added_size, storage_limit, storage_used
from blindrun.competition.teams.teams import Team, find_team
from blindrun.storage.listing import Listing
from blindscore.problems import InputError, did_you_mean
from blindscore.units import format_size

CLOSED_TRACK = "closed"

_DAY = 24 * 3600


class Quota(Struct, frozen=True):
    """What a team has left. `renews` is when the oldest counted dev run stops counting."""

    regular: int
    granted: int
    renews: datetime | None

    @property
    def left(self) -> int:
        return self.regular + self.granted


def deadline_of(comp: Competition, team: Team) -> datetime | None:
    deadline = comp.config.rules.deadline
    if deadline and team.extension:
        return max(deadline, team.extension.astimezone(deadline.tzinfo))
    return deadline


def check_not_disqualified(team: Team) -> None:
    if team.disqualified:
        raise Refused(f"the team {team.name!r} is disqualified: {team.disqualified}")


def check_open(comp: Competition, team: Team, at: float | None = None) -> None:
    """`at` is when the request began, so that a slow upload is not late."""
    now, opens, deadline = utc(at or time.time()), comp.config.rules.opens, deadline_of(comp, team)
    check_not_disqualified(team)
    if opens and now < opens:
        raise Refused(f"the competition opens at {format_datetime(opens)}")
    if deadline and now > deadline:
        raise Refused(
            f"the deadline passed at {format_datetime(deadline)}; "
            "the organizer can give a team more time with `team extend`"
        )


def check_storage(
    comp: Competition, actor: Actor, size: int, adding: Listing | None = None
) -> int | None:
    """Gives the room that a team has left after `size` more bytes, or None for an organizer.

    `adding` is a folder that it would submit too, of which only what is new to it counts.
    Only what a team sends is refused: that is how a stranger could fill the disk.
    """
    if actor.team_id is None:
        return None
    room = storage_limit(comp, actor.team_id) - storage_used(comp, actor.team_id) - size
    if adding is not None:
        room -= added_size(comp, actor.team_id, adding)
    if room < 0:
        raise out_of_storage(comp, actor.team_id)
    return room


def out_of_storage(comp: Competition, team_id: int | None = None) -> Refused:
    limit = storage_limit(comp, team_id) if team_id else comp.config.server.team_storage
    return Refused(
        f"your systems and entries would take more than {format_size(limit)}; withdraw a version, "
        "or ask the organizer to grant you more or to raise team_storage under [server]"
    )


def check_declaration(
    comp: Competition, board: Board, declaration: Declaration, served: list[Board]
) -> None:
    """One declaration covers all the boards that a system serves, whatever their languages."""
    datasets = [one for one in all_datasets(comp) if not one.hidden and any(map(one.fits, served))]
    languages = dict.fromkeys(one.language for one in served)
    provided = [
        *comp.config.rules.training_data,
        *(one.name for one in datasets),
        *(name for language in languages for name in resource_names(comp, language)),
    ]
    known = set(map(folded, provided))
    for used in declaration.data:
        if folded(used.name) in known:
            continue
        if board.track == CLOSED_TRACK:
            raise Refused(
                f"{board.name} is a closed track, which allows no data but {', '.join(provided)}; "
                f"{used.name!r} belongs on an open track{did_you_mean(used.name, provided)}"
            )
        if not used.url:
            raise Refused(f"data must be public: say where {used.name!r} is, as NAME=URL")
    for used in declaration.tools:
        if not used.url:
            raise Refused(f"tools must be public: say where {used.name!r} is, as NAME=URL")


def quota_of(comp: Competition, team_id: int, hidden_board: str | None = None) -> Quota:
    """A team's dev runs or, given a board, its hidden attempts there."""
    rules = comp.config.rules
    allowed = rules.hidden_attempts if hidden_board else rules.dev_runs_per_day
    since = 0 if hidden_board else time.time() - _DAY
    used, spent = (
        [
            run.created
            for run in find_runs(comp.db, team_id=team_id, board=hidden_board, charged_to=payer)
            if run.hidden == bool(hidden_board) and not run.training
            if not (run.hidden and run.late)
            if run.created > after
            if not (
                _is_refunded(run) and all(map(_is_refunded, find_runs(comp.db, batch_id=run.id)))
            )
        ]
        for payer, after in (("quota", since), ("grant", 0))
    )
    granted = comp.db.value(
        "SELECT total(amount) FROM grants WHERE team_id = ? AND quota = ?"
        " AND (board IS NULL OR board = ?)",
        *(team_id, "hidden" if hidden_board else "dev", hidden_board),
    )
    renews = utc(min(used) + _DAY + 1) if used and not hidden_board else None
    return Quota(max(0, allowed - len(used)), max(0, int(granted) - len(spent)), renews)


def _is_refunded(run: Run) -> bool:
    """Our fault in a hidden run only once it is released: sooner would tell the team of it."""
    ours = run.verdict == "infrastructure_error" and (run.disclosed is not None or not run.hidden)
    return ours or run.never_started


def charge(comp: Competition, team: Team, dataset: Dataset, board: str) -> Payer:
    """Say what pays for a run that a team starts, in the transaction that queues it."""
    quota = quota_of(comp, team.id, board if dataset.hidden else None)
    if quota.left:
        return "quota" if quota.regular else "grant"
    if dataset.hidden:
        raise Refused(f"you have no hidden attempts left on {board}")
    renews = f"; the next is free at {format_datetime(quota.renews)}" if quota.renews else ""
    raise Refused(
        f"this would pass your quota of {comp.config.rules.dev_runs_per_day} dev runs a day, so "
        f"nothing was queued{renews}. The organizer can grant more"
    )


def open_batch(comp: Competition, entry: Entry, dataset: Dataset) -> int | None:
    """A paid run that covers this one: on a board with a mean, one covers each dataset once."""
    since = 0 if dataset.hidden else time.time() - _DAY
    runs = find_runs(comp.db, entry_id=entry.id, role=dataset.role)
    for paid in (run for run in runs if run.charged_to and run.created > since):
        batch = [run for run in runs if paid.id in (run.id, run.batch_id) and not _is_refunded(run)]
        if batch and all(run.dataset_id != dataset.id for run in batch):
            return paid.id
    return None


def check_may_start_hidden(comp: Competition, team: Team) -> None:
    check_open(comp, team)
    granted = "SELECT 1 FROM grants WHERE team_id = ? AND quota = 'hidden'"
    if not (comp.config.rules.hidden_attempts or comp.db.value(granted, team.id)):
        raise Forbidden("only the organizer may start runs on hidden data")


def grant(
    comp: Competition,
    actor: Actor,
    name: str,
    *,
    dev_runs: int = 0,
    hidden_attempts: int = 0,
    board: str | None = None,
    storage: int = 0,
) -> None:
    """Extra runs, each usable once, or bytes. Hidden attempts are for one board, or for each."""
    require_organizer(actor, "grant runs")
    if min(dev_runs, hidden_attempts, storage) < 0 or not (dev_runs or hidden_attempts or storage):
        raise InputError("grant at least one dev run or hidden attempt, or some storage")
    if board:
        comp.config.board(board)
    with comp.db.transaction():
        team = find_team(comp, actor, name)
        if storage:
            comp.db.insert("storage_grants", team_id=team.id, amount=storage)
            audit.record(comp, actor, "granted", f"{team.name}: {format_size(storage)} of storage")
        for quota, amount, on in (("dev", dev_runs, None), ("hidden", hidden_attempts, board)):
            if amount:
                comp.db.insert("grants", team_id=team.id, quota=quota, board=on, amount=amount)
                detail = f"{team.name}: {amount} {quota} runs{f' on {on}' if on else ''}"
                audit.record(comp, actor, "granted", detail)
