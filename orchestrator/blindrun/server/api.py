"""The JSON API of the everyday commands."""

from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse
from msgspec.structs import replace

from blindrun.client.protocol import API, FinalChoice, Identity, NewEntry, Withdrawal
from blindrun.competition.data import datasets
from blindrun.competition.data.datasets import DatasetView
from blindrun.competition.rankings.standings import Standing, standings
from blindrun.competition.runs import actions, downloads, files, requests, views
from blindrun.competition.runs.downloads import Download
from blindrun.competition.runs.requests import Planned
from blindrun.competition.runs.selection import RunRequest
from blindrun.competition.runs.views import RunDetail, RunFilter, RunView
from blindrun.competition.submissions import builds, systems
from blindrun.competition.submissions.builds import BuildView
from blindrun.competition.submissions.descriptions import Describing
from blindrun.competition.submissions.rules import deadline_of
from blindrun.competition.submissions.systems import Submitted, SystemView
from blindrun.competition.teams.teams import find_team
from blindrun.environments.lock import Lock
from blindrun.server.auth import Comp, Member
from blindrun.server.forms import Fields, form_fields
from blindrun.server.json_bodies import JsonResponse, json_body
from blindrun.server.openapi import BYTES, FORM, described
from blindrun.server.parameters import only_value
from blindrun.server.submissions import (
    SubmissionForm,
    check_form,
    once_built,
    parse_submission,
    submit_form,
)
from blindrun.storage.listing import encode_listing

router = APIRouter(
    prefix=API,
    default_response_class=Response,
    generate_unique_id_function=lambda route: route.name,
)


@router.get("/me", **described(gives=Identity))
def identify(comp: Comp, actor: Member) -> Response:
    """Whose token this is."""
    assert actor.role in ("organizer", "team")
    deadline = comp.config.rules.deadline
    if not actor.is_organizer:
        deadline = deadline_of(comp, find_team(comp, actor, None))
    return JsonResponse(
        Identity(name=actor.name, role=actor.role, competition=comp.config.name, deadline=deadline)
    )


@router.get("/datasets", **described(gives=list[DatasetView]))
def list_datasets(comp: Comp, actor: Member, train: bool = False) -> Response:
    """The datasets, and the boards that each fits. `train` adds the training sets."""
    # Only on request: the first release's client refuses a role that it does not know.
    views = datasets.list_datasets(comp, actor)
    return JsonResponse([view for view in views if train or view.role != "train"])


@router.get("/downloads", **described(gives=list[Download]))
def list_downloads(comp: Comp, actor: Member) -> Response:
    """The training and dev sets and the resources, and why the caller may not have some."""
    return JsonResponse(downloads.list_downloads(comp, actor))


@router.get("/downloads/{download}", **described(gives=bytes))
def download_manifest(comp: Comp, actor: Member, download: str) -> Response:
    """Its manifest, in an upload's format. `model:ID` names a training job's model."""
    stored = downloads.find_download(comp, actor, download)
    return Response(encode_listing(downloads.manifest_of(comp, stored)), media_type=BYTES)


@router.get("/downloads/{download}/{checksum}", **described(gives=bytes))
def download_file(comp: Comp, actor: Member, download: str, checksum: str) -> Response:
    """Its file with this SHA-256, or the range of it that is asked for."""
    return FileResponse(downloads.download_file(comp, actor, download, checksum), media_type=BYTES)


@router.get("/systems", **described(gives=list[SystemView]))
def list_systems(comp: Comp, actor: Member, team: str | None = None) -> Response:
    """The caller's systems, their entries, and which are finals."""
    return JsonResponse(systems.list_systems(comp, actor, team))


@router.post(
    "/systems", **described(takes=SubmissionForm, taken_as=FORM, gives=Submitted, status=201)
)
async def submit(request: Request, comp: Comp, actor: Member) -> Response:
    """Freeze a system as a new version, and enter it. With `wait` false, 202 gives its build."""
    result = await submit_form(request, actor)
    if isinstance(result, BuildView):
        if not parse_submission(await form_fields(request)).wait:
            return JsonResponse(result, 202)
        result = await once_built(comp, actor, result)
    return JsonResponse(result, 201)


@router.post("/systems/check", **described(takes=SubmissionForm, taken_as=FORM))
def check_submission(comp: Comp, actor: Member, fields: Fields) -> None:
    """Ask whether a submission would be taken, before sending its file."""
    check_form(comp, actor, parse_submission(fields))


@router.post("/entries", **described(takes=NewEntry, gives=Submitted, status=201))
def enter(comp: Comp, actor: Member, new: Annotated[NewEntry, json_body(NewEntry)]) -> Response:
    """Put a submitted system on more boards."""
    return JsonResponse(systems.enter(comp, actor, new.system, new), 201)


@router.post("/descriptions", **described(takes=Describing, gives=SystemView))
def describe(
    comp: Comp, actor: Member, request: Annotated[Describing, json_body(Describing)]
) -> Response:
    """Set the description or the paper's link of a system's entries, also after the release."""
    return JsonResponse(systems.describe(comp, actor, request))


