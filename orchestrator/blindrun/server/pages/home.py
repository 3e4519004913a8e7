"""A team's first page, and the boards and data."""

from fastapi import Response
from fastapi.responses import RedirectResponse

from blindrun.competition.dashboard.offers import offers_for
from blindrun.competition.dashboard.overview import board_overviews, team_overview
from blindrun.competition.dashboard.readiness import readiness_grid
from blindrun.competition.data.datasets import list_datasets
from blindrun.competition.data.resources import list_resources
from blindrun.competition.runs.downloads import list_downloads
from blindrun.competition.runs.training import trainings_left
from blindrun.competition.site.announcements import latest_announcements
from blindrun.competition.teams.licences import needed_licences
from blindrun.server.pages.context import PageContext


def overview(context: PageContext) -> Response:
    comp, actor = context.comp, context.actor
    if actor.is_organizer:
        return RedirectResponse("/organizer", 303)
    [row] = readiness_grid(comp, actor)
    trains = any(dataset.role == "train" for dataset in list_datasets(comp, actor))
    return context.show(
        "overview.html",
        overview=team_overview(comp, actor),
        offers=offers_for(comp, actor),
        row=row,
        news=latest_announcements(comp, actor),
        training=comp.config.training if trains else None,
        trainings_left=trainings_left(comp, row.team.id),
        needed=needed_licences(comp),
        grace=comp.config.server.upload_grace,
    )


def boards_and_data(context: PageContext) -> Response:
    comp, actor = context.comp, context.actor
    return context.show(
        "data.html",
        boards=board_overviews(comp, actor),
        datasets=list_datasets(comp, actor),
        resources=list_resources(comp, actor),
        downloads={one.path: one for one in list_downloads(comp, actor)},
        training=comp.config.training,
    )
