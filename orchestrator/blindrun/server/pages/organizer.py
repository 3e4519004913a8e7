"""What the organizer watches: who is ready, the workers, and the audit log."""

from fastapi import Response

from blindrun.competition.audit import list_events
from blindrun.competition.dashboard.overview import board_overviews
from blindrun.competition.dashboard.readiness import readiness_grid, ready_by_board
from blindrun.competition.data.datasets import list_datasets
from blindrun.competition.mail.outbox import unsent_mail
from blindrun.competition.runs.workers import list_workers
from blindrun.competition.teams.registration import list_registrations
from blindrun.server.pages.context import PageContext
from blindrun.server.pages.rendering import is_under_way


def grid(context: PageContext) -> Response:
    rows = readiness_grid(context.comp, context.actor)
    cells = (cell for row in rows for own in row.cells.values() for cell in own)
    return context.show(
        "organizer/grid.html",
        rows=rows,
        tallies=ready_by_board(rows),
        busy=any(
            is_under_way(run)
            for cell in cells
            for run in (cell.dev, *cell.dev_runs.values(), *cell.hidden)
            if run
        ),
        boards=board_overviews(context.comp, context.actor),
        datasets=list_datasets(context.comp, context.actor),
        requests=len(list_registrations(context.comp, context.actor)),
        stuck=sum(mail.failures > 0 for mail in unsent_mail(context.comp, context.actor)),
    )


def workers(context: PageContext) -> Response:
    return context.show("organizer/workers.html", workers=list_workers(context.comp, context.actor))


def audit_log(context: PageContext) -> Response:
    events = list_events(context.comp, context.actor)
    return context.show("organizer/audit.html", paging=context.newest_first(events))
