"""A team's systems: submitting and entering them, and choosing finals."""

from fastapi import Response

from blindrun.competition.access import Forbidden, NotFound
from blindrun.competition.dashboard.overview import board_overviews, team_overview
from blindrun.competition.dashboard.readiness import readiness_grid
from blindrun.competition.submissions import machines, systems
from blindrun.competition.submissions.systems import EntryRequest, Submitted, SystemView
from blindrun.server.pages.context import Visit


def submit_page(visit: Visit) -> Response:
    comp, actor = visit.comp, visit.actor
    _require_team(visit)
    return visit.show(
        "submit.html",
        overview=team_overview(comp, actor),
        boards=board_overviews(comp, actor),
        vms=[vm.name for vm in machines.list_vms(comp, actor)],
        hosts=[host.name for host in machines.list_hosts(comp, actor)],
        most=comp.config.server.upload_size,
    )


def systems_page(visit: Visit) -> Response:
    paging = visit.newest_first(_own_systems(visit), 20)
    boards = board_overviews(visit.comp, visit.actor)

    def dev_sets(system: SystemView) -> list[str]:
        entered = [boards[entry.board] for entry in system.entries if entry.board in boards]
        return sorted({name for board in entered for name in board.dev_sets})

    return visit.show(
        "systems.html", paging=paging, dev_sets={one.label: dev_sets(one) for one in paging.rows}
    )


def enter_page(visit: Visit) -> Response:
    by_label = {system.label: system for system in _own_systems(visit)}
    if visit.text("system") not in by_label:
        raise NotFound("you have no such system")
    boards = board_overviews(visit.comp, visit.actor)
    return visit.show("enter.html", system=by_label[visit.text("system")], boards=boards)


def enter(visit: Visit) -> Response:
    request = EntryRequest(
        boards=visit.texts("boards"),
        command=visit.text("command"),
        data=visit.texts("data"),
        tools=visit.texts("tools"),
    )
    result = systems.enter(visit.comp, visit.actor, visit.text("system"), request)
    return entered(visit, result, "Entered")


def entered(visit: Visit, result: Submitted, verb: str) -> Response:
    system = result.system
    boards = ", ".join(dict.fromkeys(entry.board for entry in system.entries))
    text = f"{verb} {system.name}@{system.version}. It is on {boards}."
    return visit.done(text, result.warnings, then="/systems")


def finals_page(visit: Visit) -> Response:
    comp, actor = visit.comp, visit.actor
    choices: dict[str, list[SystemView]] = {}
    for system in reversed(_own_systems(visit)):
        for board in {entry.board for entry in system.entries}:
            choices.setdefault(board, []).append(system)
    [row] = readiness_grid(comp, actor)
    return visit.show(
        "finals.html",
        overview=team_overview(comp, actor),
        boards=board_overviews(comp, actor),
        row=row,
        choices=choices,
    )


def choose_final(visit: Visit) -> Response:
    board = visit.text("board")
    system = systems.choose_final(visit.comp, visit.actor, visit.text("system"), (board,))
    return visit.done(f"{system.name}@{system.version} is now your final on {board}.")


def _own_systems(visit: Visit) -> list[SystemView]:
    """Oldest first."""
    _require_team(visit)
    found = systems.list_systems(visit.comp, visit.actor)
    return sorted(found, key=lambda system: system.submitted)


def _require_team(visit: Visit) -> None:
    if visit.actor.is_organizer:
        raise Forbidden("this page is a team's own; under Teams you can view it as one")
