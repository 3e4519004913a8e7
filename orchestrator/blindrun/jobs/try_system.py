"""A run on dev data with a real run's input, isolation and limits, and no competition."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event

from msgspec import Struct
from msgspec.structs import replace

from blindrun.backends.images.cache import cache_folder
from blindrun.backends.interface import (
    Backend,
    Job,
    Limits,
    Mount,
    Outcome,
    Payload,
    SystemKind,
    Verdict,
)
from blindrun.backends.registry import open_backend
from blindrun.backends.settings import BackendSettings
from blindrun.environments.settings import BuildSettings
from blindrun.jobs.assignment import output_of
from blindrun.jobs.blinding_report import blinding_report
from blindrun.jobs.board_terms import TrainingTerms
from blindrun.jobs.gpus import reserved
from blindrun.jobs.score_output import output_limits, score_output
from blindrun.jobs.system_file import SYSTEM_FILE, SystemFile
from blindrun.jobs.training import MODEL_VARIABLE, model_mount
from blindrun.jobs.try_training import LocalSet, mounted, name_of
from blindrun.storage.folders import (
    copy_tree,
    is_occupied,
    normalize_modes,
    remove,
    save_copy,
    sparing,
    tree_digest,
    tree_size,
)
from blindrun.storage.import_dataset import import_dataset
from blindrun.storage.import_system import copy_system
from blindrun.storage.mirror import mirror_folder
from blindrun.storage.system_warnings import system_warnings
from blindscore.counts import Scores
from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Problem, Reading
from blindscore.registry import get_task
from blindscore.task import Blinding, TaskOrName

Describe = Callable[[Path, SystemFile], SystemFile]
"""Gives a folder's blindrun.toml, with options laid over it."""

_NOT_BLINDED = "the input is the folder input_data, as the organizer prepared it"


class Rehearsal(Struct, frozen=True, kw_only=True):
    """One of `folder` and `image` is given. The fields after `backend` are a competition's.

    `provided` has its resources by language, for when `resources` is not given. `admit` raises if
    the board refuses a system of this kind, size and description.
    """

    dataset: Path
    folder: Path | None
    image: str | None
    options: SystemFile
    task: TaskOrName
    language: str | None
    metric: str | None
    lenient: bool
    resources: Path | None
    save_input: Path | None
    save_output: Path | None
    train_data: tuple[Path, ...]
    save_model: Path | None
    limits: Limits
    training: TrainingTerms
    backend: str
    settings: BackendSettings = BackendSettings()
    builds: BuildSettings = BuildSettings()
    reading: ReadLimits = ReadLimits()
    inputs: dict[str, bool] = {}
    provided: dict[str, Path] = {}
    admit: Callable[[SystemKind, int, SystemFile], None] | None = None
    board_language: str | None = None
    aggregate: bool = False


class Rehearsed(Struct, frozen=True, kw_only=True):
    """If `training` failed there was no run, and its verdict and outcome stand for the whole."""

    verdict: Verdict
    outcome: Outcome
    warnings: list[str]
    blinding: list[str]
    problems: list[Problem] = []
    scores: Scores | None = None
    training: Outcome | None = None


