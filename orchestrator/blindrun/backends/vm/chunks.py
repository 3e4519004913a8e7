"""A frozen disk as a folder of chunks, which the store keeps once each, like any other file.

A chunk is named by its offset in the disk, in hex, and what no chunk covers is zeros. So the
folder is whole by itself, and depends neither on a base image nor on an earlier submission.
"""

import json
import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from blindrun.backends.common.vm_programs import run_program
from blindscore.units import MB

# A smaller one would store less for each edit, but make more files of a large disk.
CHUNK_SIZE = MB


def split_disk(qcow2: Path, folder: Path) -> None:
    """For a file that we have just written: it is not compressed, and has no backing file."""
    extents = json.loads(
        run_program("qemu-img", "map", "-f", "qcow2", "--output=json", qcow2.absolute())
    )
    # By chunk: where in it each run of data belongs, where that is in the file, and its length.
    runs: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for extent in (one for one in extents if one["data"] and not one["zero"]):
        start, end = extent["start"], extent["start"] + extent["length"]
        for chunk in range(start - start % CHUNK_SIZE, end, CHUNK_SIZE):
            first, last = max(start, chunk), min(end, chunk + CHUNK_SIZE)
            runs[chunk].append((first - chunk, extent["offset"] + first - start, last - first))
    folder.mkdir()
    with qcow2.open("rb") as file:
        for chunk, parts in runs.items():
            content = bytearray(CHUNK_SIZE)
            for place, offset, length in parts:
                file.seek(offset)
                file.readinto(memoryview(content)[place : place + length])
            if data := content.rstrip(b"\0"):
                (folder / _name(chunk)).write_bytes(data)
    # An empty chunk marks where the disk ends.
    (folder / _name(extents[-1]["start"] + extents[-1]["length"])).touch()


def join_chunks(folder: Path, target: Path, check: Callable[[], None]) -> None:
    """Write the disk as a sparse raw file. `check` may raise, to give up."""
    with target.open("xb") as disk:
        for name in sorted(os.listdir(folder)):
            check()
            disk.seek(int(name, 16))
            disk.write((folder / name).read_bytes())
        disk.truncate()


def _name(offset: int) -> str:
    return f"{offset:012x}"
