"""A team's first page, and the boards and data."""

from fastapi import Response
from fastapi.responses import RedirectResponse, StreamingResponse

from blindrun.competition.dashboard.overview import board_overviews, team_overview
from blindrun.competition.dashboard.readiness import readiness_grid
from blindrun.competition.data.datasets import dev_data, list_datasets, may_read_dev_data
from blindrun.competition.data.resources import list_resources
from blindrun.server.pages.context import Visit
from blindrun.storage.archives import stream_tree


def overview(visit: Visit) -> Response:
    comp, actor = visit.comp, visit.actor
    if actor.is_organizer:
        return RedirectResponse("/organizer", 303)
    [row] = readiness_grid(comp, actor)
    return visit.show(
        "overview.html",
        overview=team_overview(comp, actor),
        row=row,
        grace=comp.config.server.upload_grace,
    )


def boards_and_data(visit: Visit) -> Response:
    comp, actor = visit.comp, visit.actor
    return visit.show(
        "data.html",
        boards=board_overviews(comp, actor),
        datasets=list_datasets(comp, actor),
        resources=list_resources(comp, actor),
        may_download=may_read_dev_data(comp, actor),
    )


def download(visit: Visit) -> Response:
    name = visit.named("dataset")
    return StreamingResponse(
        stream_tree(dev_data(visit.comp, visit.actor, name), name),
        media_type="application/x-tar",
        headers={"content-disposition": f'attachment; filename="{name}.tar"'},
    )
