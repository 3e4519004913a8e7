"""Working through the queue beside the web server."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from blindrun.competition.folder import Competition
from blindrun.running.runner import Runner

_log = logging.getLogger(__name__)

_LONGEST_REST = 30.0


@contextmanager
def working(comp: Competition, jobs: int) -> Iterator[None]:
    """Leaving the block stops the running systems, and puts their runs back in the queue."""
    stop = Event()
    thread = Thread(target=_work, args=(comp, jobs, stop), name="queue")
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _work(comp: Competition, jobs: int, stop: Event) -> None:
    rest = 0.5
    with Runner(comp, jobs) as runner:
        while not stop.is_set():
            try:
                runner.step()
            except Exception as error:
                rest = min(2 * rest, _LONGEST_REST)
                unforeseen = not isinstance(error, OSError)
                _log.error("the queue rests for %d s: %s", rest, error, exc_info=unforeseen)
                stop.wait(rest)
            else:
                rest = 0.5
                runner.pause()
