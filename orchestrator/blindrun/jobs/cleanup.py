"""Removing what a job left, whether it ended or its runner died."""

import logging
from collections.abc import Callable

from blindrun.backends.interface import Backend
from blindrun.storage.scratch import Scratch, ScratchSpace
from blindscore.problems import InputError

_log = logging.getLogger(__name__)
_reported: set[str] = set()


def clear_workspace(backend: Backend, workspace: Scratch) -> None:
    """If this fails the workspace stays, so that whoever next finds it abandoned tries again."""
    try:
        backend.clean_up(workspace.id, workspace.path)
        workspace.delete()
    except (InputError, OSError) as error:
        if workspace.id not in _reported:
            _reported.add(workspace.id)
            _log.warning("cleaning up after job %s will be tried again: %s", workspace.id, error)


def clear_abandoned(workspaces: ScratchSpace, backend_named: Callable[[str], Backend]) -> None:
    """Each workspace is labelled with its backend's name."""
    for workspace in workspaces.abandoned():
        clear_workspace(backend_named(workspace.label), workspace)
