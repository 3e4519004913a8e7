"""Making an ext4 disk from a folder, without mounting it."""

from collections.abc import Sequence
from pathlib import Path

from blindrun.backends.common.vm_programs import run_program
from blindrun.storage.folders import walk
from blindscore.units import KB, MB


def make_file_system(
    path: Path,
    free_space: int,
    content: Path | None = None,
    *,
    journal: bool = False,
    prefix: Sequence[str] = (),
) -> None:
    """A sparse ext4 disk with a folder's content and at least `free_space` bytes free."""
    sizes = [status.st_size for _, status in walk(content)] if content else []
    inodes = len(sizes) + free_space // (16 * KB) + 1024
    size = int((sum(sizes) + 4 * KB * len(sizes) + free_space) * 1.1) + 256 * inodes + 16 * MB
    with path.open("wb") as file:
        file.truncate(size - size % MB)
    run_program(
        *prefix,
        "mke2fs",
        *("-q", "-F", "-t", "ext4", "-b", "4096", "-m", "0", "-N", str(inodes)),
        *("-O", "has_journal" if journal else "^has_journal", "-E", "root_owner=0:0"),
        *(("-d", str(content)) if content else ()),
        path.absolute(),
    )
