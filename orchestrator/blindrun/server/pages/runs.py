"""Runs: the list, one run with its log, output and error analysis, and what can be done to it."""

import codecs
import html
import re

from fastapi import Response
from fastapi.responses import FileResponse, HTMLResponse, StreamingResponse
from msgspec import Struct
from msgspec.structs import replace

from blindrun.competition.dashboard.offers import offers_for
from blindrun.competition.data.datasets import (
    dataset_by_id,
    list_datasets,
    may_read_dev_data,
    why_unlicensed,
)
from blindrun.competition.records.runs import Run
from blindrun.competition.records.systems import find_entries, system_of_entry
from blindrun.competition.runs import actions, views
from blindrun.competition.runs.downloads import model_download
from blindrun.competition.runs.files import error_analysis, output_file, read_log
from blindrun.competition.runs.training import has_stale_model, why_untrainable
from blindrun.competition.runs.views import RunDetail, RunFilter
from blindrun.competition.teams.teams import list_teams
from blindrun.jobs.hints import hints_for
from blindrun.jobs.log_text import LogText
from blindrun.server.pages.context import PageContext
from blindrun.storage.archives import stream_tree
from blindscore.task import Task

_OWN_POLICY = re.compile(r'<meta http-equiv="Content-Security-Policy" content="([ !#-~]*)"')
# Enough of what came before a piece of the log to finish a character, an escape or a line.
_LOOK_BACK = 256


class _LogSoFar(Struct, frozen=True):
    """The script reads on from the byte `offset`, which never lies inside a character."""

    text: str
    offset: int


def runs_page(context: PageContext) -> Response:
    comp, actor = context.comp, context.actor
    only = RunFilter(
        team=context.text("team") or None,
        board=context.text("board") or None,
        dataset=context.text("dataset") or None,
    )
    jobs = views.list_runs(comp, actor, replace(only, training=True))
    every = sorted([*views.list_runs(comp, actor, only), *jobs], key=lambda run: run.id)
    return context.show(
        "runs.html",
        paging=context.newest_first(every),
        only=only,
        teams=list_teams(comp, actor),
        boards=list(comp.config.boards),
        datasets=list_datasets(comp, actor),
    )


def run_page(context: PageContext) -> Response:
    run = views.show_run(context.comp, context.actor, context.id("run_id"))
    record = views.find_run(context.comp, context.actor, run.id)
    sealed = views.is_sealed(context.actor, record) or bool(run.withheld)
    data = b"" if sealed else read_log(context.comp, context.actor, run.id)
    has_model = run.training and run.verdict == "ok"
    withdrawn = system_of_entry(context.comp.db, record.entry_id).withdrawn
    return context.show(
        "run.html",
        run=run,
        sealed=sealed,
        may_repeat=not withdrawn and _may_repeat(context, record),
        model=model_download(run.id) if has_model and not withdrawn else None,
        stale_model=run.stale and has_stale_model(context.comp, record),
        log=None if sealed else _log_so_far(data),
        hints=hints_for(run.verdict, data) if record.kind == "folder" and not run.hidden else [],
        has_analysis=_has_analysis(context, run),
    )


def log(context: PageContext) -> Response:
    """As it was written or, with `shown`, as the page shows it."""
    comp, actor, run_id = context.comp, context.actor, context.id("run_id")
    offset, shown = context.count("offset"), bool(context.text("shown"))
    back = min(offset, _LOOK_BACK) if shown else 0
    data = read_log(comp, actor, run_id, offset - back)
    headers = {
        "x-attempt": str(len(views.show_run(comp, actor, run_id).attempts)),
        "x-offset": str(offset + len(data[back:])),
    }
    if shown:
        text = LogText()
        text.feed(data[:back])
        data = text.feed(data[back:]).encode()
    return Response(data, media_type="text/plain; charset=utf-8", headers=headers)


def output(context: PageContext) -> Response:
    run_id = context.id("run_id")
    path = output_file(context.comp, context.actor, run_id)
    if path.is_dir():
        headers = {"content-disposition": f'attachment; filename="run-{run_id}.tar"'}
        pieces = stream_tree(path, f"run-{run_id}")
        return StreamingResponse(pieces, headers=headers, media_type="application/x-tar")
    return FileResponse(path, media_type="application/octet-stream", filename=f"run-{run_id}.json")


def errors(context: PageContext) -> Response:
    """The page's script and style are inline, so its own policy replaces the site's.

    The sandbox gives it an origin of its own, with no reach to the session.
    """
    page = error_analysis(context.comp, context.actor, context.id("run_id"))
    found = _OWN_POLICY.search(page.partition("</head>")[0])
    policy = html.unescape(found[1]) if found else "default-src 'none'; style-src 'unsafe-inline'"
    header = f"{policy}; frame-ancestors 'none'; sandbox allow-scripts"
    body = page.encode(errors="backslashreplace")
    return HTMLResponse(body, headers={"content-security-policy": header})


def cancel(context: PageContext) -> Response:
    actions.cancel_run(context.comp, context.actor, context.id("run_id"))
    return context.done("The run is being cancelled.")


def send_note(context: PageContext) -> Response:
    actions.send_note(context.comp, context.actor, context.id("run_id"), context.text("note"))
    return context.done("The team now sees your note.")


def supersede(context: PageContext) -> Response:
    actions.supersede_run(context.comp, context.actor, context.id("run_id"), context.text("reason"))
    return context.done("This run no longer ranks.")


def _log_so_far(data: bytes) -> _LogSoFar:
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    decoder.decode(data)
    return _LogSoFar(LogText().feed(data), len(data) - len(decoder.getstate()[0]))


def _may_repeat(context: PageContext, run: Run) -> bool:
    comp, actor = context.comp, context.actor
    offers = offers_for(comp, actor, run.team)
    late = offers.late if run.late and not offers.barred else ()
    if run.hidden or run.training or run.board not in (*offers.dev_runs, *late):
        return False
    licence = dataset_by_id(comp, run.dataset_id).licence
    entries = find_entries(comp.db, id=run.entry_id)
    return not (
        why_unlicensed(comp, actor.team_id, [licence])
        or any(why_untrainable(comp, entry) for entry in entries)
    )


def _has_analysis(context: PageContext, run: RunDetail) -> bool:
    if run.scores is None or run.stale or not may_read_dev_data(context.comp, context.actor):
        return False
    return type(context.comp.config.task(run.scores.task)).error_page is not Task.error_page
