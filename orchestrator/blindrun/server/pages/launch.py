"""Starting runs: a system's on dev data at once, and the finals' after a confirmation."""

from collections import Counter
from typing import get_args

from fastapi import Response
from msgspec.structs import replace

from blindrun.competition.dashboard.offers import offers_for
from blindrun.competition.dashboard.readiness import readiness_grid
from blindrun.competition.data.datasets import find_dataset
from blindrun.competition.rankings.release import open_until
from blindrun.competition.records.systems import system_label
from blindrun.competition.runs.requests import Planned, request_runs
from blindrun.competition.runs.selection import RunRequest, RunRole
from blindrun.competition.runs.views import show_run
from blindrun.server.pages.context import PageContext
from blindscore.problems import InputError
from blindscore.units import counted


def run_system(context: PageContext) -> Response:
    return _queue(context, replace(_launch_request(context), system=context.text("system")))


def run_again(context: PageContext) -> Response:
    run = show_run(context.comp, context.actor, context.id("run_id"))
    system = system_label(run.team, run.system, run.version)
    request = RunRequest(dataset=run.dataset, boards=(run.board,), system=system, again=True)
    return _queue(context, request)


def launch_page(context: PageContext) -> Response:
    comp, actor, request = context.comp, context.actor, _launch_request(context)
    plan = request_runs(comp, actor, replace(request, dry_run=True))
    finals = {
        (row.team.name, cell.system, cell.version, board): cell
        for row in readiness_grid(comp, actor)
        for board, cells in row.cells.items()
        for cell in cells
    }
    hidden = request.role != "dev" if request.role else find_dataset(comp, request.dataset).hidden
    barred = set()
    if not actor.is_organizer:
        offers = offers_for(comp, actor)
        barred = {one.board for one in plan if not one.late} - set(
            offers.hidden_runs if hidden else offers.dev_runs
        )
    return context.show(
        "launch.html",
        request=request,
        plan=plan,
        target=_target(request),
        entries=_by_entry(plan),
        finals=finals,
        hidden=hidden,
        barred=sorted(barred),
        open_until=open_until(comp, actor),
    )


def launch(context: PageContext) -> Response:
    return _queue(context, _launch_request(context))


def _by_entry(plan: list[Planned]) -> list[list[Planned]]:
    grouped: dict[tuple[str, str, int, str], list[Planned]] = {}
    for one in plan:
        grouped.setdefault((one.team, one.system, one.version, one.board), []).append(one)
    return list(grouped.values())


def _target(request: RunRequest) -> str:
    return f"every {request.role} set" if request.role else request.dataset


def _launch_request(context: PageContext) -> RunRequest:
    roles: dict[str, RunRole | None] = {"": None, **{role: role for role in get_args(RunRole)}}
    if context.text("role") not in roles:
        raise InputError("the role must be dev, test or blind")
    return RunRequest(
        dataset=context.text("dataset"),
        role=roles[context.text("role")],
        boards=context.texts("board"),
        again=bool(context.text("again")),
    )


def _queue(context: PageContext, request: RunRequest) -> Response:
    plan = request_runs(context.comp, context.actor, request)
    if not plan:
        text = f"There is already a result on {_target(request)}, so nothing was queued."
        return context.done(text, then="/runs")
    queued = [planned.id for planned in plan if planned.id]
    text = f"Queued {counted(len(queued), 'run')} on {_target(request)}."
    for reason, number in Counter(one.refused for one in plan if one.refused).items():
        if reason.startswith("its team may submit"):
            what = counted(number, "run" if request.role else "final")
            text += f" Left out {what} of teams that may still submit."
        else:
            text += f" Left out {counted(number, 'run')}: {reason}."
    return context.done(text, then=f"/runs/{queued[0]}" if len(queued) == 1 else "/runs")
