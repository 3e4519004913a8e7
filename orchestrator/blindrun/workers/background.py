"""Working through the queue in a thread, beside a server."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from blindrun.workers.local import Runner

_log = logging.getLogger(__name__)

_LONGEST_REST = 30.0


@contextmanager
def working(runner: Runner, also: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Leaving the block stops the running systems, and puts their runs back in the queue.

    `also` is called before each of the runner's steps. The thread outlasts any error of either.
    """
    stop = Event()
    thread = Thread(target=_work, args=(runner, also, stop), name="queue")
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _work(runner: Runner, also: Callable[[], None], stop: Event) -> None:
    rest = 0.5
    with runner:
        while not stop.is_set():
            try:
                also()
                runner.step()
            except Exception as error:
                rest = min(2 * rest, _LONGEST_REST)
                unforeseen = not isinstance(error, OSError)
                _log.error("the queue rests for %d s: %s", rest, error, exc_info=unforeseen)
                stop.wait(rest)
            else:
                rest = 0.5
                runner.pause()
