"""What the organizer watches: who is ready, the workers, and the audit log."""

from fastapi import Response

from blindrun.competition.audit import list_events
from blindrun.competition.dashboard.readiness import readiness_grid, ready_by_board
from blindrun.competition.data.datasets import list_datasets
from blindrun.competition.runs.workers import list_workers
from blindrun.server.pages.context import Visit
from blindrun.server.pages.rendering import is_under_way


def grid(visit: Visit) -> Response:
    rows = readiness_grid(visit.comp, visit.actor)
    cells = (cell for row in rows for own in row.cells.values() for cell in own)
    return visit.show(
        "organizer/grid.html",
        rows=rows,
        tallies=ready_by_board(rows),
        busy=any(is_under_way(run) for cell in cells for run in (cell.dev, *cell.hidden) if run),
        datasets=list_datasets(visit.comp, visit.actor),
    )


def workers(visit: Visit) -> Response:
    return visit.show("organizer/workers.html", workers=list_workers(visit.comp, visit.actor))


def audit_log(visit: Visit) -> Response:
    events = list_events(visit.comp, visit.actor)
    return visit.show("organizer/audit.html", paging=visit.newest_first(events))
