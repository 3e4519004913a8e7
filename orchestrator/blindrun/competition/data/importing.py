"""Adding, correcting and removing datasets. A failure leaves nothing behind."""

import secrets
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from blindrun.competition import audit
from blindrun.competition.access import Actor, Refused, require_organizer
from blindrun.competition.data.datasets import (
    DatasetView,
    all_datasets,
    find_dataset,
    gold_of,
    view_dataset,
)
from blindrun.competition.data.inputs import BuiltInput, build_input, input_options, record_input
from blindrun.competition.data.leak_checks import refuse_exposed_source
from blindrun.competition.data.programs import Log, quietly
from blindrun.competition.data.scorers import program_warnings
from blindrun.competition.folder import Competition
from blindrun.competition.names import folded, plain_name
from blindrun.competition.records.boards import closed_boards
from blindrun.competition.records.datasets import (
    HIDDEN_ROLES,
    Dataset,
    DatasetRole,
    change_dataset,
    delete_dataset,
    insert_dataset,
    insert_version,
)
from blindrun.competition.records.runs import find_runs, training_jobs_given
from blindrun.storage.import_dataset import import_dataset
from blindrun.storage.store import Staged, stage
from blindscore.problems import InputError, Reading
from blindscore.task import DatasetSummary

_OPEN = {"train": "training", "dev": "dev"}


class Imported(Struct, frozen=True):
    dataset: DatasetView
    warnings: list[str]


class _Version(Struct, frozen=True):
    source: Path
    summary: DatasetSummary
    gold: Staged
    inputs: list[BuiltInput]
    warnings: list[str]

    @property
    def staged(self) -> list[Staged]:
        return [self.gold, *(built.staged for built in self.inputs)]


def add_dataset(
    comp: Competition,
    actor: Actor,
    name: str,
    source: Path,
    *,
    tasks: tuple[str, ...],
    role: DatasetRole,
    language: str | None = None,
    variant: str | None = None,
    public: bool = False,
    licence: str | None = None,
    log: Log = quietly,
) -> Imported:
    """`log` gets the lines of a scoring program's build."""
    require_organizer(actor, "import datasets")
    plain_name(name, "a dataset")
    licence = None if licence is None else plain_name(folded(licence), "a licence")
    _refuse_taken(comp, name)
    tasks, secret = tuple(dict.fromkeys(tasks)), secrets.token_bytes(32)
    language = language or _declared_language(comp, tasks)
    with comp.store.staging.temporary() as scratch:
        version = _prepare(comp, source, scratch, tasks, language, role in HIDDEN_ROLES, secret)
        with comp.storing(*version.staged):
            _refuse_taken(comp, name)
            dataset_id = insert_dataset(
                comp.db,
                name=name,
                tasks=tasks,
                language=version.summary.language,
                variant=variant or version.summary.variant,
                role=role,
                public=public,
                licence=licence,
                corpus=version.summary.corpus,
                grouping=tuple(version.summary.groups.items()),
                secret=secret,
            )
            _record(comp, dataset_id, 1, version)
            kind = f"{role}, licence {licence}" if licence else role
            audit.record(comp, actor, "imported dataset", f"{name} ({kind}): {version.gold.digest}")
    warnings = [*version.warnings, *program_warnings(comp, find_dataset(comp, name), log)]
    return _imported(comp, actor, name, warnings)


def import_datasets(
    comp: Competition,
    actor: Actor,
    folder: Path,
    on_each: Callable[[Imported], None],
    licence: str | None = None,
) -> None:
    """Import every dataset of a whole release. Those that exist are left alone, so it resumes."""
    require_organizer(actor, "import datasets")
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    tasks = {board.task for board in comp.config.boards.values()}
    presets = (comp.config.task(task).preset() for task in sorted(tasks))
    finders = dict.fromkeys(one.find_datasets for one in presets if one and one.find_datasets)
    if not finders:
        raise InputError(
            "no task of this competition has releases of many datasets; use `dataset add`"
        )
    for found in (one for find in finders for one in find(folder)):
        existing = {dataset.name: dataset for dataset in all_datasets(comp)}
        if found.name in existing:
            view = view_dataset(comp, actor, existing[found.name])
            on_each(
                Imported(
                    view, [f"{found.name} exists, and is left alone; `dataset update` corrects it"]
                )
            )
        else:
            facts = asdict(found)
            if licence is not None:
                facts["licence"] = licence
            on_each(add_dataset(comp, actor, source=facts.pop("path"), **facts))


