"""`team` and `token`."""

from pathlib import Path
from typing import Any

import click

from blindrun.cli.context import connect, local
from blindrun.cli.options import reason_option
from blindrun.competition.config.datetimes import format_datetime
from blindrun.competition.submissions import rules
from blindrun.competition.teams import licences, registration, teams, tokens
from blindrun.competition.teams.csv_import import import_teams
from blindrun.competition.teams.teams import TeamEdit
from blindscore.cli.options import PATH, SIZE, format_option
from blindscore.cli.output import show, show_done, show_json, show_list, show_warnings, tell
from blindscore.units import counted, format_size


@click.group()
def team() -> None:
    """Add, approve and edit teams, and make exceptions for them."""


@team.command()
@click.argument("name")
@click.option("--contact", default="")
@click.option("--affiliation", default="")
@format_option
def add(name: str, contact: str, affiliation: str, as_json: bool) -> None:
    """Add a team and print its token."""
    show_token(teams.add_team(*local(), name, contact, affiliation), as_json)


@team.command("import")
@click.argument("path", metavar="CSV", type=PATH)
@format_option
def import_(path: Path, as_json: bool) -> None:
    """Add the teams of a CSV with the columns team and, if wanted, email, affiliation, licences."""
    imported = import_teams(*local(), path)
    show_warnings(imported.warnings)
    for name, licence in imported.licensed:
        tell(f"Recorded that {name} holds {licence}.")
    rows = [(new.name, new.token) for new in imported.added]
    show_list(as_json, imported.added, ["team", "token"], rows)
    if not as_json:
        tell(f"Added {counted(len(rows), 'team')}. Tokens are shown only this once.")


@team.command()
@click.option("--all", "decided_too", is_flag=True, help="Also those approved or rejected.")
@format_option
def requests(decided_too: bool, as_json: bool) -> None:
    """List the registrations that wait."""
    found = connect().registrations(decided_too)
    rows = [
        (r.team, r.email, r.affiliation, format_datetime(r.created), r.state, (r.terms or "")[:12])
        for r in found
    ]
    show_list(as_json, found, ["team", "email", "affiliation", "asked", "state", "terms"], rows)


@team.command()
@click.argument("name")
@format_option
def approve(name: str, as_json: bool) -> None:
    """Make a team of a registration. Its link lets it in, and so does the token printed here."""
    show_token(connect().approve(name), as_json)


@team.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--reason", default="", help="Shown to the applicant, and mailed.")
@format_option
def reject(names: tuple[str, ...], reason: str, as_json: bool) -> None:
    """Decline registrations."""
    connection, rejected = connect(), []
    for name in dict.fromkeys(names):
        rejected.append(connection.reject(name, reason))
        if not as_json:
            show(f"Rejected {rejected[-1].team}.")
    if as_json:
        show_json(rejected)


@team.command()
@click.argument("name")
@format_option
def terms(name: str, as_json: bool) -> None:
    """Print the terms as a team accepted them."""
    accepted = registration.terms_accepted_by(*local(), name)
    if as_json:
        show_json(accepted)
    else:
        click.echo(accepted.text, nl=False)


@team.command("list")
@format_option
def list_(as_json: bool) -> None:
    """List the teams."""
    found = connect().teams()
    rows = [
        (
            t.name,
            t.contact,
            t.affiliation,
            format_datetime(t.extension) if t.extension else "",
            t.disqualified,
            ", ".join(t.licences),
        )
        for t in found
    ]
    headings = ["team", "contact", "affiliation", "extension", "disqualified", "licences"]
    show_list(as_json, found, headings, rows)


@team.command()
@click.argument("name", required=False)
@click.option("--contact", help="Its mail addresses (organizer only).")
@click.option("--affiliation")
@click.option(
    "--mail-failures/--no-mail-failures", default=None, help="Mail on a failed dev run or build."
)
@format_option
def edit(name: str | None, as_json: bool, **changes: Any) -> None:
    """Change a team's details. With a team's token, NAME is not needed."""
    if all(value is None for value in changes.values()):
        raise click.UsageError("say what to change")
    edited = connect().edit_team(TeamEdit(team=name, **changes))
    show_done(as_json, edited, f"Saved the details of {edited.name}.")


@team.command()
@click.argument("name")
@click.argument("new_name")
@format_option
def rename(name: str, new_name: str, as_json: bool) -> None:
    """Rename a team everywhere. Its token, systems, runs and machines stay its own."""
    renamed = connect().edit_team(TeamEdit(team=name, name=new_name))
    show_done(as_json, renamed, f"{name} is now {renamed.name}.")


