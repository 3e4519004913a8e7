"""competition.toml: what it may say, and whether it makes sense."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from blindrun.backends.interface import Limits
from blindrun.backends.settings import BackendSettings
from blindrun.competition.access import NotFound
from blindrun.competition.config.mail import MailSettings, mail_faults
from blindrun.competition.config.parsing import convert, read_toml
from blindrun.environments.settings import BuildSettings
from blindrun.programs.declared import TaskDeclaration, declared_task
from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Place, Reading, did_you_mean
from blindscore.registry import get_task, is_installed, task_names
from blindscore.task import AnyTask
from blindscore.units import GB, MB, Seconds, Size

CONFIG_FILE = "competition.toml"
PAGES_FOLDER, KIT_FOLDER = "pages", "kit"

FORMAT_VERSION = 2
"""Of the whole folder. The database's version and its last migration's number equal this."""

PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
"""For boards, datasets and resources, whose names become file names."""

TRAINING_LIMITS = {"time": 4 * 3600.0, "output": 2 * GB}
"""Where a training job's limits differ from a run's, unless [training.limits] says otherwise."""

_UNNAMED_TASK = " - at `$.tasks[...]`"

Count = Annotated[int, Meta(ge=0)]


class Rules(Struct, frozen=True, kw_only=True):
    opens: Annotated[datetime, Meta(extra={"unit": "start"})] | None = None
    deadline: Annotated[datetime, Meta(extra={"unit": "end"})] | None = None
    dev_runs_per_day: Count = 50
    hidden_attempts: Count = 0
    afterwards: bool = False
    late_entries: Count = 5
    share_dev_data: bool = False
    lenient_on_hidden: bool = False
    training_data: tuple[str, ...] = ("train",)
    text: str = ""


class SiteSettings(Struct, frozen=True, kw_only=True):
    """`leaderboard` shows dev scores to visitors. `dates` are shown beside those of the rules."""

    public: bool = False
    registration: Literal["closed", "approval", "open"] = "closed"
    leaderboard: bool = False
    dates: dict[str, Annotated[str, Meta(extra={"unit": "day"})]] = {}


class ServerSettings(Struct, frozen=True, kw_only=True):
    upload_size: Size = 10 * GB
    upload_grace: Seconds = 3600.0
    team_storage: Size = 100 * GB
    lease: Seconds = 60.0


class RegistrationLimits(Struct, frozen=True, kw_only=True):
    """`per_client` and `per_hour` count the requests of the last hour."""

    per_client: Annotated[int, Meta(ge=1)] = 20
    per_hour: Annotated[int, Meta(ge=1)] = 100
    waiting: Annotated[int, Meta(ge=1)] = 200


class TrainingSettings(Struct, frozen=True, kw_only=True):
    """`limits` are the competition's, with these laid over. `output` is the model's size."""

    jobs_per_day: Count = 10
    limits: Limits = Limits()


class Board(Struct, frozen=True, kw_only=True):
    """`name` is the table's own. `limits` are the competition's, with the board's laid over."""

    name: str = ""
    title: str = ""
    about: str = ""
    task: str
    language: str = ""
    track: str | None = None
    variant: str | None = None
    metric: str = ""
    lenient: bool = False
    lenient_on_hidden: bool = False
    dataset: str | None = None
    aggregate: Literal["mean"] | None = None
    datasets: tuple[str, ...] = ()
    inputs: dict[str, bool] = {}
    max_parameters: Annotated[int, Meta(ge=1)] | None = None
    training: Literal["optional", "required"] = "optional"
    source_size: Size = 5 * MB
    models: tuple[str, ...] = ()
    limits: Limits = Limits()

    def __hash__(self) -> int:
        return hash(self.name)

    def is_lenient(self, hidden: bool) -> bool:
        return self.lenient or (hidden and self.lenient_on_hidden)


class Config(Struct, frozen=True, kw_only=True):
    format: Annotated[int, Meta(ge=1)]
    name: str = "Shared task"
    backend: Literal["sandbox", "docker", "vm", "ssh", "process"] = "sandbox"
    rules: Rules = Rules()
    site: SiteSettings = SiteSettings()
    limits: Limits = Limits()
    training: TrainingSettings = TrainingSettings()
    reading: ReadLimits = ReadLimits()
    server: ServerSettings = ServerSettings()
    registration: RegistrationLimits = RegistrationLimits()
    mail: MailSettings | None = None
    backends: BackendSettings = BackendSettings()
    builds: BuildSettings = BuildSettings()
    inputs: dict[str, dict[str, bool]] = {}
    tasks: dict[str, TaskDeclaration] = {}
    boards: dict[str, Board] = {}

    def task(self, name: str) -> AnyTask:
        """One that is declared here, or else an installed one."""
        if name in self.tasks:
            return declared_task(name, self.tasks[name])
        try:
            return get_task(name)
        except InputError:
            if not self.tasks or is_installed(name):
                raise
        known = [*self.tasks, *task_names()]
        hint = did_you_mean(name, known) or f", only {', '.join(known)}"
        raise InputError(f"there is no task {name!r}{hint}")

    def board(self, name: str) -> Board:
        if name not in self.boards:
            hint = did_you_mean(name, self.boards) or f", only {', '.join(self.boards)}"
            raise NotFound(f"there is no board {name!r}{hint}")
        return self.boards[name]

    def boards_named(self, names: tuple[str, ...]) -> list[Board]:
        """Each of these once, or all boards if none is named."""
        return [self.board(name) for name in dict.fromkeys(names or self.boards)]


