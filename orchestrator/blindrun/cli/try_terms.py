"""The fields of a Rehearsal that a real run takes from the competition and its board."""

from typing import Any

import click
from click.core import ParameterSource

from blindrun.cli.connection import LocalConnection
from blindrun.cli.context import connect
from blindrun.competition.folder import Competition
from blindrun.competition.records.resources import resources_digest
from blindrun.competition.runs.terms import public_builds
from blindrun.jobs.terms import BoardTerms
from blindscore.cli.output import warn
from blindscore.problems import InputError, did_you_mean


def terms_of(board: str | None, options: dict[str, Any]) -> dict[str, Any]:
    """From the competition that the other commands would use. `options` win over it."""
    connection = connect()
    if isinstance(connection, LocalConnection):
        return _from_folder(connection.comp, board, options)
    return _from_server(_served_board(board or ""), options)


def _from_folder(comp: Competition, name: str | None, options: dict[str, Any]) -> dict[str, Any]:
    config, task, language = comp.config, options["task"], options["language"]
    boards = config.boards_named((name,) if name else ())
    if name:
        task = _task_of(name, boards[0].task, task)
    elif _task_is_default() and boards and all(board.task != task for board in boards):
        task = boards[0].task
    language = language.strip().lower() if language else boards[0].language if name else None
    boards = [one for one in boards if one.task == task and language in (None, one.language)]
    rules = {(one.metric, one.lenient, one.limits) for one in boards}
    if len(rules) > 1:
        warn("the boards differ in metric, leniency or limits, so none applies; add --board NAME")
    metric, lenient, limits = rules.pop() if len(rules) == 1 else (None, False, config.limits)
    digests = {b.language: resources_digest(comp.db, b.language) for b in config.boards.values()}
    return {
        "task": task,
        "language": language,
        "metric": options["metric"] or metric,
        "lenient": options["lenient"] or lenient,
        "limits": limits,
        "backend": options["backend"] or config.backend,
        "settings": config.backends,
        "builds": public_builds(config.builds),
        "reading": config.reading,
        "inputs": config.inputs.get(task, {}),
        "provided": {code: comp.store.path(digest) for code, digest in digests.items() if digest},
    }


def _served_board(name: str) -> BoardTerms:
    from blindrun.client.credentials import current_login
    from blindrun.client.http import Client

    login = current_login()
    assert login, "`connect` chose the server"
    served = Client(login.server, login.token).get("/boards", list[BoardTerms])
    boards = {board.name: board for board in served}
    if name not in boards:
        hint = did_you_mean(name, boards) or f", only {', '.join(boards)}"
        raise InputError(f"there is no board {name!r}{hint}")
    return boards[name]


def _from_server(board: BoardTerms, options: dict[str, Any]) -> dict[str, Any]:
    from blindrun.jobs.nearest_runtime import nearest_runtime

    terms = {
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
    if board.resources and not options["resources"]:
        names = ", ".join(board.resources)
        differences.append(f"on the board $resources holds {names}; give yours with --resources")
    for difference in differences:
        warn(difference)
    return terms


def _task_of(board: str, task: str, given: str) -> str:
    if task != given and not _task_is_default():
        raise click.UsageError(f"the board {board} is for the task {task}, not {given}")
    return task


def _task_is_default() -> bool:
    return click.get_current_context().get_parameter_source("task") is ParameterSource.DEFAULT
