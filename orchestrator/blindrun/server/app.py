"""Putting the web application together."""

from functools import cache

from anyio import CapacityLimiter
from fastapi import Depends, FastAPI, Response

from blindrun.client.protocol import API
from blindrun.competition.folder import Competition
from blindrun.competition.teams.registration import RATE_WINDOW
from blindrun.server import (
    announcements_api,
    api,
    archive_api,
    boards_api,
    results_api,
    teams_api,
    uploads_api,
    vm_api,
    worker_api,
)
from blindrun.server.auth import Throttle
from blindrun.server.errors import handle_errors
from blindrun.server.json_bodies import JsonResponse
from blindrun.server.middleware import Guard
from blindrun.server.openapi import describe
from blindrun.server.pages.routing import install_pages, install_site
from blindrun.server.parameters import check_address
from blindrun.server.ranking_threads import RankingThreads
from blindrun.server.submissions import Intake
from blindrun.server.tunnel import TUNNEL, Tunnels
from blindscore.version import __version__


def create_app(comp: Competition) -> FastAPI:
    # FastAPI's own pages for the description load their scripts from another site.
    app = FastAPI(
        title="blindrun",
        version=__version__,
        openapi_url=None,
        dependencies=[Depends(check_address)],
    )
    app.state.comp, app.state.throttle, app.state.intake = comp, Throttle(), Intake()
    app.state.registrations = Throttle(RATE_WINDOW)
    app.state.link_requests = Throttle(RATE_WINDOW)
    app.state.ranking_threads = RankingThreads()
    app.state.vm_threads = CapacityLimiter(vm_api.VM_ACTIONS_AT_ONCE)
    app.add_middleware(Guard)
    handle_errors(app)
    install_site(app)  # Routes are tried in order, and these draw the crowds.
    app.include_router(api.router)
    app.include_router(archive_api.router)
    app.include_router(boards_api.router)
    app.include_router(results_api.router)
    app.include_router(uploads_api.router)
    app.include_router(teams_api.router)
    app.include_router(announcements_api.router)
    app.include_router(worker_api.router)
    app.include_router(vm_api.router)
    app.router.add_websocket_route(TUNNEL, Tunnels().serve)
    install_pages(app)
    description = cache(lambda: describe(app))

    @app.get(f"{API}/openapi.json", include_in_schema=False)
    def openapi() -> Response:
        return JsonResponse(description())

    return app