def rehearse(
    plan: Rehearsal,
    describe: Describe,
    on_log: Callable[[bytes], None],
    on_build: Callable[[str], None],
) -> Rehearsed:
    _check_empty(plan.save_input, "--save-input")
    _check_empty(plan.save_model, "--save-model")
    if plan.admit and plan.image:
        plan.admit("image", 0, plan.options)
    task = get_task(plan.task)
    metric = task.metric_named(plan.metric)
    with ExitStack() as cleanup:
        scratch = Path(tempfile.mkdtemp(prefix="blindrun-try-"))
        cleanup.callback(remove, scratch)
        backend = open_backend(plan.backend, plan.settings, scratch / "machines")
        folder, summary = import_dataset(
            plan.dataset, scratch, (task,), plan.language, Reading(limits=plan.reading)
        )
        given, workspace = _made(scratch / "input"), _made(scratch / "work")
        blinding = Blinding(options=plan.inputs)
        key = task.write_input(folder, given, blinding)
        normalize_modes(given)
        if plan.save_input:
            shutil.copytree(given, plan.save_input, dirs_exist_ok=True)
        system, described = _freeze(plan, describe, scratch, cleanup)
        command = _checked_command(plan, system, described)
        backend.guarantees(system)
        dev = LocalSet(name_of(plan.dataset), folder, summary)
        train = [
            _training_set(plan, one, _made(scratch / f"train-{number}"))
            for number, one in enumerate(plan.train_data)
        ]
        corpus = summary.corpus or (dev.name if plan.aggregate else None)
        job = Job(
            id=secrets.token_hex(16),
            system=system,
            command=command,
            input=given,
            resources=_resources(plan, summary.language, scratch),
            task=task.name,
            language=summary.language,
            output_names=task.output_names_for(summary.corpus),
            limits=plan.limits,
            hidden=False,
            workspace=workspace,
            mounts=_built(plan, system.path, described, on_build),
            variables={"corpus": corpus} if corpus else {},
        )
        warnings = [*system_warnings(system.path), *_gold_inside(plan, system.path)]

        def carry_out(job: Job) -> Outcome:
            cleanup.callback(backend.clean_up, job.id, job.workspace)
            with reserved(backend, job, plan.settings) as equipped:
                return _run(backend, equipped, on_log)

        trained = None
        if described.train:
            training = _training_job(
                plan, job, described.train, train, dev, _made(scratch / "training")
            )
            trained = carry_out(training)
            if trained.verdict != "ok":
                return Rehearsed(
                    verdict=trained.verdict,
                    outcome=trained,
                    training=trained,
                    warnings=warnings,
                    blinding=[],
                )
            job = replace(job, mounts={**job.mounts, **_kept_model(plan, training, scratch)})
        outcome = carry_out(job)
        changes = [_NOT_BLINDED]
        if task.output_names:
            changes = blinding_report(task, folder, given, blinding, _made(scratch / "hidden"))
        ran = Rehearsed(
            verdict=outcome.verdict,
            outcome=outcome,
            training=trained,
            warnings=warnings,
            blinding=changes,
        )
        if (output := output_of(job, outcome)) is None:
            return ran
        if plan.save_output:
            save_copy(output, plan.save_output)
        gold = task.load_gold(folder, summary.language, Reading(limits=plan.reading))
        limits = output_limits(plan.reading, plan.limits.output)
        reading = Reading(lenient=plan.lenient, limits=limits)
        scored = score_output(task, gold, key, output, outcome.output_name or "output", reading)
    return replace(
        ran,
        verdict="ok" if scored.scores else "invalid_output",
        problems=scored.problems,
        scores=scored.scores.get(metric),
    )


def check_dataset(plan: Rehearsal, task: TaskOrName) -> None:
    """Raise InputError unless the dataset is one for this task."""
    with tempfile.TemporaryDirectory(prefix="blindrun-try-") as scratch:
        reading = Reading(limits=plan.reading)
        import_dataset(plan.dataset, Path(scratch), (task,), plan.language, reading)


def _checked_command(plan: Rehearsal, system: Payload, described: SystemFile) -> str:
    if described.command is None:
        raise InputError(f"give --command, or put command = '...' in the folder's {SYSTEM_FILE}")
    if plan.admit:
        plan.admit(system.kind, tree_size(system.path), described)
    if described.train and not plan.train_data:
        raise InputError(
            "this system has a train command, so give its training set with --train-data DATASET; "
            "`blindrun download` gets a competition's"
        )
    if plan.train_data and not described.train:
        raise InputError(f"--train-data needs --train, or train = '...' in {SYSTEM_FILE}")
    return described.command


def _training_set(plan: Rehearsal, source: Path, scratch: Path) -> LocalSet:
    reading = Reading(limits=plan.reading)
    imported = import_dataset(source, scratch, (plan.task,), plan.language, reading)
    return LocalSet(name_of(source), *imported)


