"""The table of the licences that each team holds."""

from collections.abc import Iterable

from blindrun.storage.database import Database


def licences_of(db: Database, team_id: int) -> set[str]:
    return {
        name for [name] in db.all("SELECT licence FROM team_licences WHERE team_id = ?", team_id)
    }


def lacking(db: Database, team_id: int | None, needed: Iterable[str | None]) -> list[str]:
    """Those of these licences that the team does not hold. An organizer, with no id, lacks none."""
    wanted = set(filter(None, needed))
    return sorted(wanted - licences_of(db, team_id)) if wanted and team_id is not None else []


def set_licence(db: Database, team_id: int, licence: str, *, held: bool) -> None:
    if held:
        db.change("INSERT OR IGNORE INTO team_licences VALUES (?, ?)", team_id, licence)
    else:
        db.change("DELETE FROM team_licences WHERE team_id = ? AND licence = ?", team_id, licence)
