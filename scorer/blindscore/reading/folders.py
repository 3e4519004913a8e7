"""Finding a dataset in a folder as it was published, packed and unpacked."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from blindscore.problems import InputError

_DEEPEST_WRAPPING = 4


def is_litter(name: str) -> bool:
    """Whether a file manager or an archiver, not the user, put this name in a folder."""
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def find_file(folder: Path, names: Iterable[str]) -> Path | None:
    """The first of these files that the folder holds, plain or packed with gzip."""
    paths = (folder / (name + suffix) for name in names for suffix in ("", ".gz"))
    return next((path for path in paths if path.is_file()), None)


def find_folder(top: Path, names: Sequence[str]) -> Path | None:
    """The one folder, `top` or wrapped inside it, that holds a file with one of these names."""
    level = [top]
    for _ in range(_DEEPEST_WRAPPING + 1):
        found = [folder for folder in level if find_file(folder, names)]
        if len(found) > 1:
            listed = ", ".join(str(folder.relative_to(top)) for folder in found[:8])
            raise InputError(f"{top}: holds several datasets ({listed}); give one of them")
        if found:
            return found[0]
        level = [
            child
            for folder in level
            for child in sorted(folder.iterdir())
            if not is_litter(child.name) and child.is_dir() and not child.is_symlink()
        ]
    return None
