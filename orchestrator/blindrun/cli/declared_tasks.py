"""Finding a task that a competition declares, for `try` and the scoring commands."""

import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from blindrun.cli.connection import LocalConnection
from blindrun.cli.context import connect
from blindrun.cli.progress import show_build_line
from blindrun.competition.data.programs import current_program, declared_program, has_changed
from blindrun.competition.data.scorers import program_revision, runnable
from blindrun.competition.folder import Competition
from blindrun.jobs.board_terms import BoardTerms
from blindrun.programs.datasets import copy_output, reference_digest
from blindrun.programs.declaration import ProgramDeclaration
from blindrun.programs.declared import declared_task
from blindrun.programs.result import ProgramResult
from blindrun.programs.task import ProgramTask, RunProgram
from blindrun.storage.archives import stream_tree
from blindscore.checked_counts import TaskError
from blindscore.cli.output import warn
from blindscore.limits import ReadLimits
from blindscore.problems import InputError, did_you_mean
from blindscore.registry import get_task, task_names
from blindscore.task import AnyTask

if TYPE_CHECKING:
    from blindrun.cli.http_connection import HttpConnection
    from blindrun.client.http import Client

_WHILE_SCORING = 2 * 3600


def find_task(name: str) -> AnyTask:
    """One that is not installed, from the competition that the other commands would use."""
    connection = connect_for_task(name)
    if isinstance(connection, LocalConnection):
        return local_task(connection.comp, name)
    client = connection.client
    return served_task(client, board_of_task(client, name))


def connect_for_task(name: str) -> "LocalConnection | HttpConnection":
    try:
        return connect()
    except click.UsageError:
        known = task_names()
        raise InputError(
            f"there is no task {name!r}, only {', '.join(known)}{did_you_mean(name, known)}\n"
            "For a competition's own task, `blindrun login` to its server, or give -C DIR"
        ) from None


def local_task(comp: Competition, name: str) -> AnyTask:
    declared = declared_program(comp, name)
    if declared is None:
        return comp.config.task(name)
    frozen = current_program(comp, name, show_build_line)
    if has_changed(comp, name):
        warn("this is the scoring program as it was frozen; `rescore` adopts your changes to it")
    run = partial(_on_copy, runnable(comp, declared, frozen, None).run, comp.config.reading)
    return ProgramTask(name, declared, run, program_revision(declared, frozen))


def board_of_task(client: "Client", name: str) -> BoardTerms:
    boards = {board.task: board for board in reversed(client.get("/boards", list[BoardTerms]))}
    if name not in boards:
        known = list(dict.fromkeys([*boards, *task_names()]))
        hint = did_you_mean(name, known)
        raise InputError(f"there is no task {name!r}, only {', '.join(known)}{hint}")
    return boards[name]


def served_task(client: "Client", board: BoardTerms) -> AnyTask:
    if board.declaration is None:
        return get_task(board.task)
    if not isinstance(board.declaration, ProgramDeclaration):
        return declared_task(board.task, board.declaration)
    run = partial(_on_copy, partial(_on_server, client, board.task), board.reading)
    return ProgramTask(board.task, board.declaration, run, board.revision)


def _on_copy(run: RunProgram, limits: ReadLimits, reference: Path, output: Path) -> ProgramResult:
    with tempfile.TemporaryDirectory(prefix="blindrun-") as scratch:
        return run(reference, copy_output(output, Path(scratch), limits))


def _on_server(client: "Client", task: str, reference: Path, output: Path) -> ProgramResult:
    """The program stays on the competition's machine, since it may hold more than code."""
    try:
        response = client.request(
            "POST",
            f"/tasks/{task}/results",
            params={"reference": reference_digest(reference)},
            content=stream_tree(output, "output"),
            timeout=_WHILE_SCORING,
        )
        return client.decode(response, ProgramResult)
    except InputError as error:
        raise TaskError(str(error)) from error  # It says nothing of the output.
