"""Runs: the list, one run with its log, output and error analysis, and what can be done to it."""

import codecs
import html
import re

from fastapi import Response
from fastapi.responses import FileResponse, HTMLResponse
from msgspec import Struct

from blindrun.competition.data.datasets import list_datasets, may_read_dev_data
from blindrun.competition.runs import actions, views
from blindrun.competition.runs.views import RunDetail, RunFilter
from blindrun.competition.teams.teams import list_teams
from blindrun.server.pages.context import Visit
from blindscore.registry import get_task
from blindscore.task import Task

_OWN_POLICY = re.compile(r'<meta http-equiv="Content-Security-Policy" content="([ !#-~]*)"')


class _LogSoFar(Struct, frozen=True):
    """The script reads on from the byte `offset`, which never lies inside a character."""

    text: str
    offset: int


def runs_page(visit: Visit) -> Response:
    comp, actor = visit.comp, visit.actor
    only = RunFilter(
        team=visit.text("team") or None,
        board=visit.text("board") or None,
        dataset=visit.text("dataset") or None,
    )
    return visit.show(
        "runs.html",
        paging=visit.newest_first(views.list_runs(comp, actor, only)),
        only=only,
        teams=list_teams(comp, actor),
        boards=list(comp.config.boards),
        datasets=list_datasets(comp, actor),
    )


def run_page(visit: Visit) -> Response:
    run = views.show_run(visit.comp, visit.actor, visit.id("run_id"))
    sealed = run.hidden and not visit.actor.is_organizer
    return visit.show(
        "run.html",
        run=run,
        sealed=sealed,
        log=None if sealed else _log_so_far(visit, run.id),
        has_analysis=_has_analysis(visit, run),
    )


def log(visit: Visit) -> Response:
    comp, actor, run_id = visit.comp, visit.actor, visit.id("run_id")
    data = views.read_log(comp, actor, run_id, visit.count("offset"))
    attempt = str(len(views.show_run(comp, actor, run_id).attempts))
    return Response(data, media_type="text/plain; charset=utf-8", headers={"x-attempt": attempt})


def output(visit: Visit) -> Response:
    run_id = visit.id("run_id")
    path = views.output_file(visit.comp, visit.actor, run_id)
    return FileResponse(path, media_type="application/octet-stream", filename=f"run-{run_id}.json")


def errors(visit: Visit) -> Response:
    """The page's script and style are inline, so its own policy replaces the site's.

    The sandbox gives it an origin of its own, with no reach to the session.
    """
    page = views.error_analysis(visit.comp, visit.actor, visit.id("run_id"))
    found = _OWN_POLICY.search(page.partition("</head>")[0])
    policy = html.unescape(found[1]) if found else "default-src 'none'; style-src 'unsafe-inline'"
    header = f"{policy}; frame-ancestors 'none'; sandbox allow-scripts"
    body = page.encode(errors="backslashreplace")
    return HTMLResponse(body, headers={"content-security-policy": header})


def cancel(visit: Visit) -> Response:
    actions.cancel_run(visit.comp, visit.actor, visit.id("run_id"))
    return visit.done("The run is being cancelled.")


def send_note(visit: Visit) -> Response:
    actions.send_note(visit.comp, visit.actor, visit.id("run_id"), visit.text("note"))
    return visit.done("The team now sees your note.")


def supersede(visit: Visit) -> Response:
    actions.supersede_run(visit.comp, visit.actor, visit.id("run_id"), visit.text("reason"))
    return visit.done("This run no longer ranks.")


def _log_so_far(visit: Visit, run_id: int) -> _LogSoFar:
    data = views.read_log(visit.comp, visit.actor, run_id)
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    text = decoder.decode(data)
    return _LogSoFar(text, len(data) - len(decoder.getstate()[0]))


def _has_analysis(visit: Visit, run: RunDetail) -> bool:
    if run.scores is None or run.stale or not may_read_dev_data(visit.comp, visit.actor):
        return False
    return type(get_task(run.scores.task)).error_page is not Task.error_page
