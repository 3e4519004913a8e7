"""`demo`: a whole small competition, from a preset's made-up data and example systems."""

import os
import re
import tempfile
from pathlib import Path

import click
from msgspec.structs import asdict

from blindrun.cli.connection import LocalConnection
from blindrun.cli.options import port_option
from blindrun.cli.progress import interruptible, wait_for
from blindrun.cli.rank import show_standings
from blindrun.cli.try_system import sandbox_if_possible
from blindrun.competition.access import Actor, local_organizer
from blindrun.competition.config.presets import OwnPreset, find_preset
from blindrun.competition.config.settings import CONFIG_FILE, PAGES_FOLDER
from blindrun.competition.data.datasets import all_datasets
from blindrun.competition.data.importing import add_dataset
from blindrun.competition.folder import Competition, create_competition
from blindrun.competition.rankings.release import release
from blindrun.competition.rankings.standing import Standing
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.runs.selection import RunRequest, RunRole
from blindrun.competition.runs.views import RunFilter
from blindrun.competition.site.announcements import NewAnnouncement, announce
from blindrun.competition.site.kit import board_examples
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from blindrun.competition.teams.teams import add_team, list_teams, replace_token
from blindrun.competition.teams.tokens import issue_token
from blindrun.jobs.log_text import LogText
from blindscore.cli.options import PATH, format_option
from blindscore.cli.output import show, show_json, tell
from blindscore.problems import InputError
from blindscore.task import Example

_LOG_LINES = 5
_WHEN_SERVED = {
    "public": "true",
    "leaderboard": "true",
    "registration": '"approval"',
    "share_dev_data": "true",
    "afterwards": "true",
}
_RUN_ROLES: tuple[RunRole, ...] = ("dev", "test", "blind")


@click.command()
@click.argument("folder", metavar="[DIR]", type=PATH, required=False)
@click.option("--preset", default="conll16", show_default=True, help="The task to set up.")
@click.option("--serve", is_flag=True, help="Then release the results, and serve the site.")
@port_option
@format_option
def demo(folder: Path | None, preset: str, serve: bool, port: int, as_json: bool) -> None:
    """Run a whole small competition, and write its report.

    It goes in DIR or a temporary folder. Its texts are made up and model-labelled, so its scores
    mean nothing beyond the demo.
    """
    if not serve:
        _run_demo(folder, preset, as_json)
        return
    from blindrun.server import main

    # Listening comes first, so that a port that is taken costs no wait.
    with main.listen("127.0.0.1", port) as listener:
        comp = _run_demo(folder, preset, as_json)
        tokens, url = _open_site(comp, local_organizer()), main.url_of(listener)
        tell(f"Serving the demo at {url} until Ctrl-C. Its site needs no token.")
        tell(f"To see more, sign in at {url}/sign-in")
        for whom, token in tokens.items():
            tell(f"  as {whom}: {token}")
        main.serve(comp, listener, 1, None)


def _open_site(comp: Competition, actor: Actor) -> dict[str, str]:
    """Gives tokens, by whom they are for."""
    file = comp.folder / CONFIG_FILE
    text = file.read_text(encoding="utf-8")
    for key, value in _WHEN_SERVED.items():
        text = re.sub(rf"(?m)^(# )?{key} = .*", f"{key} = {value}", text, count=1)
    file.write_text(text, encoding="utf-8")
    pages = comp.folder / PAGES_FOLDER
    (pages / "terms.draft.md").rename(pages / "terms.md")
    release(comp, actor)
    news = "Every board now takes **late entries**. Sign in as a team, and submit one."
    announce(comp, actor, NewAnnouncement(title="The results are out", text=news))
    team = list_teams(comp, actor)[-1]
    return {
        "the organizer": issue_token(comp, actor, "organizer", "demo").token,
        f"the team {team.name}": replace_token(comp, actor, team.name).token,
    }


def _run_demo(folder: Path | None, preset: str, as_json: bool) -> Competition:
    from blindrun.report.writing import write_report

    backend, actor = sandbox_if_possible(), local_organizer()
    folder = folder or Path(tempfile.mkdtemp(prefix="blindrun-demo-"))
    tell(f"Importing made-up, model-labelled data and submitting the examples, in {folder}")
    connection = LocalConnection(_set_up(folder, preset, backend, actor), actor)
    with interruptible():
        roles = {dataset.role for dataset in all_datasets(connection.comp)}
        for role in _RUN_ROLES:
            if role in roles:
                _run_all(connection, RunRequest(role=role, allow_unisolated=backend == "process"))
    tell(f"Every system ran with the {backend} backend. Look further: blindrun -C {folder} runs")
    standings = connection.rank((), None)
    for standing in standings:
        _check_ranked(connection, standing)
    if as_json:
        show_json(standings)
    else:
        show()
        show_standings(standings, {})
        show()
    reported = write_report(connection.comp, actor, folder / "report")
    (tell if as_json else show)(f"Report: {reported.index}")
    return connection.comp


def _run_all(connection: LocalConnection, request: RunRequest) -> None:
    plan = connection.request_runs(request)
    if refused := next((planned.refused for planned in plan if planned.refused), None):
        raise InputError(refused)
    for view in wait_for(connection, plan, min(4, os.cpu_count() or 1), each=False):
        if view.blocked or view.verdict == "infrastructure_error":
            raise InputError(
                f"run {view.id} failed; see blindrun -C {connection.comp.folder} show {view.id}"
            )


def _check_ranked(connection: LocalConnection, standing: Standing) -> None:
    """Baselines alone are enough only if no other example was entered."""
    if any(row.rank for row in standing.rows) or (standing.rows and not standing.unranked):
        return
    lines = [f"nothing ranks on {standing.board}", *standing.notes]
    for view in connection.runs(RunFilter(board=standing.board)):
        if view.hidden and view.verdict != "ok":
            log = LogText().feed(connection.log(view.id, 0), final=True).strip().splitlines()
            problems = connection.show(view.id).problems
            lines.append(f"run {view.id}, {view.system}: {view.verdict}")
            lines += (f"    {line}" for line in [*log[-_LOG_LINES:], *problems[:1]])
    raise InputError("\n".join(lines))


def _set_up(folder: Path, preset: str, backend: str, actor: Actor) -> Competition:
    """The made-up datasets stay in `folder`/samples, for trying other commands on."""
    plan = find_preset(preset)
    write_samples = plan.write_samples
    if write_samples is None:
        raise InputError(f"the preset {preset} has no sample data for a demo")
    name = f"Demo of {preset}, on made-up, model-labelled data"
    comp = create_competition(folder, preset, name=name, backend=backend)
    (folder / "samples").mkdir()
    for sample in write_samples(folder / "samples"):
        facts = asdict(sample)
        add_dataset(comp, actor, source=facts.pop("path"), **facts)
    boards = {example: names for example, names in board_examples(comp).items() if example.in_demo}
    if isinstance(plan, OwnPreset):
        boards = {example: list(comp.config.boards) for example in plan.examples()}
    for team in dict.fromkeys(map(_team_of, boards)):
        add_team(comp, actor, team)
    for example, names in boards.items():
        request = EntryRequest(
            boards=tuple(names), command=example.command, baseline=example.baseline
        )
        origin = Origin("folder", str(example.folder))
        submit(comp, actor, example.name, _team_of(example), origin, request)
    return comp


def _team_of(example: Example) -> str:
    return "baselines" if example.baseline else f"team-{example.name.rpartition('-')[2]}"
