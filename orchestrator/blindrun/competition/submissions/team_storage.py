"""What counts against a team's storage. No figure depends on what another team has."""

from blindrun.competition.folder import Competition
from blindrun.competition.records.files import (
    granted_storage,
    has_folder,
    note_files,
    stored_size,
    team_files,
)
from blindrun.storage.folders import size_on_disk
from blindrun.storage.listing import Listing, distinct_files, listing_digest, structure_size
from blindrun.storage.pending import pending_name


def storage_limit(comp: Competition, team_id: int) -> int:
    return comp.config.server.team_storage + granted_storage(comp.db, team_id)


def storage_used(comp: Competition, team_id: int) -> int:
    note_files(comp.db, comp.store)
    return stored_size(comp.db, team_id) + comp.store.pending(team_id).size_on_disk()


def added_size(comp: Competition, team_id: int, listing: Listing) -> int:
    """How much `storage_used` would grow if the team submitted this folder."""
    if has_folder(comp.db, team_id, listing_digest(listing)):
        return 0
    held = team_files(comp.db, team_id)
    new = [item for key, item in distinct_files(listing).items() if key not in held]
    names = {pending_name(item.content, item.size) for item in new}
    counted = comp.store.pending(team_id).size_on_disk(names)
    return structure_size(listing) + sum(size_on_disk(item.size) for item in new) - counted
