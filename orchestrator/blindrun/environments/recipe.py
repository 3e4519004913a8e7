"""What a system asks for, read from its folder with no network and checked against the rules."""

import re
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from blindrun.environments.conda_file import read_conda_file
from blindrun.environments.draft import WHEELS, Draft, LocalWheel, Pin, parent
from blindrun.environments.lock import digest_of
from blindrun.environments.origins import allowed
from blindrun.environments.platforms import DEFAULT_PYTHON, conda_platform
from blindrun.environments.project_file import (
    read_project,
    read_python_version,
    read_uv_lock,
    take_projects_from_folder,
)
from blindrun.environments.requirements_file import read_requirements
from blindrun.environments.settings import BuildSettings
from blindscore.problems import InputError

_PART = r"\w(?:[\w.-]{0,94}\w)?"
_MODEL = re.compile(rf"({_PART}(?:/{_PART})?)(?:@({_PART}(?:/{_PART}){{0,3}}))?", re.ASCII)
_MOST_MODELS = 20


class Wanted(Struct, frozen=True):
    """The keys of blindrun.toml that ask for a build."""

    environment: str | None = None
    python: str | None = None
    models: tuple[str, ...] = ()


class Recipe(Struct, frozen=True, kw_only=True):
    """Indexes, channels and the hub are given by their labels.

    `exported`: `conda` lists all of an environment, perhaps of another system.
    `complete`: `requirements` come from a lock, so what they require is not looked up.
    `folder_only` are the packages that no index may serve. `notes` are for the build's log.
    """

    platform: str
    conda: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    exported: bool = False
    requirements: tuple[Pin, ...] = ()
    constraints: tuple[Pin, ...] = ()
    overrides: tuple[Pin, ...] = ()
    complete: bool = False
    prereleases: bool = False
    indexes: tuple[str, ...] = ()
    wheels: tuple[LocalWheel, ...] = ()
    folder_only: tuple[str, ...] = ()
    import_paths: tuple[str, ...] = ()
    hub: str = ""
    models: tuple[tuple[str, str], ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """A digest of all that decides the lock, apart from what the origins hold at the time."""
        return digest_of("recipe 1", replace(self, notes=()))


def read_recipe(folder: Path, wanted: Wanted, settings: BuildSettings) -> Recipe:
    if not settings.enabled and wanted != Wanted():
        raise InputError(
            "this competition builds no environments and fetches no models; remove environment, "
            "python and models from blindrun.toml, and put what the system needs in its folder"
        )
    if wanted.python and not re.fullmatch(r"(2\.7|3\.\d\d?)(\.\d\d?)?", wanted.python, re.ASCII):
        raise InputError(f'python is {wanted.python!r}; write a version from 2.7 on, like "3.12"')
    draft = Draft(folder, settings, wanted.python)
    if wanted.environment:
        _read_file(draft, wanted.environment)
        take_projects_from_folder(draft)
    _add_python(draft)
    channels = draft.channels or [origin.label for origin in allowed("channel", settings)[:1]]
    if draft.conda and not channels:
        raise InputError("this competition allows no conda channel, from which Python would come")
    first = [draft.index] if draft.index else [o.label for o in allowed("index", settings)[:1]]
    indexes = [] if draft.no_index or not draft.requirements else first + draft.extra_indexes
    hubs = allowed("hub", settings) if wanted.models else []
    if wanted.models and not hubs:
        raise InputError("this competition fetches no models; put the model in the folder")
    return Recipe(
        platform=conda_platform(),
        conda=tuple(sorted(set(draft.conda))),
        channels=tuple(dict.fromkeys(channels)) if draft.conda else (),
        exported=draft.exported,
        requirements=tuple(draft.requirements),
        constraints=tuple(draft.constraints),
        overrides=tuple(draft.overrides),
        complete=draft.complete,
        prereleases=draft.prereleases,
        indexes=tuple(dict.fromkeys(indexes)),
        wheels=tuple(sorted(draft.wheels.values())),
        folder_only=tuple(sorted(draft.folder_only)),
        import_paths=tuple(draft.import_paths),
        hub=hubs[0].label if hubs else "",
        models=_models(wanted.models),
        notes=tuple(dict.fromkeys(draft.notes)),
    )


def _read_file(draft: Draft, name: str) -> None:
    path = draft.inside(name)
    file = PurePosixPath(name.replace("\\", "/").lower())
    draft.add_wheels_in(WHEELS)
    if file.suffix in (".yml", ".yaml"):
        read_conda_file(draft, path)
    elif file.name == "uv.lock":
        read_uv_lock(draft, path)
    elif file.name == "pyproject.toml":
        read_project(draft, path)
    elif file.suffix in (".txt", ".in"):
        read_python_version(draft, parent(path))
        read_requirements(draft, path)
        draft.python = draft.python or DEFAULT_PYTHON
    else:
        raise InputError(
            f"{name} is not a requirements.txt, environment.yml, pyproject.toml or uv.lock; "
            "have your tool export a requirements.txt, and name that as the environment"
        )


def _add_python(draft: Draft) -> None:
    in_file = any(re.match(r"python($|[ =<>!~])", spec) for spec in draft.conda)
    if not in_file and (draft.python or draft.requirements or draft.import_paths):
        draft.conda.append(f"python={draft.python or DEFAULT_PYTHON}")


def _models(names: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    if len(names) > _MOST_MODELS:
        raise InputError(f"a system may name at most {_MOST_MODELS} models")
    models = set()
    for name in names:
        match = _MODEL.fullmatch(name)
        if not match or "--" in name or ".." in name:
            raise InputError(
                f"{name!r} is not a model's name; write NAME or NAME@REVISION, "
                "like distilbert/distilgpt2"
            )
        models.add((match[1], match[2] or "main"))
    return tuple(sorted(models))
