"""The fields of a Rehearsal that a real run takes from the competition and its board."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource
from msgspec.structs import replace

from blindrun.cli.connection import LocalConnection
from blindrun.cli.context import connect
from blindrun.cli.declared_tasks import board_of_task, connect_for_task, local_task, served_task
from blindrun.competition.config.settings import Board
from blindrun.competition.folder import Competition
from blindrun.competition.records.resources import find_resources, resources_digest
from blindrun.competition.runs.board_terms import training_terms
from blindrun.competition.submissions.required_training import check_trainable
from blindrun.jobs.board_terms import BoardTerms
from blindscore.cli.output import warn
from blindscore.problems import InputError, did_you_mean

if TYPE_CHECKING:
    from blindrun.client.http import Client


def terms_of(board: str | None, options: dict[str, Any]) -> dict[str, Any]:
    """From the competition that the other commands would use. `options` win over it."""
    connection = connect() if board else connect_for_task(options["task"])
    if isinstance(connection, LocalConnection):
        terms = _from_folder(connection.comp, board, options)
        return terms | {"task": local_task(connection.comp, terms["task"])}
    client = connection.client
    served = _served_board(client, board) if board else board_of_task(client, options["task"])
    return _from_server(served, options) | {"task": served_task(client, served)}


def _from_folder(comp: Competition, name: str | None, options: dict[str, Any]) -> dict[str, Any]:
    config, task, language = comp.config, options["task"], options["language"]
    boards = config.boards_named((name,) if name else ())
    if name:
        task = _task_of(name, boards[0].task, task)
    elif _task_is_default() and boards and all(board.task != task for board in boards):
        task = boards[0].task
    language = language.strip().lower() if language else boards[0].language if name else None
    boards = [
        one
        for one in boards
        if one.task == task and (not language or one.language in ("", language))
    ]
    rules = {(one.metric, one.lenient, one.limits) for one in boards}
    if len(rules) > 1:
        warn("the boards differ in metric, leniency or limits, so none applies; add --board NAME")
    metric, lenient, limits = rules.pop() if len(rules) == 1 else (None, False, config.limits)
    digests = {
        one.language: resources_digest(comp.db, one.language) for one in find_resources(comp.db)
    }
    board = config.board(name) if name else None
    return {
        **(_of_board(board) if board else {}),
        "training": training_terms(config, board),
        "task": task,
        "language": language,
        "metric": options["metric"] or metric,
        "lenient": options["lenient"] or lenient,
        "limits": limits,
        "backend": options["backend"] or config.backend,
        "settings": config.backends,
        "builds": config.builds,
        "reading": config.reading,
        "inputs": config.inputs.get(task, {}) | (board.inputs if board else {}),
        "provided": {code: comp.store.path(digest) for code, digest in digests.items() if digest},
    }


def _of_board(board: Board) -> dict[str, Any]:
    return {
        "admit": partial(check_trainable, board),
        "board_language": board.language,
        "aggregate": bool(board.aggregate),
    }


def _served_board(client: "Client", name: str) -> BoardTerms:
    served = client.get("/boards", list[BoardTerms])
    boards = {board.name: board for board in served}
    if name not in boards:
        hint = did_you_mean(name, boards) or f", only {', '.join(boards)}"
        raise InputError(f"there is no board {name!r}{hint}")
    return boards[name]


def _from_server(board: BoardTerms, options: dict[str, Any]) -> dict[str, Any]:
    from blindrun.jobs.nearest_runtime import nearest_runtime

    training = board.training
    rules = Board(
        name=board.name,
        task=board.task,
        language=board.language,
        aggregate="mean" if board.aggregate else None,
        training="required" if training.required else "optional",
        source_size=training.source_size,
        models=training.models,
    )
    terms = {
        **_of_board(rules),
        "training": training,
        "task": _task_of(board.name, board.task, options["task"]),
        "language": options["language"] or board.language,
        "metric": options["metric"] or board.metric,
        "lenient": options["lenient"] or board.lenient,
        "limits": board.limits,
        "builds": board.builds,
        "reading": board.reading,
        "inputs": board.inputs,
    }
    differences = []
    if options["folder"]:
        near = nearest_runtime(board.runtime, board.limits, options["backend"])
        terms |= {"backend": near.backend, "settings": near.settings, "limits": near.limits}
        differences += near.differences
        if options["train_data"]:
            near = nearest_runtime(board.runtime, training.limits, options["backend"])
            terms["training"] = replace(training, limits=near.limits)
            differences += near.differences
    if board.resources and not options["resources"]:
        names = ", ".join(board.resources)
        differences.append(f"on the board $resources holds {names}; give yours with --resources")
    for difference in dict.fromkeys(differences):
        warn(difference)
    return terms


def _task_of(board: str, task: str, given: str) -> str:
    if task != given and not _task_is_default():
        raise click.UsageError(f"the board {board} is for the task {task}, not {given}")
    return task


def _task_is_default() -> bool:
    return click.get_current_context().get_parameter_source("task") is ParameterSource.DEFAULT
