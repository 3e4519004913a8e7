"""Recording which licences a team holds."""

from blindrun.competition import audit
from blindrun.competition.access import Actor, Refused, require_organizer
from blindrun.competition.folder import Competition
from blindrun.competition.names import folded, plain_name
from blindrun.competition.records.datasets import latest_versions
from blindrun.competition.records.licences import set_licence
from blindrun.competition.records.resources import find_resources
from blindrun.competition.teams.teams import find_team
from blindscore.problems import did_you_mean


def licence_name(text: str) -> str:
    return plain_name(folded(text), "a licence")


def needed_licences(comp: Competition) -> list[str]:
    needed = [one.licence for one in latest_versions(comp.db) if not one.retired]
    return sorted(set(filter(None, [*needed, *(one.licence for one in find_resources(comp.db))])))


def record_licence(comp: Competition, actor: Actor, team: str, licence: str) -> list[str]:
    """Gives warnings. A licence may be recorded before its data is added."""
    require_organizer(actor, "record licences")
    licence, needed = licence_name(licence), needed_licences(comp)
    with comp.db.transaction():
        holder = find_team(comp, actor, team)
        if licence not in holder.licences:
            set_licence(comp.db, holder.id, licence, held=True)
            audit.record(comp, actor, "recorded licence", f"{holder.name}: {licence}")
    unneeded = f"no dataset or resource needs the licence {licence!r}"
    return [] if licence in needed else [unneeded + did_you_mean(licence, needed)]


def withdraw_licence(comp: Competition, actor: Actor, team: str, licence: str) -> None:
    require_organizer(actor, "withdraw licences")
    licence = licence_name(licence)
    with comp.db.transaction():
        holder = find_team(comp, actor, team)
        if licence not in holder.licences:
            hint = did_you_mean(licence, holder.licences)
            raise Refused(f"the team {holder.name!r} holds no licence {licence!r}{hint}")
        set_licence(comp.db, holder.id, licence, held=False)
        audit.record(comp, actor, "withdrew licence", f"{holder.name}: {licence}")
