"""Celery, used only to tell a worker which run to claim.

A message holds a run's id and nothing else. It is acknowledged on receipt and its task returns at
once, so no broker's timeout can repeat a run, however long. The run table holds the truth: a lost
message is sent again, and a repeated one finds its run already claimed.
"""

from collections.abc import Callable
from threading import Thread
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from blindscore.problems import InputError

if TYPE_CHECKING:
    from celery import Celery

_TASK = "blindrun.claim"


class BrokerDown(InputError):
    pass


class Broker:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("redis", "rediss", "redis+socket"):
            raise InputError("the broker must be a URL such as redis://HOST or rediss://HOST")
        # Left to itself, Celery accepts any certificate.
        if parts.scheme == "rediss" and "ssl_cert_reqs" not in parts.query:
            url += f"{'&' if parts.query else '?'}ssl_cert_reqs=required"
        self._address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self._app = _celery(url)

    def check(self) -> None:
        """Raise BrokerDown unless it answers."""
        try:
            with self._app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except Exception as error:  # kombu, redis and ssl share no base class.
            raise self._down(error) from error

    def send(self, queue: str, run_id: int) -> None:
        try:
            self._app.send_task(_TASK, args=[run_id], queue=queue, retry=False)
        except Exception as error:
            raise self._down(error) from error

    def listen(self, queue: str, on_run: Callable[[int], None]) -> Thread:
        """Consume in a thread that ends with the process. Signals stay with the caller."""

        def claim(run_id: object) -> None:
            if type(run_id) is int:
                on_run(run_id)

        self._app.task(name=_TASK, shared=False)(claim)
        self._app.set_default()  # The consuming thread looks its tasks up there.
        controller = self._app.WorkController(
            queues=[queue],
            pool="solo",
            concurrency=1,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        thread = Thread(target=controller.start, name="celery", daemon=True)
        thread.start()
        return thread

    def _down(self, error: Exception) -> BrokerDown:
        return BrokerDown(f"the broker at {self._address} cannot be reached: {error}")


def _celery(url: str) -> "Celery":
    try:
        import redis  # noqa: F401
        from celery import Celery
    except ImportError as error:
        raise InputError("a broker needs Celery: pip install 'blindrun[celery]'") from error
    app = Celery("blindrun", broker=url)
    app.conf.update(
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        task_acks_late=False,
        worker_prefetch_multiplier=1,
        # Whoever reaches the broker must not be able to inspect or shut down a worker.
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_timeout": 10,
            "socket_connect_timeout": 3,
            "socket_keepalive": True,
            "max_retries": 0,
        },
    )
    return app
