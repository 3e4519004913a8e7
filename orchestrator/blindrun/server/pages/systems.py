"""A team's systems: submitting and entering them, and choosing finals."""

from fastapi import Response

from blindrun.competition.access import Forbidden, NotFound
from blindrun.competition.dashboard.offers import offers_for
from blindrun.competition.dashboard.overview import BoardOverview, board_overviews, team_overview
from blindrun.competition.dashboard.readiness import readiness_grid
from blindrun.competition.data.datasets import all_datasets, why_unlicensed
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.submissions import builds, machines, systems
from blindrun.competition.submissions.builds import BuildView
from blindrun.competition.submissions.descriptions import Describing
from blindrun.competition.submissions.systems import Submitted, SystemView
from blindrun.server.pages.context import PageContext


def submit_page(context: PageContext) -> Response:
    comp, actor = context.comp, context.actor
    _require_team(context)
    return context.show(
        "submit.html",
        overview=team_overview(comp, actor),
        offers=offers_for(comp, actor),
        boards=_open_boards(context),
        vms=[vm.name for vm in machines.list_vms(comp, actor)],
        hosts=[host.name for host in machines.list_hosts(comp, actor)],
        most=comp.config.server.upload_size,
    )


def systems_page(context: PageContext) -> Response:
    paging = context.newest_first(_own_systems(context), 20)
    boards = board_overviews(context.comp, context.actor)

    offers = offers_for(context.comp, context.actor)

    def with_dev_data(system: SystemView) -> list[BoardOverview]:
        late = () if offers.barred else offers.late
        names = dict.fromkeys(
            one.board
            for one in system.entries
            if one.board in (late if one.late else offers.dev_runs)
        )
        return [boards[name] for name in names if boards[name].dev_sets]

    closed = {
        one.name
        for one in all_datasets(context.comp)
        if why_unlicensed(context.comp, context.actor.team_id, [one.licence])
    }

    def dev_sets(system: SystemView) -> list[str]:
        single = (one for one in with_dev_data(system) if not one.board.aggregate)
        return sorted({name for board in single for name in board.dev_sets} - closed)

    return context.show(
        "systems.html",
        paging=paging,
        offers=offers,
        builds=[
            one for one in builds.list_builds(context.comp, context.actor)[-5:] if one.state != "ok"
        ],
        dev_sets={one.label: dev_sets(one) for one in paging.rows},
        means={
            one.label: [b for b in with_dev_data(one) if b.board.aggregate] for one in paging.rows
        },
    )


def enter_page(context: PageContext) -> Response:
    return context.show(
        "enter.html",
        system=_named_system(context),
        overview=team_overview(context.comp, context.actor),
        offers=offers_for(context.comp, context.actor),
        boards=_open_boards(context),
    )


def enter(context: PageContext) -> Response:
    request = EntryRequest(
        boards=context.texts("boards"),
        command=context.text("command"),
        data=context.texts("data"),
        tools=context.texts("tools"),
        share=bool(context.text("share")),
        description=context.text("description"),
        paper=context.text("paper"),
    )
    result = systems.enter(context.comp, context.actor, context.text("system"), request)
    return entered(context, result, "Entered")


def describe_page(context: PageContext) -> Response:
    return context.show("describe.html", system=_named_system(context))


def describe(context: PageContext) -> Response:
    request = Describing(
        system=context.text("system"),
        boards=context.texts("boards"),
        description=context.text("description"),
        paper=context.text("paper"),
    )
    system = systems.describe(context.comp, context.actor, request)
    return context.done(f"Described {system.name}@{system.version}.", then="/systems")


def entered(context: PageContext, result: Submitted, verb: str) -> Response:
    system = result.system
    boards = ", ".join(dict.fromkeys(entry.board for entry in system.entries))
    text = f"{verb} {system.name}@{system.version}. It is on {boards}."
    return context.done(text, result.warnings, then="/systems")


def submitted(context: PageContext, result: Submitted | BuildView) -> Response:
    if isinstance(result, Submitted):
        return entered(context, result, "Submitted")
    text = f"{result.name} has arrived. It becomes a version once it is built."
    return context.done(text, then=f"/builds/{result.id}")


def withdraw(context: PageContext) -> Response:
    system = systems.withdraw(context.comp, context.actor, context.text("system"))
    return context.done(f"Withdrew {system.name}@{system.version}.")


def share(context: PageContext) -> Response:
    shared = not context.text("stop")
    system = systems.share(context.comp, context.actor, context.text("system"), shared=shared)
    may = "may" if shared else "may no longer"
    return context.done(f"The public archive {may} hold {system.name}@{system.version}.")


def build_page(context: PageContext) -> Response:
    comp, actor, build_id = context.comp, context.actor, context.id("build_id")
    build = builds.show_build(comp, actor, build_id)
    log = builds.read_build_log(comp, actor, build_id).decode(errors="replace")
    return context.show("build.html", build=build, log=log)


def cancel_build(context: PageContext) -> Response:
    builds.cancel_build(context.comp, context.actor, context.id("build_id"))
    return context.done("The build is cancelled.")


def finals_page(context: PageContext) -> Response:
    comp, actor = context.comp, context.actor
    choices: dict[str, list[SystemView]] = {}
    for system in reversed(_own_systems(context)):
        for board in {entry.board for entry in system.entries if not entry.late}:
            choices.setdefault(board, []).append(system)
    [row] = readiness_grid(comp, actor)
    return context.show(
        "finals.html",
        overview=team_overview(comp, actor),
        boards=board_overviews(comp, actor),
        row=row,
        choices=choices,
        offers=offers_for(comp, actor),
    )


def choose_final(context: PageContext) -> Response:
    board = context.text("board")
    system = systems.choose_final(context.comp, context.actor, context.text("system"), (board,))
    return context.done(f"{system.name}@{system.version} is now your final on {board}.")


def _open_boards(context: PageContext) -> dict[str, BoardOverview]:
    boards = board_overviews(context.comp, context.actor)
    offers = offers_for(context.comp, context.actor)
    return {name: one for name, one in boards.items() if name in (*offers.entries, *offers.late)}


def _named_system(context: PageContext) -> SystemView:
    for system in _own_systems(context):
        if system.label == context.text("system"):
            return system
    raise NotFound("you have no such system")


def _own_systems(context: PageContext) -> list[SystemView]:
    """Oldest first."""
    _require_team(context)
    found = systems.list_systems(context.comp, context.actor)
    return sorted(found, key=lambda system: system.submitted)


def _require_team(context: PageContext) -> None:
    if context.actor.is_organizer:
        raise Forbidden("this page is a team's own; under Teams you can view it as one")
