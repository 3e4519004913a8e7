"""Turning the site map into routes."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from anyio import to_thread
from fastapi import APIRouter, FastAPI, Request, Response
from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from blindrun.client.protocol import Unauthenticated
from blindrun.competition.access import Actor, Forbidden, require_organizer
from blindrun.competition.teams.teams import as_team, team_by_id
from blindrun.server.auth import Anyone, Member, Organizer
from blindrun.server.errors import explain, set_error_page
from blindrun.server.forms import Fields, FormFields
from blindrun.server.pages import login, rankings, site_results, systems
from blindrun.server.pages.context import PageContext
from blindrun.server.pages.menus import SITE
from blindrun.server.pages.urls import (
    FORMS,
    OPEN_FORMS,
    OPEN_PAGES,
    ORGANIZERS,
    PAGES,
    SITE_PAGES,
    Handler,
)
from blindrun.server.submissions import submit_form
from blindscore.problems import InputError

_REFUSALS = (InputError, HTTPException, OSError)


def install_site(app: FastAPI) -> None:
    router = APIRouter(include_in_schema=False, default_response_class=Response)
    for path, page in SITE_PAGES.items():
        router.get(path)(_open_page_route(page))
    app.include_router(router)


def install_pages(app: FastAPI) -> None:
    router = APIRouter(include_in_schema=False, default_response_class=Response)
    for path, page in PAGES.items():
        twin = SITE_PAGES.get(_on_site(path))
        router.get(path)(_twin_route(page, twin) if twin else _page_route(page))
        if not path.startswith(ORGANIZERS):
            router.get(f"/as/{{team_id}}{path}")(_viewing_route(page))
    for path, (action, page_path) in FORMS.items():
        router.post(path)(_form_route(action, page_path))
    for path, page in OPEN_PAGES.items():
        router.get(path)(_open_page_route(page))
    for path, (action, page_path) in OPEN_FORMS.items():
        router.post(path)(_open_form_route(action, page_path))
    router.post("/submit")(_submit)
    router.get("/sign-in")(login.sign_in_page)
    router.post("/sign-in")(login.sign_in)
    router.post("/sign-out")(login.sign_out)
    app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent.parent / "static"))
    set_error_page(app, login.error_page)


def _visit(request: Request, actor: Actor, page: str, typed: FormFields) -> PageContext:
    if request.scope["path"].startswith(ORGANIZERS):
        require_organizer(actor, "come here")
    return PageContext(request=request, actor=actor, page=page, typed=typed)


async def _show(page: Handler, context: PageContext) -> Response:
    threads = None
    if page is rankings.results or page.__module__ == site_results.__name__:
        boards = (context.named("board"),)
        threads = context.request.app.state.ranking_threads.limiter(context.actor, boards)
    return await to_thread.run_sync(page, context, limiter=threads)


def _page_route(page: Handler) -> Callable[..., Awaitable[Response]]:
    async def route(request: Request, actor: Member) -> Response:
        context = _visit(request, actor, request.scope["path"], request.query_params)
        return await _show(page, context)

    return route


def _open_page_route(page: Handler) -> Callable[..., Awaitable[Response]]:
    async def route(request: Request, actor: Anyone) -> Response:
        context = _visit(request, actor, request.scope["path"], request.query_params)
        return await _show_openly(page, context)

    return route


def _twin_route(page: Handler, twin: Handler) -> Callable[..., Awaitable[Response]]:
    """So the address that a team passes on works for everyone."""

    async def route(request: Request, actor: Anyone) -> Response:
        context = _visit(request, actor, request.scope["path"], request.query_params)
        if actor.is_member:
            return await _show(page, context)
        return await _show_openly(twin, replace(context, page=_on_site(context.page)))

    return route


def _on_site(path: str) -> str:
    return f"{SITE}{path}".removesuffix("/")


async def _show_openly(page: Handler, context: PageContext) -> Response:
    try:
        return await _show(page, context)
    except Forbidden as error:
        if context.actor.is_member:
            raise
        raise Unauthenticated(str(error)) from error


def _viewing_route(page: Handler) -> Callable[..., Awaitable[Response]]:
    """No form has such a route, which is what makes viewing read-only."""

    def as_viewer(request: Request, actor: Actor) -> PageContext:
        context = _visit(request, actor, request.scope["path"], request.query_params)
        team = team_by_id(context.comp, actor, context.id("team_id"))
        prefix = f"/as/{context.named('team_id')}"
        # For the rest of the request, errors too are worded as the team would get them.
        request.state.actor = viewer = as_team(context.comp, actor, team.name)
        request.state.prefix = prefix
        path = context.page.removeprefix(prefix)
        return replace(context, actor=viewer, page=path, prefix=prefix)

    async def route(request: Request, actor: Organizer) -> Response:
        return await _show(page, await to_thread.run_sync(as_viewer, request, actor))

    return route


def _form_route(action: Handler, page_path: str) -> Callable[..., Awaitable[Response]]:
    async def route(request: Request, actor: Member, fields: Fields) -> Response:
        context = _visit(request, actor, page_path.format_map(request.path_params), fields)
        try:
            # A VM can take minutes to boot, which must not use up the threads of all else.
            threads = context.request.app.state.vm_threads if page_path == "/vms" else None
            return await to_thread.run_sync(action, context, limiter=threads)
        except _REFUSALS as error:
            return await _refuse(context, page_path, error)

    return route


def _open_form_route(action: Handler, page_path: str) -> Callable[..., Awaitable[Response]]:
    async def route(request: Request, actor: Anyone, fields: Fields) -> Response:
        return await _form_route(action, page_path)(request, actor, fields)

    return route


async def _submit(request: Request, actor: Member, fields: Fields) -> Response:
    context = _visit(request, actor, "/submit", fields)
    try:
        return systems.submitted(context, await submit_form(request, actor))
    except _REFUSALS as error:
        return await _refuse(context, "/submit", error)


async def _refuse(context: PageContext, page_path: str, error: Exception) -> Response:
    status, reason = explain(context.request, error)
    page = (OPEN_PAGES | PAGES)[page_path]
    return await to_thread.run_sync(page, replace(context, status=status, refusal=reason))
