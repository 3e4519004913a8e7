"""Adding teams from a spreadsheet's CSV: all of them, or none."""

import re
from pathlib import Path

from msgspec import Struct

from blindrun.competition.access import Actor, require_organizer
from blindrun.competition.folder import Competition
from blindrun.competition.names import display_name, folded, tidy
from blindrun.competition.teams.licences import licence_name, record_licence
from blindrun.competition.teams.teams import add_team, lookup_team
from blindrun.competition.teams.tokens import NewToken
from blindscore.problems import InputError, Place, Reading
from blindscore.reading.csv_tables import read_table

# "name" comes last: beside a "team" column it is a person's.
_COLUMNS = {
    "team": ("team name", "teams", "name of team", "name of your team", "name"),
    "contact": ("email", "email address", "contact email", "mail"),
    "affiliation": ("institution", "organization", "organisation", "university"),
    "licences": ("licence", "licenses", "license"),
}
_NO_LICENCE = ("", "-", "–", "—", "none", "no", "n/a", "na", "null")


class TeamsImported(Struct, frozen=True):
    """`licensed` has each (team, licence) that was newly recorded."""

    added: list[NewToken]
    warnings: list[str]
    licensed: list[tuple[str, str]] = []


def import_teams(comp: Competition, actor: Actor, path: Path) -> TeamsImported:
    """A team that exists only gains licences, so a growing sign-up sheet can be imported again."""
    require_organizer(actor, "add teams")
    reading, added = Reading(limits=comp.config.reading), []
    first_lines: dict[str, int] = {}
    licensed, unneeded = [], []
    rows = read_table(path, _COLUMNS, ["team"], reading)
    with comp.db.transaction():
        for row in rows:
            try:
                name = display_name(row.cells["team"], "a team")
                details = [
                    tidy(row.cells.get(key, ""), f"the {key}") for key in ("contact", "affiliation")
                ]
                licences = _licences(row.cells.get("licences", ""))
            except InputError as error:
                reading.error("name", Place(str(error), str(path), row.line))
                continue
            first = first_lines.setdefault(folded(name), row.line)
            if first != row.line:
                place = Place(f"{name!r} is on line {first} too; skipped", str(path), row.line)
                reading.warn("repeated", place)
                continue
            team = lookup_team(comp, name)
            new = [one for one in licences if not (team and one in team.licences)]
            if team is None:
                added.append(add_team(comp, actor, name, *details))
            elif not new:
                reading.warn("exists", Place(f"{name!r} exists; skipped", str(path), row.line))
            for licence in new:
                unneeded += record_licence(comp, actor, name, licence)
                licensed.append((name, licence))
        reading.check()
    if not rows:
        raise InputError(f"{path} has a header but no teams")
    return TeamsImported(added, [*map(str, reading.problems), *dict.fromkeys(unneeded)], licensed)


def _licences(cell: str) -> list[str]:
    if folded(cell) in _NO_LICENCE:
        return []
    return list(dict.fromkeys(map(licence_name, re.findall(r"[^\s,;|/]+", folded(cell)))))