def _training_job(
    plan: Rehearsal, run: Job, command: str, train: list[LocalSet], dev: LocalSet, scratch: Path
) -> Job:
    """As in a competition, its input is the first training set's, and it has no $corpus."""
    languages = {one.summary.language for one in train}
    language = plan.board_language
    if language is None:
        language = languages.pop() if len(languages) == 1 else ""
    given = _made(scratch / "input")
    get_task(plan.task).write_input(train[0].folder, given, Blinding(options=plan.inputs))
    normalize_modes(given)
    data = mounted("train", train, scratch, plan.reading)
    if plan.training.gets_dev:
        data |= mounted("dev", [dev], scratch, plan.reading)
    return replace(
        run,
        id=secrets.token_hex(16),
        command=command,
        input=given,
        resources=run.resources
        if language == run.language
        else _resources(plan, language, scratch),
        language=language,
        output_names=(),
        limits=plan.training.limits,
        workspace=_made(scratch / "work"),
        mounts={**run.mounts, **data},
        variables={},
        output_variable=MODEL_VARIABLE,
    )


def _kept_model(plan: Rehearsal, training: Job, scratch: Path) -> dict[Mount, Path]:
    model = training.output_folder.rename(scratch / "model")
    normalize_modes(model)
    if plan.save_model:
        shutil.copytree(model, plan.save_model, symlinks=True, dirs_exist_ok=True)
    return {model_mount(tree_digest(model)): model}


def _made(folder: Path) -> Path:
    folder.mkdir()
    return folder


def _freeze(
    plan: Rehearsal, describe: Describe, scratch: Path, cleanup: ExitStack
) -> tuple[Payload, SystemFile]:
    source, target = plan.folder, _made(scratch / "system")
    if source is None:
        return _frozen_image(plan.image or "", target, plan.reading), plan.options
    if source.is_dir():
        cache = _usable_cache() or scratch
    else:
        command, cache = plan.options.command or "", scratch
        source = copy_system(source, str(source), command, target, plan.reading)
    described = describe(source, plan.options)
    ignores = sparing(described.ignores(), SYSTEM_FILE, described.environment)
    copy = cleanup.enter_context(mirror_folder(source, ignores, cache, plan.reading))
    return Payload(kind="folder", digest=copy.digest, path=copy.path), described


def _frozen_image(image: str, target: Path, limits: ReadLimits) -> Payload:
    from blindrun.backends.docker.image_import import freeze_image

    freeze_image(Path(image) if Path(image).is_file() else image, target, limits)
    normalize_modes(target)
    return Payload(kind="image", digest=tree_digest(target), path=target)


def _usable_cache() -> Path | None:
    """A cluster's nodes may have a home folder that cannot be written to."""
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
    return cache_folder() if os.access(cache_folder(), os.W_OK) else None


def _check_empty(target: Path | None, option: str) -> None:
    if target and is_occupied(target):
        raise InputError(f"{target} already exists; give {option} a new or empty folder")


def _built(
    plan: Rehearsal, folder: Path, described: SystemFile, log: Callable[[str], None]
) -> dict[Mount, Path]:
    if not described.needs_build:
        return {}
    from blindrun.jobs.cached_builds import built_mounts

    return built_mounts(folder, described, plan.builds, log)


def _resources(plan: Rehearsal, language: str, scratch: Path) -> Path | None:
    source = plan.resources or plan.provided.get(language)
    if source is None:
        return None
    if not source.is_dir():
        raise InputError(f"{source} is not a folder; give the one that holds the resources")
    copy_tree(source, _made(scratch / "resources"), plan.reading)
    normalize_modes(scratch / "resources")
    return scratch / "resources"


def _gold_inside(plan: Rehearsal, frozen: Path) -> list[str]:
    dataset, folder = plan.dataset.resolve(), plan.folder and plan.folder.resolve()
    if (
        folder
        and dataset.is_relative_to(folder)
        and (frozen / dataset.relative_to(folder)).exists()
    ):
        return ["the dataset lies inside the system's folder, so the system could read its labels"]
    return []


def _run(backend: Backend, job: Job, on_log: Callable[[bytes], None]) -> Outcome:
    """Run in another thread, while this one passes the log on and can be interrupted."""
    stop, offset = Event(), 0
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(backend.run, job, stop)
        try:
            while True:
                done = wait([future], timeout=0.2).done
                with suppress(FileNotFoundError), job.log_file.open("rb") as log:
                    log.seek(offset)
                    on_log(log.read())
                    offset = log.tell()
                if done:
                    return future.result()
        finally:
            stop.set()
