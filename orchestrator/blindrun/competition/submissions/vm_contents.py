"""What a team finds in its VM: the data that it may have, and a plan for `blindrun-try`."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct, to_builtins
from msgspec.structs import asdict

from blindrun.backends.common.environment import environment
from blindrun.backends.interface import Job, Payload
from blindrun.backends.vm.backend import PATHS
from blindrun.backends.vm.disks import kept_disk, shelf_in
from blindrun.backends.vm.provisions import RESOURCES, Provisions, write_tools
from blindrun.backends.vm.seed import guest_script
from blindrun.backends.vm.view import Vm
from blindrun.competition.access import Actor
from blindrun.competition.config.settings import Board
from blindrun.competition.data.compositions import Part, composed
from blindrun.competition.data.datasets import (
    all_datasets,
    corpus_of,
    open_data,
    why_unlicensed,
    why_withheld,
)
from blindrun.competition.data.inputs import current_input, input_folder, input_options
from blindrun.competition.data.resources import resources_for
from blindrun.competition.folder import Competition
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.resources import find_resources
from blindrun.competition.teams.teams import as_team, find_team
from blindrun.jobs import score_output
from blindrun.programs.declared import TaskDeclaration, public_declaration

_OLDEST_PYTHON = (3, 11)
_NETWORK = {
    "none": "apt, pip and git work while you are logged in with `blindrun vm ssh`.",
    "internet": "This VM reaches the internet.",
}


class Rehearsal(Struct, frozen=True, kw_only=True):
    """One board on one dev set, as vm_images/vm/rehearse.py reads it. Paths are the guest's."""

    board: str
    dataset: str
    task: str
    language: str
    input: str
    resources: str | None
    variables: dict[str, str]
    seconds: float
    output_names: tuple[str, ...]
    output_size: int
    has_scorer: bool
    declaration: TaskDeclaration | None
    oldest_python: tuple[int, int] = _OLDEST_PYTHON
    metric: str
    lenient: bool
    read_limits: dict[str, int]
    gold_limits: dict[str, int]
    gold: str | None
    why_no_gold: str | None
    id_key: dict[str, str]


def dev_folders(comp: Competition, actor: Actor, team: str) -> dict[str, Path]:
    """What a VM shows in /data: the dev data as its team may see it, whoever starts the VM."""
    member = as_team(comp, actor, team) if actor.is_organizer else actor
    folders = {}
    for dataset in _open_datasets(comp, member.team_id):
        for task in dataset.tasks if dataset.role == "dev" else ():
            folders[f"{dataset.name}/{task}"] = input_folder(comp, dataset, task)
        for board in _boards_of(comp, dataset):
            name = _input_name(comp, dataset, board)
            if name not in folders:
                folders[name] = input_folder(comp, dataset, board.task, board.name)
        if not why_withheld(comp, member.team_id, dataset):
            folders[f"{dataset.name}/gold"] = open_data(comp, member, dataset.name)
    return folders


@contextmanager
def provisions_for(comp: Competition, actor: Actor, vm: Vm) -> Iterator[Provisions]:
    """They last until the VM has started."""
    team_id = find_team(comp, actor, vm.team).id
    resources = _resource_folders(comp, team_id)
    plan = [
        _rehearsal(comp, team_id, dataset, board, resources)
        for dataset in _open_datasets(comp, team_id)
        for board in _boards_of(comp, dataset)
    ]
    with comp.store.staging.temporary() as scratch:
        (files := scratch / "files").mkdir()
        write_tools(files / "tools")
        shutil.copyfile(score_output.__file__, files / "tools/score_output.py")
        (files / "tools/plan.json").write_text(json.dumps(to_builtins(plan)))
        network, board = _NETWORK[comp.config.backends.vm.network], plan[0].board if plan else "B"
        message = guest_script("motd").format(network=network, board=board, vm=vm.name)
        (files / "motd").write_text(message)
        disk = None
        if resources:
            (files / "data" / RESOURCES).mkdir(parents=True)
            digest = composed(comp, resources)
            disk = kept_disk(comp.store.path(digest), digest, shelf_in(comp.machines))
        yield Provisions(files=files, resources=disk)


def _open_datasets(comp: Competition, team_id: int | None) -> list[Dataset]:
    return [
        dataset
        for dataset in all_datasets(comp)
        if not dataset.hidden and not why_unlicensed(comp, team_id, [dataset.licence])
    ]


def _boards_of(comp: Competition, dataset: Dataset) -> list[Board]:
    boards = comp.config.boards.values() if dataset.role == "dev" else ()
    return [board for board in boards if dataset.fits(board)]


def _input_name(comp: Competition, dataset: Dataset, board: Board) -> str:
    if input_options(comp, board.task, board.name) == input_options(comp, board.task):
        return f"{dataset.name}/{board.task}"
    return f"{dataset.name}/boards/{board.name}"


def _resource_folders(comp: Competition, team_id: int) -> dict[str, Part]:
    """By language."""
    languages = sorted({resource.language for resource in find_resources(comp.db)})
    return {
        language: Part(digest)
        for language in languages
        if (digest := resources_for(comp, team_id, language).digest)
    }


def _rehearsal(
    comp: Competition, team_id: int, dataset: Dataset, board: Board, resources: Mapping[str, Part]
) -> Rehearsal:
    task, withheld = comp.config.task(board.task), why_withheld(comp, team_id, dataset)
    corpus = corpus_of(dataset, board)
    job = Job(
        id="",
        system=Payload(kind="vm", digest="", path=Path()),
        command="",
        input=Path("/data", _input_name(comp, dataset, board)),
        task=board.task,
        language=dataset.language,
        output_names=task.output_names_for(dataset.corpus),
        limits=board.limits,
        hidden=False,
        workspace=Path(),
        variables={"corpus": corpus} if corpus else {},
    )
    return Rehearsal(
        board=board.name,
        dataset=dataset.name,
        task=job.task,
        language=job.language,
        input=str(job.input),
        resources=f"/data/{RESOURCES}/{job.language}" if job.language in resources else None,
        variables=environment(job, PATHS["vm"]),
        seconds=job.limits.time,
        output_names=job.output_names,
        output_size=job.limits.output,
        # A plug-in is the organizer's code, which may not be for teams to read.
        has_scorer=type(task).__module__.startswith("blindscore."),
        declaration=public_declaration(comp.config.tasks.get(board.task)),
        metric=board.metric,
        lenient=board.is_lenient(hidden=False),
        read_limits=asdict(score_output.output_limits(comp.config.reading, job.limits.output)),
        gold_limits=asdict(comp.config.reading),
        gold=None if withheld else f"/data/{dataset.name}/gold",
        why_no_gold=withheld,
        id_key={} if withheld else current_input(comp, dataset, board.task, board.name).id_key,
    )
