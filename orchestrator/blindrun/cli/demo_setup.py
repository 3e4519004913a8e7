"""Setting up a whole small competition from a preset's made-up data and example systems."""

from pathlib import Path

from blindrun.competition.access import Actor
from blindrun.competition.data.importing import add_dataset
from blindrun.competition.folder import Competition, create_competition, preset_named
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.systems import EntryRequest, submit
from blindrun.competition.teams.teams import add_team
from blindscore.problems import InputError
from blindscore.registry import get_task
from blindscore.task import Example

_BASELINES = "baselines"


def set_up_demo(folder: Path, preset: str, backend: str, actor: Actor) -> Competition:
    """The made-up datasets stay in `folder`/samples, for trying other commands on."""
    write_samples = preset_named(preset).write_samples
    if write_samples is None:
        raise InputError(f"the preset {preset} has no sample data for a demo")
    name = f"Demo of {preset}, on made-up, model-labelled data"
    comp = create_competition(folder, preset, name=name, backend=backend)
    (folder / "samples").mkdir()
    for sample in write_samples(folder / "samples"):
        add_dataset(
            comp,
            actor,
            sample.name,
            sample.path,
            tasks=sample.tasks,
            role=sample.role,
            language=sample.language,
            variant=sample.variant,
        )
    boards: dict[Example, list[str]] = {}
    for board in comp.config.boards.values():
        for example in get_task(board.task).examples():
            if example.in_demo:
                boards.setdefault(example, []).append(board.name)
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
    return _BASELINES if example.baseline else f"team-{example.name.rpartition('-')[2]}"
