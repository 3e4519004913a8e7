"""Finding a dataset in a folder as it was published, packed and unpacked."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from blindscore.problems import InputError

_DEEPEST_WRAPPING = 4
_DATA_FILE = re.compile(r".*\.(xml|jsonl?|csv|tsv|eval)(\.gz)?", re.IGNORECASE)
_UNREAD_FILE = re.compile(r".*\.(parquet|arrow|feather|xlsx?|ods|pkl|pickle)", re.IGNORECASE)
# What Hugging Face's datasets, lm-evaluation-harness and Inspect write beside their data.
_METADATA = re.compile(r"(dataset_(infos?|dict)|state|results_\d.*|logs|listing|eval-set)\.json")


def is_litter(name: str) -> bool:
    """Whether a file manager or an archiver, not the user, put this name in a folder."""
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def find_file(folder: Path, names: Iterable[str]) -> Path | None:
    """The first of these files that the folder holds, plain or packed with gzip."""
    paths = (folder / (name + suffix) for name in names for suffix in ("", ".gz"))
    return next((path for path in paths if path.is_file()), None)


def data_files(top: Path) -> list[Path]:
    """The files of records in or near `top`. If it has none, those that reading will explain."""
    files = sorted(
        file
        for pattern in ("*", "*/*", "*/*/*")
        for file in top.glob(pattern)
        if not any(map(is_litter, file.relative_to(top).parts)) and file.is_file()
    )
    data = [file for file in files if not _METADATA.fullmatch(file.name)]
    return (
        [file for file in data if _DATA_FILE.fullmatch(file.name)]
        or [file for file in data if _UNREAD_FILE.fullmatch(file.name)]
        or [file for file in files if file.match("results_*.json")][:1]
    )


def find_gold(path: Path, stored_name: str) -> Path:
    """The file itself, or the one data file in the folder."""
    if not path.is_dir():
        return path
    if (path / stored_name).is_file():
        return path / stored_name
    found = [str(file.relative_to(path)) for file in data_files(path)]
    if not found:
        raise InputError(f"{path}: holds no XML, JSON Lines or CSV file; give the gold file itself")
    if len(found) > 1:
        raise InputError(
            f"{path}: holds several datasets ({', '.join(found[:8])}); give one of them. "
            "Splits and variants are never pooled."
        )
    return path / found[0]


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
