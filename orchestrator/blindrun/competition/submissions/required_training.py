"""What a board with `training = "required"` takes, and the tools that a lock declares."""

import os

from blindrun.backends.interface import SystemKind
from blindrun.competition.access import Refused
from blindrun.competition.config.settings import Board
from blindrun.competition.folder import Competition
from blindrun.competition.records.systems import Declaration, System, Used
from blindrun.environments.lock import Lock
from blindrun.jobs.system_file import SYSTEM_FILE, SystemFile
from blindrun.storage.listing import Listing
from blindscore.problems import did_you_mean
from blindscore.units import format_size

_KINDS = {"image": "an image", "vm": "a VM", "host": "a host"}
_PACKAGE_URL_TYPES = {"conda": "conda", "index": "pypi"}


def check_kind(board: Board, kind: SystemKind) -> None:
    if board.training == "required" and kind != "folder":
        raise Refused(
            f"{board.name} trains every system itself, so it takes only a small folder: "
            f"{_KINDS[kind]} could hold a model that was trained on anything"
        )


def check_stored(comp: Competition, board: Board, system: System) -> None:
    if board.training == "required":
        listing = comp.store.listing(system.digest)
        size = source_size(listing) if listing else system.size
        check_trainable(board, system.kind, size, system.description)


def source_size(listing: Listing) -> int:
    """Names and the targets of links can hold a model as well as files can."""
    texts = (item.name + item.content * (item.kind == "link") for item in listing)
    return sum(item.size for item in listing) + sum(len(os.fsencode(text)) for text in texts)


def check_trainable(board: Board, kind: SystemKind, size: int, description: SystemFile) -> None:
    check_kind(board, kind)
    if board.training != "required":
        return
    if size > board.source_size:
        raise Refused(
            f"{board.name} trains every system itself, so its folder may hold at most "
            f"{format_size(board.source_size)}, not {format_size(size)}; leave models and data out "
            f"with `ignore` in {SYSTEM_FILE}"
        )
    # The revision must be listed too: anyone can open a pull request with weights of their own.
    for model in description.models:
        if model.removesuffix("@main") not in [one.removesuffix("@main") for one in board.models]:
            allowed = f"only {', '.join(board.models)}" if board.models else "none"
            raise Refused(
                f"of the hub's models {board.name} allows {allowed}, so not {model}"
                + did_you_mean(model, board.models)
            )
    if not description.train:
        raise Refused(
            f"{board.name} trains every system itself, so {SYSTEM_FILE} needs a line such as "
            """train = 'python train.py "$trainDataset" "$modelDir"'"""
        )


def with_tools_of(lock: Lock | None, declaration: Declaration) -> Declaration:
    """Each public package is named by its package URL. A wheel in the folder has no address."""
    locked = (
        Used(f"{one.name} {one.version}", f"pkg:{kind}/{one.name}@{one.version}")
        for one in (lock.packages if lock else ())
        if (kind := _PACKAGE_URL_TYPES.get(one.source))
    )
    return Declaration(declaration.data, tuple(dict.fromkeys([*declaration.tools, *locked])))
