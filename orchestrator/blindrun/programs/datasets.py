"""A dataset that the organizer prepared: input_data/ for systems, reference_data/ for scoring."""

import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from blindrun.storage.archives import is_archive, only_folder, unpack
from blindrun.storage.folders import (
    copy_tree,
    entries_digest,
    file_digest,
    leave_out,
    links_leaving,
    normalize_modes,
    walk,
)
from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Place, Reading
from blindscore.reading.text import read_utf8
from blindscore.units import MB

INPUT, REFERENCE = "input_data", "reference_data"

_TOOL_METADATA = (".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini", ".git", ".ipynb_checkpoints")
_LARGEST_TEXT = 64 * MB
_REMEDY = "Every system can read it. Unless it holds no label, take it out, and `dataset update`."


def copy_dataset(source: Path, target: Path, limits: ReadLimits) -> None:
    source = find_dataset(source)
    for part in (INPUT, REFERENCE):
        if not (target / part).exists():
            copy_folder(source / part, target / part, limits)
    if not files_in(target / REFERENCE):
        raise InputError(f"{source / REFERENCE} holds no file")


def find_dataset(source: Path) -> Path:
    folder: Path | None = source
    while folder and folder.is_dir():
        if all((folder / part).is_dir() for part in (INPUT, REFERENCE)):
            return folder
        folder = only_folder(folder)
    raise InputError(
        f"{source} is not a folder with {INPUT}/, which systems see, and {REFERENCE}/, which the "
        "scoring program compares with"
    )


def copy_folder(source: Path, target: Path, limits: ReadLimits) -> None:
    """Into the new folder `target`, without what file managers leave behind."""
    target.mkdir()
    copy_tree(source, target, limits)
    leave_out(target, is_tool_metadata)
    normalize_modes(target)
    if links := links_leaving(target):
        raise InputError(f"{source / links[0]} is a link out of {source}; put the file there")


def copy_output(output: Path, scratch: Path, limits: ReadLimits) -> Path:
    """What a user gives as an output, as the folder that a run would leave.

    That may be the folder, one file of it, or a zip or tar of its files, as Codabench takes.
    """
    target = scratch / "output"
    if output.is_dir():
        copy_folder(output, target, limits)
        return target
    if not output.is_file():
        raise InputError(f"{output}: there is no such file or folder")
    target.mkdir()
    if output.name.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz")):
        unpack(output, target, limits)
    else:
        shutil.copyfile(output, target / output.name)
    normalize_modes(target)
    return target


def reference_digest(folder: Path) -> str:
    """Of names and contents alone, so that it survives a copy to any file system."""
    names = [
        name for name, status in walk(folder, is_tool_metadata) if stat.S_ISREG(status.st_mode)
    ]
    return entries_digest(("reference", name, file_digest(folder / name)) for name in names)


def is_tool_metadata(path: str) -> bool:
    """Other hidden files stay, since a scoring program may read them."""
    name = path.rstrip("/").rpartition("/")[2]
    return name in _TOOL_METADATA or name.startswith("._")


def files_in(folder: Path) -> list[str]:
    return [name for name, status in walk(folder) if stat.S_ISREG(status.st_mode)]


def warn_of_references(dataset: Path, source: Path, reading: Reading) -> None:
    """Of reference files that stand in the input, also if saved again, renamed or packed."""
    references = contents(dataset / REFERENCE, reading.limits)
    for content, name in _contents(dataset / INPUT, reading.limits):
        if content in references:
            message = f"{INPUT}/{name} has the same content as {REFERENCE}/{references[content]}"
            reading.warn("reference in input", Place(message, str(source)), _REMEDY)


def contents(folder: Path, limits: ReadLimits) -> dict[str, str]:
    """A file's name for each digest of content."""
    return dict(_contents(folder, limits))


def _contents(
    folder: Path, limits: ReadLimits, *, packed: bool = False
) -> Iterator[tuple[str, str]]:
    for name in files_in(folder):
        if content := _content(folder / name):
            yield content, name
        if not packed and is_archive(folder / name):
            with tempfile.TemporaryDirectory() as inside, suppress(InputError):
                unpack(folder / name, Path(inside), limits)
                for content, member in _contents(Path(inside), limits, packed=True):
                    yield content, f"{name}/{member}"


def _content(path: Path) -> str | None:
    """For text, whatever its encoding, spacing, compression and order of lines. None if blank."""
    try:
        text = read_utf8(path, Reading(limits=ReadLimits(file_size=_LARGEST_TEXT)))
    except InputError:
        return file_digest(path) if path.stat().st_size else None
    lines = [b" ".join(words) for line in text.split(b"\n") if (words := line.split())]
    # Lines that repeat are bare labels, which say nothing without their order.
    lines = sorted(lines) if len(set(lines)) == len(lines) else lines
    return sha256(b"\n".join(lines)).hexdigest() if lines else None
