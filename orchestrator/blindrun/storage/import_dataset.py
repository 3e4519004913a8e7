"""Turning a dataset as it was published, a file, folder or archive, into its clean form."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from blindrun.storage.archives import is_archive, only_folder, unpack
from blindrun.storage.folders import links_leaving
from blindscore.problems import InputError, Reading
from blindscore.registry import get_task
from blindscore.task import DatasetSummary, TaskOrName


def import_dataset(
    source: Path, scratch: Path, tasks: Sequence[TaskOrName], language: str | None, reading: Reading
) -> tuple[Path, DatasetSummary]:
    """Check it for each task, and give the clean folder, which lies in `scratch`."""
    if not source.exists():
        raise InputError(f"{source} does not exist")
    if not tasks:
        raise InputError("a dataset needs at least one task")
    gold, unpacked = scratch / "gold", scratch / "unpacked"
    gold.mkdir()
    dataset = _unpacked(source, unpacked, reading) if is_archive(source) else source
    language = language.strip().lower() if language else None
    try:
        # Each task would repeat the first one's warnings.
        summary = get_task(tasks[0]).import_dataset(dataset, gold, language, reading)
        for task in tasks[1:]:
            again = Reading(limits=reading.limits)
            get_task(task).import_dataset(dataset, gold, summary.language, again)
    except InputError as error:
        raise InputError(str(error).replace(str(unpacked), str(source))) from error
    for problem in reading.problems:
        problem.places = [
            replace(place, file=place.file.replace(str(unpacked), str(source)))
            for place in problem.places
        ]
    return gold, summary


def _unpacked(archive: Path, target: Path, reading: Reading) -> Path:
    target.mkdir()
    unpack(archive, target, reading.limits, is_data=True)
    if links := links_leaving(target):
        raise InputError(f"{archive}: {links[0]} is a link to something outside the archive")
    while wrapper := only_folder(target):
        target = wrapper
    return target
