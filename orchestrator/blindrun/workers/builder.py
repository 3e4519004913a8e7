"""Working through the builds on this machine, beside the runs and the requests."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial
from threading import Event
from typing import NamedTuple

from blindrun.competition.folder import Competition
from blindrun.competition.records.builds import Build, unfinished_builds
from blindrun.workers.background import in_background

_log = logging.getLogger(__name__)

_AT_ONCE = 2
_POLL = 0.2


class _Active(NamedTuple):
    stop: Event
    done: Future[None]


def building(comp: Competition, team: str | None = None) -> AbstractContextManager[None]:
    """Take all builds, or one team's, for the length of a block. Unfinished ones stay queued."""
    return in_background(partial(_keep_building, comp, team), "builds")


def _keep_building(comp: Competition, team: str | None, stop: Event) -> None:
    active: dict[int, _Active] = {}
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        while not stop.is_set():
            try:
                _step(comp, team, active, pool)
            except Exception as error:
                _log.error("the builds rest: %s", error, exc_info=not isinstance(error, OSError))
                stop.wait(25 * _POLL)
            stop.wait(_POLL)
        for one in active.values():
            one.stop.set()


def _step(
    comp: Competition, team: str | None, active: dict[int, _Active], pool: ThreadPoolExecutor
) -> None:
    waiting = unfinished_builds(comp.db)
    for build_id, one in list(active.items()):
        if one.done.done():
            active.pop(build_id).done.result()
        elif build_id not in [build.id for build in waiting]:
            one.stop.set()
    # One build of a team at a time, so that its versions keep their order and others get a turn.
    firsts = {build.team_id: build for build in reversed(waiting)}
    for build in sorted(firsts.values(), key=lambda build: build.id):
        taken = build.state == "running" and comp.store.staging.in_use(str(build.job_id))
        due = team in (None, build.submission.team) and build.not_before <= time.time()
        if due and not taken and build.id not in active and len(active) < _AT_ONCE:
            stop = Event()
            active[build.id] = _Active(stop, pool.submit(_work, comp, build, stop))


def _work(comp: Competition, build: Build, stop: Event) -> None:
    from blindrun.competition.submissions.building import carry_out_build, claim_build

    with comp.store.staging.temporary() as scratch:
        if claimed := claim_build(comp, build.id, scratch.name):
            carry_out_build(comp, claimed, scratch, stop)
