"""Whether this machine's backends may take a run."""

from blindrun.backends.interface import (
    Backend,
    BackendError,
    Guarantees,
    Mount,
    Payload,
    SystemKind,
)
from blindrun.backends.registry import BACKEND_OF_KIND, open_backend
from blindrun.competition.data.leak_checks import holds_hidden_data, refuse_exposure
from blindrun.competition.folder import Competition
from blindrun.jobs.assignment import check_guarantees
from blindrun.jobs.gpus import gpu_pool


def backend_for(comp: Competition, kind: SystemKind, chosen: str | None) -> str:
    return BACKEND_OF_KIND.get(kind) or chosen or comp.config.backend


def must_isolate(comp: Competition, allow_unisolated: bool) -> bool:
    return not allow_unisolated and holds_hidden_data(comp)


def local_backend(comp: Competition, name: str) -> Backend:
    return open_backend(name, comp.config.backends, comp.machines)


def admit(
    comp: Competition,
    name: str,
    kind: SystemKind,
    digest: str,
    *,
    hidden: bool,
    allow_unisolated: bool,
    mounts: tuple[Mount, ...] = (),
    gpus: int = 0,
) -> Guarantees:
    """Raise InputError, naming the obstacle, unless the run can go ahead here."""
    backend = local_backend(comp, name)
    if kind not in backend.kinds:
        raise BackendError(f"the {name} backend cannot run a system of the kind {kind!r}")
    guarantees = backend.guarantees(Payload(kind=kind, digest=digest, path=comp.store.path(digest)))
    isolate = must_isolate(comp, allow_unisolated)
    check_guarantees(name, guarantees, hidden=hidden, must_isolate=isolate, mounts=mounts)
    for mount in guarantees.mounts if guarantees.hides_host else ():
        refuse_exposure(comp, mount, f"the {name} backend's mount")
    gpu_pool(name, gpus, comp.config.backends)
    return guarantees
