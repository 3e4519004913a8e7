"""What a worker and the server say to each other."""

from typing import Annotated

from msgspec import Meta, Struct

from blindrun.backends.interface import Outcome, SystemKind
from blindrun.jobs.assignment import AttemptStatus

PROTOCOL = 2
"""Raised when an older worker would get a job wrong. One that names no protocol has 1."""

Count = Annotated[int, Meta(ge=0, le=2**62)]


class OfferedBackend(Struct, frozen=True, kw_only=True):
    kinds: tuple[SystemKind, ...]
    hides_host: bool
    takes_hidden: bool
    takes_environments: bool = False


class Offer(Struct, frozen=True, kw_only=True):
    """What a worker has. It takes `jobs` runs at once, as far as its memory and GPUs reach.

    `gpus_taken` is how many of `gpus` other processes on its machine are using.
    """

    backends: dict[str, OfferedBackend]
    jobs: Count
    memory: Count
    cpus: Count
    gpus: Count
    gpus_taken: Count = 0


class CheckIn(Struct, frozen=True, kw_only=True):
    """The heartbeat of a worker and of the jobs that it holds. An offer of 0 jobs signs off."""

    version: str
    offer: Offer
    holding: tuple[str, ...] = ()


class Orders(Struct, frozen=True, kw_only=True):
    """`go_on` are the jobs whose lease is renewed. The worker stops any other that it holds."""

    name: str
    queue: str
    lease: float
    go_on: tuple[str, ...]


class HandIn(Struct, frozen=True):
    ending: AttemptStatus
    outcome: Outcome


def heartbeat_interval(lease: float) -> float:
    """Short whatever the lease, since a heartbeat's answer is also how `cancel` arrives."""
    return min(2.0, lease / 6)
