"""Threads for those who wait for a ranking, apart from the threads that serve everything else."""

from collections.abc import Hashable
from weakref import WeakValueDictionary

from anyio import CapacityLimiter

from blindrun.competition.access import Actor

_WAITING_FOR_ONE_RANKING = 8


class RankingThreads:
    """Each ranking has its own, so a crowd that asks for a slow one holds up no other."""

    def __init__(self) -> None:
        self._in_use: WeakValueDictionary[Hashable, CapacityLimiter] = WeakValueDictionary()

    def limiter(
        self, actor: Actor, boards: tuple[str, ...], dataset: str | None = None
    ) -> CapacityLimiter:
        key = (actor.role, frozenset(boards), dataset)
        return self._in_use.setdefault(key, CapacityLimiter(_WAITING_FOR_ONE_RANKING))
