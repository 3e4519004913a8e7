"""What `init --preset` can set up: an installed task, or a small example of an organizer's own."""

import shutil
from functools import partial
from pathlib import Path
from typing import Literal

from blindrun.competition.config.parsing import read_toml
from blindrun.jobs.system_file import SYSTEM_FILE
from blindscore.registry import preset_named
from blindscore.task import Example, Preset, SampleDataset

OWN_KINDS = ("labels", "program")

_DECLARATION = "task.toml"
_ROLES: tuple[Literal["dev", "blind"], ...] = ("dev", "blind")


class OwnPreset(Preset, frozen=True, kw_only=True):
    """`folder` has the task's declaration and board, and files for the competition's folder."""

    folder: Path

    @property
    def declaration(self) -> str:
        return (self.folder / _DECLARATION).read_text(encoding="utf-8")

    def write_files(self, target: Path) -> None:
        for source in self.folder.rglob("*"):
            name = source.relative_to(self.folder)
            if source.is_file() and source.name != _DECLARATION and source.suffix != ".pyc":
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target / name)

    def examples(self) -> tuple[Example, ...]:
        return tuple(
            Example(
                name=file.parent.name,
                folder=file.parent,
                command=read_toml(file)["command"],
                about="",
                baseline=file.parent.name.startswith("always-"),
            )
            for file in sorted(self.folder.glob(f"systems/*/{SYSTEM_FILE}"))
        )


def find_preset(name: str) -> Preset:
    if name not in OWN_KINDS:
        return preset_named(name, also=OWN_KINDS)
    folder = Path(__file__).with_name("own_tasks") / name
    return OwnPreset(boards=(), name=name, folder=folder, write_samples=partial(_samples, folder))


def write_draft_pages(preset: Preset, target: Path) -> None:
    """The general ones, unless the preset has its own of the same name."""
    target.mkdir()
    for folder in filter(None, (Path(__file__).with_name("drafts"), preset.pages)):
        for page in folder.glob("*.md"):
            shutil.copyfile(page, target / page.name)


def _samples(preset: Path, _target: Path) -> list[SampleDataset]:
    tasks = tuple(read_toml(preset / _DECLARATION)["tasks"])
    return [
        SampleDataset(name=role, path=path, tasks=tasks, language="en", role=role)
        for role in _ROLES
        for path in preset.glob(f"data/{role}*")
    ]
