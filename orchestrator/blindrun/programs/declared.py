"""The tasks that competition.toml declares, of either kind."""

from functools import lru_cache

from msgspec.structs import replace

from blindrun.programs.declaration import ProgramDeclaration
from blindscore.declarations import LabelsDeclaration
from blindscore.registry import labels_task
from blindscore.task import AnyTask

TaskDeclaration = LabelsDeclaration | ProgramDeclaration


@lru_cache(maxsize=64)
def declared_task(name: str, declared: TaskDeclaration) -> AnyTask:
    """A scoring program's task reads outputs only once it is given the program."""
    if isinstance(declared, LabelsDeclaration):
        return labels_task(name, declared)
    from blindrun.programs.task import ProgramTask

    return ProgramTask(name, declared)


def public_declaration(declared: TaskDeclaration | None) -> TaskDeclaration | None:
    """As teams may know it: with nothing of where a scoring program lies, or how it starts."""
    if isinstance(declared, ProgramDeclaration):
        return replace(declared, folder="", command=None, environment=None)
    return declared