def load_config(folder: Path) -> Config:
    path = folder / CONFIG_FILE
    if not path.is_file():
        raise InputError(
            f"{folder} is not a competition: it has no {CONFIG_FILE}. `blindrun init` makes one"
        )
    table = read_toml(path)
    # Before all else: a newer file's keys would only give confusing errors.
    if isinstance(table.get("format"), int):
        refuse_newer(folder, table["format"])
    _check_types(table, path)
    config = convert(_with_inherited(table), Config, path)
    _check(config, str(path))
    boards = {
        name: replace(
            board,
            name=name,
            metric=config.task(board.task).metric_named(board.metric or None),
            language=board.language.strip().lower(),
            track=(board.track or "").strip().lower() or None,
        )
        for name, board in config.boards.items()
    }
    return replace(config, boards=boards)


def refuse_newer(folder: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {version}, from a newer blindrun; this one reads up to "
            f"version {FORMAT_VERSION}. Upgrade blindrun. The folder was not changed"
        )


def _check_types(table: dict[str, Any], path: Path) -> None:
    try:
        convert(table, Config, path)
    except InputError as error:
        # Where a declaration's own check refuses it, msgspec does not say which one that was.
        for name, declared in table["tasks"].items() if _UNNAMED_TASK in str(error) else ():
            try:
                convert({**table, "tasks": {name: declared}}, Config, path)
            except InputError as own:
                raise InputError(str(own).replace(_UNNAMED_TASK, f" (tasks.{name})")) from None
        raise


def _with_inherited(table: dict[str, Any]) -> dict[str, Any]:
    on_hidden = table.get("rules", {}).get("lenient_on_hidden", False)
    boards = {
        name: {
            "lenient_on_hidden": board.get("lenient", on_hidden),
            **board,
            "limits": {**table.get("limits", {}), **board.get("limits", {})},
        }
        for name, board in table.get("boards", {}).items()
    }
    training = table.get("training", {})
    limits = {**table.get("limits", {}), **TRAINING_LIMITS, **training.get("limits", {})}
    return {**table, "boards": boards, "training": {**training, "limits": limits}}


def _check(config: Config, file: str) -> None:
    reading = Reading()

    def fault(key: str, message: str) -> None:
        reading.error("bad-value", Place(message, file, field=key))

    for name in config.tasks:
        if not PLAIN_NAME.fullmatch(name):
            fault(f"tasks.{name}", "use only letters, digits, '.', '_' and '-' in a task's name")
        elif is_installed(name):
            fault(f"tasks.{name}", "an installed task has this name; choose another")
        try:
            config.task(name)
        except InputError as error:
            fault(f"tasks.{name}", str(error))
    reading.check()
    for name, board in config.boards.items():
        if not PLAIN_NAME.fullmatch(name):
            fault(f"boards.{name}", "use only letters, digits, '.', '_' and '-' in a board's name")
        if board.name:
            fault(f"boards.{name}.name", "unknown key; a board is named by its heading")
        if not (board.language.strip() or board.aggregate or board.task in config.tasks):
            fault(f"boards.{name}.language", "this key is missing")
        if board.datasets and not board.aggregate:
            fault(f"boards.{name}.datasets", 'several datasets need aggregate = "mean"')
        if board.dataset and board.aggregate:
            fault(f"boards.{name}.dataset", "a board with a mean lists its sets in `datasets`")
        try:
            config.task(board.task).metric_named(board.metric or None)
            known = config.task(board.task).input_options
            for option in board.inputs.keys() - known:
                fault(f"boards.{name}.inputs.{option}", f"unknown key{did_you_mean(option, known)}")
        except InputError as error:
            fault(f"boards.{name}", str(error))
    for task, options in config.inputs.items():
        try:
            known = config.task(task).input_options
        except InputError as error:
            fault(f"inputs.{task}", str(error))
            continue
        for option in options.keys() - known:
            fault(f"inputs.{task}.{option}", f"unknown key{did_you_mean(option, known)}")
    for key, message in mail_faults(config.mail) if config.mail else ():
        fault(f"mail.{key}", message)
    rules = config.rules
    if rules.opens and rules.deadline and rules.deadline < rules.opens:
        fault("rules.deadline", "it lies before the opening time")
    reading.check()
