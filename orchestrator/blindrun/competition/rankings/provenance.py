"""What a ranked system was built with, whether it was trained here, and how large it is."""

from typing import Any

from blindrun.competition.config.settings import Board
from blindrun.competition.folder import Competition
from blindrun.competition.records.runs import Run, training_behind
from blindrun.competition.records.systems import Entry, lock_of, system_of_entry


def provenance(
    comp: Competition, board: Board, entry: Entry, run: Run, locked: set[int]
) -> dict[str, Any]:
    """As fields of its row. `locked` are the systems that have a lock."""
    lock = lock_of(comp.db, entry.system_id) if entry.system_id in locked else None
    fields: dict[str, Any] = {
        "trained": run.training_id is not None,
        "packages": tuple(f"{one.name} {one.version}" for one in lock.packages) if lock else (),
        "models": tuple(f"{one.name}@{one.commit}" for one in lock.models) if lock else (),
    }
    if board.max_parameters:
        own, job = system_of_entry(comp.db, entry.id).parameters, training_behind(comp.db, run)
        sizes = [own]
        if job and job.parameters:
            # The code of a system that is trained here need have no weights of its own.
            sizes = [own, job.parameters] if own.number else [job.parameters]
        fields["parameters"] = max(one.number for one in sizes)
        fields["parameters_counted"] = all(one.counted for one in sizes)
    return fields