def update_dataset(
    comp: Competition,
    actor: Actor,
    name: str,
    source: Path | None,
    public: bool | None = None,
    licence: str | None = None,
) -> Imported:
    """Add a corrected version, or change what is said of it. The licence "" stands for none."""
    require_organizer(actor, "update datasets")
    dataset = find_dataset(comp, name)
    if source is None and public is None and licence is None:
        raise InputError(
            "give the corrected dataset's path, or --public or --no-public, "
            "or --licence or --no-licence"
        )
    needed = plain_name(folded(licence), "a licence") if licence else None
    # A new version is never more open than was asked: a licence comes before it, and goes after.
    if needed:
        _set_licence(comp, actor, dataset, needed)
    warnings = _add_version(comp, actor, dataset, source) if source else []
    if licence == "":
        _set_licence(comp, actor, dataset, None)
    if public is not None:
        with comp.db.transaction():
            change_dataset(comp.db, dataset.id, public=public)
            audit.record(comp, actor, "marked dataset", f"{name}: public labels: {public}")
    return _imported(comp, actor, name, warnings)


def remove_dataset(comp: Competition, actor: Actor, name: str, *, force: bool = False) -> bool:
    """Delete it and say True or, if runs have used it, retire it: their record must stay whole."""
    require_organizer(actor, "remove datasets")
    with comp.db.transaction():
        dataset = find_dataset(comp, name)
        for closed in closed_boards(comp.db).values():
            if closed.pins(dataset.id) and not force:
                raise Refused(
                    f"the released ranking of {closed.board} is on {name!r}. To correct it, use "
                    "`dataset update`; --force takes that ranking away"
                )
        runs = find_runs(comp.db, dataset_id=dataset.id) + training_jobs_given(comp.db, dataset.id)
        states = list({run.id: run.state for run in runs}.values())
        if {"queued", "running"} & set(states):
            raise Refused(f"runs on {name!r} are queued or running; cancel them first")
        if states and not force:
            raise Refused(
                f"{len(states)} runs have used {name!r}. To correct it, use `dataset update`; "
                "--force takes it off the boards and keeps those runs on record"
            )
        if states:
            change_dataset(comp.db, dataset.id, retired=time.time())
        else:
            delete_dataset(comp.db, dataset.id)
        audit.record(comp, actor, "removed dataset", name)
    comp.sweep()
    return not states


def _set_licence(comp: Competition, actor: Actor, dataset: Dataset, licence: str | None) -> None:
    with comp.db.transaction():
        change_dataset(comp.db, dataset.id, licence=licence)
        audit.record(comp, actor, "marked dataset", f"{dataset.name}: licence: {licence or 'none'}")


def _add_version(comp: Competition, actor: Actor, dataset: Dataset, source: Path) -> list[str]:
    with comp.store.staging.temporary() as scratch:
        version = _prepare(
            comp, source, scratch, dataset.tasks, dataset.language, dataset.hidden, dataset.secret
        )
        warnings = list(version.warnings)
        if version.gold.digest == dataset.digest:
            repaired = any(comp.store.fault(staged.digest) for staged in version.staged)
            with comp.storing(*version.staged):
                for built in version.inputs:
                    record_input(comp, dataset.version_id, built)
                if repaired:
                    audit.record(comp, actor, "repaired dataset", dataset.name)
            effect = "its damaged copy is repaired" if repaired else "nothing changed"
            return [*warnings, f"this is the same as version {dataset.version}; {effect}"]
        _refuse_unfit(comp, dataset, version.summary)
        if version.summary.variant not in (None, dataset.variant):
            warnings.append(f"this looks like the {version.summary.variant} variant")
        with comp.storing(*version.staged):
            number = find_dataset(comp, dataset.name).version + 1
            _record(comp, dataset.id, number, version)
            detail = f"{dataset.name}, version {number}: {version.gold.digest}"
            audit.record(comp, actor, "updated dataset", detail)
    return [*warnings, *program_warnings(comp, find_dataset(comp, dataset.name))]


