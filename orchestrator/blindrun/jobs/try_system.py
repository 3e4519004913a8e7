"""A run on dev data with a real run's input, isolation and limits, and no competition."""

import secrets
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event

from msgspec import Struct

from blindrun.backends.interface import Backend, Job, Limits, Outcome, Payload, Verdict
from blindrun.backends.registry import open_backend
from blindrun.backends.settings import BackendSettings
from blindrun.jobs.score_output import output_limits, score_output
from blindrun.storage.folders import copy_tree, normalize_modes, remove, tree_digest
from blindrun.storage.import_dataset import import_dataset
from blindrun.storage.import_system import copy_system, link_warnings
from blindscore.counts import Scores
from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Problem, Reading
from blindscore.registry import get_task
from blindscore.task import Blinding


class Rehearsal(Struct, frozen=True, kw_only=True):
    """One of `folder` and `image` is given. The fields after `backend` are a competition's.

    `provided` has its resources by language, for when `resources` is not given.
    """

    dataset: Path
    folder: Path | None
    image: str | None
    command: str
    task: str
    language: str | None
    metric: str | None
    lenient: bool
    resources: Path | None
    save_output: Path | None
    limits: Limits
    backend: str
    settings: BackendSettings = BackendSettings()
    reading: ReadLimits = ReadLimits()
    inputs: dict[str, bool] = {}
    provided: dict[str, Path] = {}


class Rehearsed(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    outcome: Outcome
    warnings: list[str]
    problems: list[Problem] = []
    scores: Scores | None = None


def rehearse(plan: Rehearsal, on_log: Callable[[bytes], None]) -> Rehearsed:
    task = get_task(plan.task)
    metric = task.metric_named(plan.metric)
    with ExitStack() as cleanup:
        scratch = Path(tempfile.mkdtemp(prefix="blindrun-try-"))
        cleanup.callback(remove, scratch)
        backend = open_backend(plan.backend, plan.settings, scratch / "machines")
        folder, summary = import_dataset(
            plan.dataset, scratch, (task.name,), plan.language, Reading(limits=plan.reading)
        )
        given, workspace = _made(scratch / "input"), _made(scratch / "work")
        key = task.write_input(folder, given, Blinding(options=plan.inputs))
        normalize_modes(given)
        system = _freeze(plan, _made(scratch / "system"))
        backend.guarantees(system)
        job = Job(
            id=secrets.token_hex(16),
            system=system,
            command=plan.command,
            input=given,
            resources=_resources(plan, summary.language, scratch),
            task=task.name,
            language=summary.language,
            output_names=task.output_names,
            limits=plan.limits,
            hidden=False,
            workspace=workspace,
        )
        warnings = [*link_warnings(system.path), *_gold_inside(plan)]
        cleanup.callback(backend.clean_up, job.id, workspace)
        outcome = _run(backend, job, on_log)
        if outcome.verdict != "ok" or not outcome.output_name:
            return Rehearsed(verdict=outcome.verdict, outcome=outcome, warnings=warnings)
        output = job.output_folder / outcome.output_name
        if plan.save_output:
            plan.save_output.write_bytes(output.read_bytes())
        gold = task.load_gold(folder, summary.language, Reading(limits=plan.reading))
        limits = output_limits(plan.reading, plan.limits.output)
        reading = Reading(lenient=plan.lenient, limits=limits)
        scored = score_output(task, gold, key, output, outcome.output_name, reading)
    return Rehearsed(
        verdict="ok" if scored.scores else "invalid_output",
        outcome=outcome,
        warnings=warnings,
        problems=scored.problems,
        scores=scored.scores.get(metric),
    )


def check_dataset(plan: Rehearsal, task: str) -> None:
    """Raise InputError unless the dataset is one for this task."""
    with tempfile.TemporaryDirectory(prefix="blindrun-try-") as scratch:
        reading = Reading(limits=plan.reading)
        import_dataset(plan.dataset, Path(scratch), (task,), plan.language, reading)


def _made(folder: Path) -> Path:
    folder.mkdir()
    return folder


def _freeze(plan: Rehearsal, target: Path) -> Payload:
    if plan.folder:
        target = copy_system(plan.folder, str(plan.folder), plan.command, target, plan.reading)
    else:
        from blindrun.backends.docker.image_import import freeze_image

        source = Path(plan.image or "")
        freeze_image(source if source.is_file() else plan.image or "", target, plan.reading)
    normalize_modes(target)
    return Payload(
        kind="folder" if plan.folder else "image", digest=tree_digest(target), path=target
    )


def _resources(plan: Rehearsal, language: str, scratch: Path) -> Path | None:
    source = plan.resources or plan.provided.get(language)
    if source is None:
        return None
    if not source.is_dir():
        raise InputError(f"{source} is not a folder; give the one that holds the resources")
    copy_tree(source, _made(scratch / "resources"), plan.reading)
    normalize_modes(scratch / "resources")
    return scratch / "resources"


def _gold_inside(plan: Rehearsal) -> list[str]:
    if plan.folder and plan.dataset.resolve().is_relative_to(plan.folder.resolve()):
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
