"""Which late entries a request to run means."""

from blindrun.competition.access import Actor, Refused
from blindrun.competition.folder import Competition
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.systems import Entry
from blindrun.competition.submissions.entries import entries_by_slot
from blindrun.competition.submissions.late import (
    is_late,
    is_paid,
    was_released_on,
    why_not_scored,
)


def late_entries_due(
    comp: Competition,
    actor: Actor,
    dataset: Dataset,
    boards: list[str],
    team_id: int | None,
    system_id: int | None,
) -> list[Entry]:
    """Each team's latest, or the system's. An organizer also mends those that have been run."""
    due = []
    for slot, entries in entries_by_slot(comp, team_id, late=True).items():
        own = [entry for entry in entries if system_id in (None, entry.system_id)]
        if not own or slot.board not in boards or own[0].disqualified:
            continue
        if dataset.hidden and not was_released_on(comp, slot.board, dataset):
            continue
        latest = own[-1:] if is_late(comp, slot) else []
        mends = dataset.hidden and actor.is_organizer
        due += [entry for entry in own if entry in latest or (mends and is_paid(comp, entry))]
    return due


def late_refusal(comp: Competition, actor: Actor, entry: Entry) -> str | None:
    """One team's reason must not stop an organizer's request for all."""
    reason = why_not_scored(comp, entry)
    if reason and not actor.is_organizer:
        raise Refused(reason)
    return reason