def _refuse_unfit(comp: Competition, dataset: Dataset, summary: DatasetSummary) -> None:
    if dataset.corpus and summary.corpus not in (None, dataset.corpus):
        raise Refused(
            f"this is the corpus {summary.corpus}, but {dataset.name!r} is {dataset.corpus}; "
            "`dataset add` imports another"
        )
    for board in filter(dataset.fits, comp.config.boards.values()):
        lacking = replace(dataset, lacks=summary.lacks).lacks_for(board)
        if lacking and find_runs(comp.db, board=board.name, dataset_id=dataset.id):
            raise Refused(
                f"this version has no {' or '.join(lacking)} input, which {board.name} needs for "
                f"its runs on {dataset.name!r}; give all the files that the dataset had"
            )


def _declared_language(comp: Competition, tasks: tuple[str, ...]) -> str | None:
    """A declared task cannot tell a dataset's language, so it takes that of its boards."""
    boards = [one for one in comp.config.boards.values() if one.task in tasks]
    languages = {one.language for one in boards if one.language}
    is_declared = all(task in comp.config.tasks for task in tasks)
    return languages.pop() if is_declared and len(languages) == 1 else None


def _refuse_taken(comp: Competition, name: str) -> None:
    if any(dataset.name == name for dataset in all_datasets(comp)):
        raise Refused(f"there is already a dataset {name!r}; `dataset update` corrects it")


def _prepare(
    comp: Competition,
    source: Path,
    scratch: Path,
    tasks: tuple[str, ...],
    language: str | None,
    hidden: bool,
    secret: bytes,
) -> _Version:
    if hidden:
        refuse_exposed_source(comp, source.resolve())
    reading = Reading(limits=comp.config.reading)
    found = [comp.config.task(task) for task in tasks]
    gold, summary = import_dataset(source, scratch, found, language, reading)
    inputs = [
        build_input(one, input_options(comp, one.name), gold, scratch, hidden=hidden, secret=secret)
        for one in found
    ]
    warnings = [str(problem) for problem in reading.problems]
    return _Version(source.resolve(), summary, stage(gold), inputs, warnings)


def _record(comp: Competition, dataset_id: int, number: int, version: _Version) -> None:
    version_id = insert_version(
        comp.db,
        dataset_id=dataset_id,
        number=number,
        digest=version.gold.digest,
        source=version.source,
        contents=version.summary.contents,
        lacks=version.summary.lacks,
    )
    for built in version.inputs:
        record_input(comp, version_id, built)


def _imported(comp: Competition, actor: Actor, name: str, warnings: list[str]) -> Imported:
    dataset = find_dataset(comp, name)
    view = view_dataset(comp, actor, dataset)
    warnings = [*warnings, *_overlaps(comp, dataset)]
    boards = comp.config.boards.values()
    if left := [one.name for one in boards if dataset.is_meant_for(one) and dataset.lacks_for(one)]:
        needed = " or ".join(dataset.lacks)
        warnings.append(f"{name} has no {needed} input, so it is left out of {', '.join(left)}")
    elif not view.boards:
        warnings.append("no board in competition.toml fits its task, language and variant")
    return Imported(view, warnings)


def _overlaps(comp: Competition, dataset: Dataset) -> list[str]:
    """Languages are not compared: a translation gives labels away too."""
    warnings = []
    for other in all_datasets(comp):
        if other.hidden == dataset.hidden:
            continue
        hidden, shown = (dataset, other) if dataset.hidden else (other, dataset)
        hows = (
            comp.config.task(one).overlap(
                _fingerprint(comp, hidden, one), _fingerprint(comp, shown, two)
            )
            for one in hidden.tasks
            for two in shown.tasks
            if (comp.config.task(one).family or one) == (comp.config.task(two).family or two)
        )
        try:
            how = next(filter(None, hows), None)
        except InputError as error:
            warnings.append(f"its overlap with {other.name!r} was not checked: {error}")
            continue
        if how:
            warnings.append(
                f"the hidden set {hidden.name!r} and the {_OPEN[shown.role]} set "
                f"{shown.name!r} {how}"
            )
    return warnings


def _fingerprint(comp: Competition, dataset: Dataset, task: str) -> Any:
    """A task with no family may give its whole gold as that, which is too large to keep here."""
    return (_kept_fingerprint if comp.config.task(task).family else _new_fingerprint)(
        comp, dataset, task
    )


def _new_fingerprint(comp: Competition, dataset: Dataset, task: str) -> Any:
    return comp.config.task(task).fingerprint(gold_of(comp, dataset, task))


_kept_fingerprint = lru_cache(maxsize=512)(_new_fingerprint)
