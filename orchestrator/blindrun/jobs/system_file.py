"""What a system says of itself, in its blindrun.toml or in the options of `try` and `submit`."""

import re
from collections.abc import Callable
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from blindscore.problems import InputError

SYSTEM_FILE = "blindrun.toml"

_ALWAYS_IGNORED = (
    *(".git", ".hg/", ".venv", ".env", ".DS_Store"),
    *("__pycache__/", ".*_cache/", ".cache/", ".ipynb_checkpoints/", ".tox/", ".nox/"),
)


class SystemFile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`environment` names a file in the folder. `ignore` has patterns as in .gitignore.

    `parameters` declares the size of a model whose weights cannot be counted.
    """

    command: str | None = None
    environment: str | None = None
    python: str | None = None
    models: tuple[str, ...] = ()
    train: str | None = None
    ignore: tuple[str, ...] = ()
    parameters: Annotated[int, Meta(ge=1, le=2**62)] | None = None

    @property
    def needs_build(self) -> bool:
        return bool(self.environment or self.python or self.models)

    def ignores(self) -> Callable[[str], bool]:
        """Takes a path within the folder, with a / at the end if it is a folder's."""
        if not self.ignore:
            return lambda _path: False
        from pathspec import GitIgnoreSpec

        try:
            # RE2 takes linear time, whatever pattern a team writes.
            spec = GitIgnoreSpec.from_lines(self.ignore, backend="re2")
        except (ValueError, re.error) as error:
            raise InputError(f"{SYSTEM_FILE}, ignore: {error}") from error
        return lambda path: spec.match_file(path.encode(errors="replace").decode())


def combined(file: SystemFile | None, options: SystemFile) -> SystemFile:
    """An option wins over its key. A folder with no blindrun.toml loses only what is asked."""
    given = {key: value for key, value in asdict(options).items() if value}
    if file is None:
        return options
    if options.train is not None:  # An empty one turns training off.
        given["train"] = options.train
    merged = replace(file, **given)
    return replace(merged, ignore=(*_ALWAYS_IGNORED, *merged.ignore))
