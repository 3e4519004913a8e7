"""What competition.toml says of a scoring program, and the command that starts it."""

from pathlib import Path

from msgspec import Struct

from blindrun.backends.interface import Limits
from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Reading
from blindscore.reading.text import read_text
from blindscore.units import MB

_METADATA = ("metadata.yaml", "metadata")


class ProgramDeclaration(Struct, frozen=True, kw_only=True, tag_field="kind", tag="program"):
    """`folder` and `environment` start from the competition's folder.

    `score` is the key that ranks. `columns` are the keys shown beside it, by default all.
    """

    folder: str
    score: str
    higher_is_better: bool = True
    command: str | None = None
    environment: str | None = None
    python: str | None = None
    columns: tuple[str, ...] | None = None
    limits: Limits = Limits()


def command_in(folder: Path) -> str:
    """As the program's metadata gives it."""
    import yaml  # type: ignore[import-untyped, unused-ignore]

    path = next((folder / name for name in _METADATA if (folder / name).is_file()), None)
    if path is None:
        raise InputError(
            f"{folder} has no {' or '.join(_METADATA)}; add one with a line `command: ...`, or "
            "give the task a `command` in competition.toml"
        )
    text = read_text(path, Reading(limits=ReadLimits(file_size=MB)))
    try:
        metadata = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {error}") from error
    command = metadata.get("command") if isinstance(metadata, dict) else None
    if not isinstance(command, str) or not command.strip():
        raise InputError(f"{path} has no line `command: ...`")
    return command.strip()
