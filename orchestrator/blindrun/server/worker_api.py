"""The routes that a worker's token reaches, and no other token does."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from blindrun.client.protocol import API
from blindrun.competition.runs import leases
from blindrun.jobs.assignment import Assignment
from blindrun.jobs.messages import CheckIn, HandIn, Orders
from blindrun.server.auth import Comp, Worker
from blindrun.server.json_bodies import JsonResponse, json_body
from blindrun.server.openapi import BYTES, described
from blindrun.server.uploads import received
from blindrun.storage.archives import stream_tree

router = APIRouter(
    prefix=f"{API}/worker",
    default_response_class=Response,
    generate_unique_id_function=lambda route: route.name,
)


@router.post("/check-in", **described(takes=CheckIn, gives=Orders))
def check_in(
    comp: Comp, actor: Worker, message: Annotated[CheckIn, json_body(CheckIn)], protocol: int = 1
) -> Response:
    """Say what the worker offers, and renew the leases of its jobs."""
    return JsonResponse(leases.check_in(comp, actor, message, protocol))


@router.post("/claims/{run_id}", **described(gives=Assignment | None))
def claim_run(comp: Comp, actor: Worker, run_id: int) -> Response:
    """Start an attempt at a queued run. Gives null if it is taken or does not fit."""
    return JsonResponse(leases.claim_run(comp, actor, run_id))


@router.get("/jobs/{job_id}/{part}", **described(gives=bytes))
def fetch_part(
    comp: Comp, actor: Worker, job_id: str, part: leases.Part, digest: str = ""
) -> Response:
    """The job's system, input or resources, or its mount with that `digest`, as a tar file."""
    folder = leases.part_of_job(comp, actor, job_id, part, digest)
    return StreamingResponse(stream_tree(folder, part), media_type=BYTES)


@router.put("/jobs/{job_id}/log", **described(takes=bytes))
async def send_log(request: Request, comp: Comp, actor: Worker, job_id: str, offset: int) -> None:
    """A piece of the job's log."""
    await run_in_threadpool(leases.receive_log, comp, actor, job_id, offset, await request.body())


@router.put("/jobs/{job_id}/output", **described(takes=bytes))
async def send_output(request: Request, comp: Comp, actor: Worker, job_id: str) -> None:
    """The job's output file, or a tar of its output folder if it has no output names."""
    limit = await run_in_threadpool(leases.output_allowance, comp, actor, job_id)
    async with received(request, limit) as upload:
        await run_in_threadpool(leases.receive_output, comp, actor, job_id, upload.path)


@router.post("/jobs/{job_id}/result", **described(takes=HandIn))
def hand_in(
    comp: Comp, actor: Worker, job_id: str, result: Annotated[HandIn, json_body(HandIn)]
) -> None:
    """End the job. The server reads and scores its output."""
    leases.hand_in(comp, actor, job_id, result)
