"""A team's first page, and the boards and data."""

from fastapi import Response
from fastapi.responses import RedirectResponse, StreamingResponse

from blindrun.competition.dashboard.overview import board_overviews, team_overview
from blindrun.competition.dashboard.readiness import readiness_grid
from blindrun.competition.data.datasets import list_datasets, may_read_dev_data, open_data
from blindrun.competition.data.resources import list_resources
from blindrun.server.pages.context import PageContext
from blindrun.storage.archives import stream_tree


def overview(context: PageContext) -> Response:
    comp, actor = context.comp, context.actor
    if actor.is_organizer:
        return RedirectResponse("/organizer", 303)
    [row] = readiness_grid(comp, actor)
    return context.show(
        "overview.html",
        overview=team_overview(comp, actor),
        row=row,
        grace=comp.config.server.upload_grace,
    )


def boards_and_data(context: PageContext) -> Response:
    comp, actor = context.comp, context.actor
    return context.show(
        "data.html",
        boards=board_overviews(comp, actor),
        datasets=list_datasets(comp, actor),
        resources=list_resources(comp, actor),
        may_download=may_read_dev_data(comp, actor),
    )


def download(context: PageContext) -> Response:
    name = context.named("dataset")
    return StreamingResponse(
        stream_tree(open_data(context.comp, context.actor, name), name),
        media_type="application/x-tar",
        headers={"content-disposition": f'attachment; filename="{name}.tar"'},
    )
