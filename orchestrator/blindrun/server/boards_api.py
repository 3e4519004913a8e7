"""The API from which `try` takes a board's terms, and has a scoring program run."""

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from blindrun.client.protocol import API
from blindrun.competition.runs.board_terms import board_terms
from blindrun.competition.runs.leases import tar_allowance
from blindrun.competition.runs.trial_scores import admit_trial, score_trial
from blindrun.jobs.board_terms import BoardTerms
from blindrun.programs.result import ProgramResult
from blindrun.server.auth import Comp, Member
from blindrun.server.json_bodies import JsonResponse
from blindrun.server.openapi import described
from blindrun.server.uploads import received

router = APIRouter(prefix=API, default_response_class=Response)


@router.get("/boards", operation_id="list_boards", **described(gives=list[BoardTerms]))
def list_boards(comp: Comp, actor: Member) -> Response:
    """Each board's task, scoring, limits, input options, build settings, runtime and training."""
    return JsonResponse(board_terms(comp, actor))


@router.post(
    "/tasks/{task}/results",
    operation_id="run_scoring_program",
    **described(takes=bytes, gives=ProgramResult),
)
async def run_scoring_program(
    request: Request, comp: Comp, actor: Member, task: str, reference: str = ""
) -> Response:
    """Score a tar of the folder `output` on the open dataset whose references have this digest."""
    trial, intake = (
        await to_thread.run_sync(admit_trial, comp, actor, task, reference),
        request.app.state.intake,
    )
    with intake.place_for(comp, actor, None):
        # A team's requests take turns, so that it holds one place in the line for the program.
        async with (
            intake.scoring_turns[actor.team_id],
            received(request, tar_allowance(trial.output_size)) as upload,
        ):
            arguments = (comp, actor, trial, upload.path)
            result = await to_thread.run_sync(score_trial, *arguments, limiter=intake.scoring)
    return JsonResponse(result)
