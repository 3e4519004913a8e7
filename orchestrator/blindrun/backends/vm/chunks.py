"""A frozen disk as a folder of chunks, which the store keeps once each, like any other file.

A chunk is named by its offset in the disk, in hex, and what no chunk covers is zeros. So the
folder is whole by itself, and depends neither on a base image nor on an earlier submission.
"""

import json
import os
import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from blindrun.backends.common.vm_programs import run_program
from blindscore.units import MB

CHUNKS = "chunks"
"""The folder's name in a frozen image."""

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


def split_raw_disk(raw: Path, folder: Path, spend: Callable[[int], None]) -> None:
    """The reverse of `join_chunks`. `spend` is told each chunk's size, and may raise."""
    folder.mkdir()
    size, zeros = raw.stat().st_size, bytes(CHUNK_SIZE)
    with raw.open("rb") as file:
        for offset in range(0, size, CHUNK_SIZE):
            content = file.read(CHUNK_SIZE)
            if content != zeros and (data := content.rstrip(b"\0")):
                spend(len(data))
                (folder / _name(offset)).write_bytes(data)
    (folder / _name(size)).touch()


def join_chunks(folder: Path, target: Path, check: Callable[[], None]) -> None:
    """Write the disk as a sparse raw file. `check` may raise, to give up."""
    with target.open("xb") as disk:
        for name in sorted(os.listdir(folder)):
            check()
            disk.seek(int(name, 16))
            disk.write((folder / name).read_bytes())
        disk.truncate()


def sparse_entry(folder: Path, name: str) -> Iterator[bytes]:
    """The raw disk as an entry of a tar file, in GNU tar's sparse format 1.0, without its holes."""
    block, chunks = tarfile.BLOCKSIZE, sorted(folder.iterdir())
    runs = [(int(one.name, 16), -(-one.stat().st_size // block) * block) for one in chunks]
    layout = "".join(f"{n}\n" for n in (len(runs), *(n for run in runs for n in run))).encode()
    layout += bytes(-len(layout) % block)
    info = tarfile.TarInfo(f"{name}.sparse")
    info.size = len(layout) + sum(size for _, size in runs)
    keys = {"major": "1", "minor": "0", "name": name, "realsize": str(runs[-1][0])}
    info.pax_headers = {f"GNU.sparse.{key}": value for key, value in keys.items()}
    yield info.tobuf(tarfile.PAX_FORMAT) + layout
    for chunk, (_, size) in zip(chunks, runs, strict=True):
        yield chunk.read_bytes().ljust(size, b"\0")


def _name(offset: int) -> str:
    return f"{offset:012x}"