@team.command()
@click.argument("name")
@format_option
def remove(name: str, as_json: bool) -> None:
    """Remove a team that has no runs, with its systems and tokens."""
    removed = connect().remove_team(name)
    show_done(as_json, removed, f"Removed {removed.name}.")


@team.command("licence")
@click.argument("name")
@click.argument("licence")
@click.option("--withdraw", is_flag=True, help="The team no longer holds it.")
@format_option
def set_licence(name: str, licence: str, withdraw: bool, as_json: bool) -> None:
    """Record that a team holds a licence, and so may have the data that needs it."""
    if withdraw:
        licences.withdraw_licence(*local(), name, licence)
    else:
        show_warnings(licences.record_licence(*local(), name, licence))
    result = {"name": name, "licence": licences.licence_name(licence), "held": not withdraw}
    show_done(as_json, result, f"{name} {'no longer ' * withdraw}holds {result['licence']}.")


@team.command("token")
@click.argument("name")
@format_option
def replace_token(name: str, as_json: bool) -> None:
    """Revoke a team's token and print a new one."""
    show_token(teams.replace_token(*local(), name), as_json)


@team.command()
@click.argument("name")
@click.option("--until", required=True, help='Such as "2027-04-26 23:59 AoE".')
@format_option
def extend(name: str, until: str, as_json: bool) -> None:
    """Give a team a later deadline."""
    moment = teams.extend_deadline(*local(), name, until)
    sentence = f"{name} has until {format_datetime(moment)}."
    show_done(as_json, {"name": name, "deadline": moment}, sentence)


@team.command()
@click.argument("name")
@click.option("--dev-runs", type=click.IntRange(0), default=0)
@click.option("--hidden-attempts", type=click.IntRange(0), default=0)
@click.option("--board", help="The hidden attempts' board; by default each.")
@click.option("--storage", type=SIZE, help='Room beyond team_storage, such as "50 GB".')
@format_option
def grant(
    name: str,
    dev_runs: int,
    hidden_attempts: int,
    board: str | None,
    storage: int | None,
    as_json: bool,
) -> None:
    """Give a team runs or storage beyond its quotas."""
    rules.grant(
        *local(),
        name,
        dev_runs=dev_runs,
        hidden_attempts=hidden_attempts,
        board=board,
        storage=storage or 0,
    )
    granted = f"{counted(dev_runs, 'dev run')} and {counted(hidden_attempts, 'hidden attempt')}"
    if storage:
        granted = f"{format_size(storage)} of storage" + f", {granted}" * bool(
            dev_runs or hidden_attempts
        )
    result = {
        "name": name,
        "dev_runs": dev_runs,
        "hidden_attempts": hidden_attempts,
        "storage": storage or 0,
    }
    show_done(as_json, result, f"Granted {name} {granted}.")


@team.command()
@click.argument("name")
@reason_option
@format_option
def disqualify(name: str, reason: str, as_json: bool) -> None:
    """Take a team out of every ranking. Reports give the reason."""
    teams.disqualify(*local(), name, reason)
    show_done(as_json, {"name": name, "disqualified": reason}, f"Disqualified {name}.")


@team.command()
@click.argument("name")
@reason_option
@format_option
def reinstate(name: str, reason: str, as_json: bool) -> None:
    """Undo a disqualification."""
    teams.reinstate(*local(), name, reason)
    show_done(as_json, {"name": name, "disqualified": None}, f"Reinstated {name}.")


def show_token(new: tokens.NewToken, as_json: bool) -> None:
    show_done(as_json, new, f"{new.name}  {new.token}")
    if not as_json:
        tell("The token is for the server, and is shown only this once.")


@click.group()
def token() -> None:
    """Make an organizer's token; list and revoke any."""


@token.command("add")
@click.argument("name")
@format_option
def add_token(name: str, as_json: bool) -> None:
    """Make a token with which the organizer NAME can sign in to the server."""
    show_token(tokens.issue_token(*local(), "organizer", name), as_json)


@token.command("list")
@format_option
def list_tokens(as_json: bool) -> None:
    """List the tokens of organizers, teams and workers."""
    views = tokens.list_tokens(*local())
    rows = [
        (
            t.id,
            t.role,
            t.name,
            format_datetime(t.created),
            format_datetime(t.revoked) if t.revoked else "",
        )
        for t in views
    ]
    show_list(as_json, views, ["id", "role", "name", "made", "revoked"], rows, numeric=["id"])


@token.command()
@click.argument("token_id", metavar="ID", type=int)
@format_option
def revoke(token_id: int, as_json: bool) -> None:
    """Make a token, and the sign-ins made with it, stop working."""
    tokens.revoke_token(*local(), token_id)
    show_done(as_json, {"revoked": token_id}, f"Revoked token {token_id}.")