@router.post("/finals", **described(takes=FinalChoice, gives=SystemView))
def choose_final(
    comp: Comp, actor: Member, choice: Annotated[FinalChoice, json_body(FinalChoice)]
) -> Response:
    """Name the system that stands for its team on hidden data."""
    return JsonResponse(systems.choose_final(comp, actor, choice.system, choice.boards))


@router.post("/withdrawals", **described(takes=Withdrawal, gives=SystemView))
def withdraw(
    comp: Comp, actor: Member, named: Annotated[Withdrawal, json_body(Withdrawal)]
) -> Response:
    """Remove a version that no hidden result or chosen final needs, and free its space."""
    return JsonResponse(systems.withdraw(comp, actor, named.system))


@router.get("/lock", **described(gives=Lock))
def system_lock(comp: Comp, actor: Member, system: str = "") -> Response:
    """The packages and models that a system was built with."""
    return JsonResponse(systems.system_lock(comp, actor, system))


@router.get("/builds", **described(gives=list[BuildView]))
def list_builds(comp: Comp, actor: Member) -> Response:
    """The caller's builds of environments and models."""
    return JsonResponse(builds.list_builds(comp, actor))


@router.get("/builds/{build_id}", **described(gives=BuildView))
def show_build(comp: Comp, actor: Member, build_id: int) -> Response:
    """How a build stands."""
    return JsonResponse(builds.show_build(comp, actor, build_id))


@router.get("/builds/{build_id}/log", **described(gives=bytes))
def read_build_log(comp: Comp, actor: Member, build_id: int, offset: int = 0) -> Response:
    """A build's log, from the byte `offset` on."""
    return Response(builds.read_build_log(comp, actor, build_id, offset), media_type=BYTES)


@router.get("/builds/{build_id}/result", **described(gives=Submitted))
def build_result(comp: Comp, actor: Member, build_id: int) -> Response:
    """The version that a build made, or why it made none."""
    return JsonResponse(builds.build_result(comp, actor, build_id))


@router.post("/builds/{build_id}/cancel", **described())
def cancel_build(comp: Comp, actor: Member, build_id: int) -> None:
    """Stop a queued or running build."""
    builds.cancel_build(comp, actor, build_id)


@router.post("/builds/{build_id}/retry", **described())
def retry_build(comp: Comp, actor: Member, build_id: int) -> None:
    """Queue again a build that failed through a fault of the organizer's side."""
    builds.retry_build(comp, actor, build_id)


@router.post("/runs", **described(takes=RunRequest, gives=list[Planned]))
def request_runs(
    comp: Comp, actor: Member, request: Annotated[RunRequest, json_body(RunRequest)]
) -> Response:
    """Queue the entries that have no result on a dataset yet."""
    return JsonResponse(requests.request_runs(comp, actor, request))


@router.get("/runs", **described(gives=list[RunView]))
def list_runs(
    request: Request,
    comp: Comp,
    actor: Member,
    team: str | None = None,
    board: str | None = None,
    dataset: str | None = None,
    training: bool = False,
) -> Response:
    """The caller's runs or, with `training`, its training jobs, with their places in the queue."""
    only = RunFilter(
        team=team,
        board=only_value(request.query_params, "board") or board,
        dataset=dataset,
        training=training,
    )
    return JsonResponse(views.list_runs(comp, actor, only))


@router.get("/runs/{run_id}", **described(gives=RunDetail))
def show_run(request: Request, comp: Comp, actor: Member, run_id: int) -> Response:
    """A run's verdict, attempts, messages and counts."""
    run = views.show_run(comp, actor, run_id)
    is_open = run.scores is not None and run.scores.counts.measurement is not None
    if is_open and request.headers.get("user-agent") == "blindrun/0.1.0":
        # That client knows only tallies. It still shows the run's `score`.
        run = replace(run, scores=None)
    return JsonResponse(run)


@router.get("/runs/{run_id}/log", **described(gives=bytes))
def read_log(comp: Comp, actor: Member, run_id: int, offset: int = 0) -> Response:
    """What a run has written to stdout and stderr, from the byte `offset` on."""
    return Response(files.read_log(comp, actor, run_id, offset), media_type=BYTES)


@router.post("/runs/{run_id}/cancel", **described())
def cancel_run(comp: Comp, actor: Member, run_id: int) -> None:
    """Stop a queued or running run."""
    actions.cancel_run(comp, actor, run_id)


@router.get("/standings", **described(gives=list[Standing]))
async def rank(
    request: Request,
    comp: Comp,
    actor: Member,
    board: Annotated[list[str] | None, Query()] = None,
    dataset: str | None = None,
    statistics: bool = False,
) -> Response:
    """Each board on its blind set, or on `dataset`. `statistics` adds intervals and tests."""
    boards = tuple(board or ())
    call = partial(standings, comp, actor, boards, dataset, statistics=statistics)
    threads = (
        request.app.state.ranking_threads.limiter(actor, boards, dataset) if statistics else None
    )
    return JsonResponse(await to_thread.run_sync(call, limiter=threads))
