"""Who is ready on which board, and how far each board's hidden runs have come."""

from collections import Counter, defaultdict
from typing import Literal

from msgspec import Struct

from blindrun.competition.access import Actor, require_organizer
from blindrun.competition.data.datasets import all_datasets, ranking_datasets, sets_of
from blindrun.competition.folder import Competition
from blindrun.competition.records.runs import entry_of_each_run, find_runs
from blindrun.competition.runs.views import RunFilter, RunView, list_runs
from blindrun.competition.submissions.finals import Final, Reason, finals_by_slot
from blindrun.competition.teams.teams import Team, find_team, list_teams

Readiness = Literal["ready", "testing", "failing", "untested"]

_WORST_FIRST = ("failing", "testing", "untested", "ready")


class Cell(Struct, frozen=True, kw_only=True):
    """A final. `dev` is the run behind `readiness`; `hidden` has one run for each hidden set.

    On a board with a mean it must pass every dev set, so `dev_runs` has its run on each, if any.
    """

    label: str
    system: str
    version: int
    baseline: bool
    reason: Reason
    readiness: Readiness
    dev: RunView | None
    hidden: tuple[RunView, ...]
    mean: bool = False
    dev_runs: dict[str, RunView | None] = {}


class GridRow(Struct, frozen=True):
    """By board: the team's final, if it has one, and its baselines."""

    team: Team
    cells: dict[str, list[Cell]]


class Progress(Struct, frozen=True, kw_only=True):
    """A board's hidden runs, counted by how they went and by what their teams have been shown."""

    board: str
    unfinished: int
    ok: int
    failed: int
    status_shown: int
    score_shown: int
    finals_without_run: int


def readiness_grid(comp: Competition, actor: Actor, team: str | None = None) -> list[GridRow]:
    """A team gets only its own row, built from runs as it may see them."""
    teams = [find_team(comp, actor, team)] if team else list_teams(comp, actor)
    views = list_runs(comp, actor, RunFilter(team=team))
    entry_of = entry_of_each_run(comp.db)
    runs = defaultdict(list)
    for view in views:
        if view.state != "cancelled":
            runs[entry_of[view.id]].append(view)
    rows = {one.id: GridRow(one, {board: [] for board in comp.config.boards}) for one in teams}
    datasets = all_datasets(comp)
    needed = {
        name: [one.name for one in sets_of(board, "dev", datasets)]
        for name, board in comp.config.boards.items()
        if board.aggregate
    }
    for (team_id, board, _), final in finals_by_slot(comp, actor.team_id).items():
        if team_id in rows and board in rows[team_id].cells:
            rows[team_id].cells[board].append(_cell(final, runs[final.entry.id], needed.get(board)))
    return list(rows.values())


def ready_by_board(rows: list[GridRow]) -> dict[str, tuple[int, int]]:
    """How many finals are ready, and how many there are. Disqualified teams do not count."""
    tallies = {}
    for board in rows[0].cells if rows else ():
        cells = [cell for row in rows if not row.team.disqualified for cell in row.cells[board]]
        tallies[board] = sum(cell.readiness == "ready" for cell in cells), len(cells)
    return tallies


def hidden_progress(comp: Competition, actor: Actor) -> list[Progress]:
    require_organizer(actor, "see how the hidden runs stand")
    rows = [
        run for run in find_runs(comp.db, late=False) if run.hidden and run.state != "cancelled"
    ]
    outcomes = Counter((run.board, _outcome(run.state, run.verdict)) for run in rows)
    shown = Counter((run.board, run.disclosed) for run in rows)
    launched = defaultdict(set)
    for run in rows:
        if run.role == "blind" and not run.superseded:
            launched[run.entry_id].add(run.dataset_id)
    datasets = all_datasets(comp)
    needed = {
        name: {one.id for one in sets}
        for name, board in comp.config.boards.items()
        if board.aggregate and isinstance(sets := ranking_datasets(comp, board, datasets), list)
    }
    entries = (final.entry for final in finals_by_slot(comp).values())
    waiting = Counter(
        entry.board
        for entry in entries
        if not entry.disqualified
        if not launched[entry.id] or needed.get(entry.board, set()) - launched[entry.id]
    )
    return [
        Progress(
            board=board,
            unfinished=outcomes[board, "unfinished"],
            ok=outcomes[board, "ok"],
            failed=outcomes[board, "failed"],
            status_shown=shown[board, "status"],
            score_shown=shown[board, "score"],
            finals_without_run=waiting[board],
        )
        for board in comp.config.boards
    ]


def _outcome(state: str, verdict: str | None) -> str:
    if state != "finished":
        return "unfinished"
    return "ok" if verdict == "ok" else "failed"


def _cell(final: Final, runs: list[RunView], needed: list[str] | None) -> Cell:
    dev_runs = {
        name: _telling([run for run in runs if run.dataset == name]) for name in needed or ()
    }
    if dev_runs:
        dev = min(dev_runs.values(), key=lambda run: _WORST_FIRST.index(_readiness(run)))
    else:
        dev = _telling([run for run in runs if not run.hidden])
    hidden_sets = dict.fromkeys(run.dataset for run in runs if run.hidden)
    hidden = (_telling([run for run in runs if run.dataset == name]) for name in hidden_sets)
    return Cell(
        label=final.entry.label,
        system=final.entry.system,
        version=final.entry.version,
        baseline=final.entry.baseline,
        reason=final.reason,
        readiness=_readiness(dev),
        dev=dev,
        hidden=tuple(filter(None, hidden)),
        mean=needed is not None,
        dev_runs=dev_runs,
    )


def _telling(runs: list[RunView]) -> RunView | None:
    """The first ok run that still stands, as in a ranking, or else the latest."""
    standing = [run for run in runs if run.verdict == "ok" and not (run.stale or run.superseded)]
    return standing[0] if standing else runs[-1] if runs else None


def _readiness(dev: RunView | None) -> Readiness:
    if dev is None or dev.verdict == "infrastructure_error":
        return "untested"
    if dev.state != "finished":
        return "testing"
    return "ready" if dev.verdict == "ok" else "failing"
