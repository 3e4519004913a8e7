"""The tasks that read and score outputs here, and the version that their scores carry."""

from threading import Event
from typing import TYPE_CHECKING

from blindrun.competition.data.datasets import gold_folder
from blindrun.competition.data.programs import (
    CHANGED,
    Log,
    current_program,
    declared_program,
    has_changed,
    quietly,
)
from blindrun.competition.folder import Competition
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.programs import FrozenProgram, program_in_force, scored_keys
from blindrun.environments.lock import digest_of
from blindrun.programs import datasets
from blindrun.programs.declaration import ProgramDeclaration
from blindscore.problems import InputError
from blindscore.task import AnyTask
from blindscore.version import METRICS_VERSION

if TYPE_CHECKING:
    from blindrun.programs.execution import Program


def scoring_task(
    comp: Competition, name: str, frozen: FrozenProgram | None = None, stop: Event | None = None
) -> AnyTask:
    """Able to read outputs: with its scoring program, if it has one, or else with `frozen`."""
    declared = declared_program(comp, name)
    if declared is None:
        return comp.config.task(name)
    from blindrun.programs.task import ProgramTask

    keys = set() if frozen else scored_keys(comp.db, name)
    frozen = frozen or current_program(comp, name)
    run, revision = runnable(comp, declared, frozen, stop).run, program_revision(declared, frozen)
    new_key = bool(keys) and declared.score not in keys
    return ProgramTask(name, declared, run, revision, new_key=new_key)


def runnable(
    comp: Competition, declared: ProgramDeclaration, frozen: FrozenProgram, stop: Event | None
) -> "Program":
    from blindrun.programs.execution import Program

    what, environment = f"the scoring program of {frozen.task}", frozen.environment_digest
    return Program(
        task=frozen.task,
        folder=comp.store.checked(frozen.digest, what),
        command=frozen.command,
        environment=comp.store.checked(environment, f"{what}'s packages") if environment else None,
        limits=declared.limits,
        reading=comp.config.reading,
        settings=comp.config.backends,
        workspaces=comp.workspaces,
        stop=stop or Event(),
    )


def program_revision(declared: ProgramDeclaration, frozen: FrozenProgram) -> str:
    """The start of its folder's digest, and of one of all else that decides its scores."""
    layers = frozen.lock and frozen.lock.layers
    ranking = (declared.score, declared.higher_is_better, declared.columns)
    rest = digest_of(frozen.command, layers, *ranking)
    return f"{frozen.digest[:12]}-{rest[:8]}"


def current_revision(comp: Competition, name: str) -> str:
    """That of `scoring_task`, found without freezing anything."""
    if declared := declared_program(comp, name):
        frozen = program_in_force(comp.db, name)
        return program_revision(declared, frozen) if frozen else ""
    return comp.config.task(name).revision


def scorer_version(revision: str) -> str:
    return f"{METRICS_VERSION}+{revision}" if revision else METRICS_VERSION


def program_warnings(comp: Competition, dataset: Dataset, log: Log = quietly) -> list[str]:
    """Freezes the dataset's scoring programs and starts each, so that faults show before a run."""
    warnings = []
    for name in dataset.tasks:
        if declared := declared_program(comp, name):
            reference = gold_folder(comp, dataset) / datasets.REFERENCE
            try:
                program = runnable(comp, declared, current_program(comp, name, log), None)
                program.check_start(reference)
            except InputError as error:
                warnings.append(f"no run can be scored yet: {error}")
            if has_changed(comp, name):
                warnings.append(CHANGED)
    return warnings
