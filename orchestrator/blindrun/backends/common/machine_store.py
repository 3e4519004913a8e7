"""Named machines, each a private folder with a versioned JSON record."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
from filelock import lock_descriptor

from blindrun.backends.interface import BackendError
from blindscore.problems import InputError, did_you_mean

FORMAT = 1

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_RECORD = "record.json"

Record = TypeVar("Record", bound=msgspec.Struct)


class _Versioned(msgspec.Struct):
    format: int


def write_record(path: Path, record: msgspec.Struct) -> None:
    """Whole or not at all, and on disk before anything relies on it."""
    draft = path.with_suffix(".new")
    content = msgspec.json.encode({"format": FORMAT, **msgspec.to_builtins(record)})
    with draft.open("wb") as file:
        file.write(msgspec.json.format(content) + b"\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def read_record(path: Path, kind: type[Record]) -> Record:
    content = path.read_bytes()
    try:
        if msgspec.json.decode(content, type=_Versioned).format > FORMAT:
            raise BackendError(f"{path} was written by a newer blindrun; upgrade this one")
        return msgspec.json.decode(content, type=kind)
    except msgspec.DecodeError as error:
        raise BackendError(f"{path} is damaged: {error}") from error


class Records(Generic[Record]):
    """`noun` is what messages call one of them."""

    def __init__(self, root: Path, kind: type[Record], noun: str) -> None:
        self._root, self._kind, self._noun = root.absolute(), kind, noun

    def folder(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise InputError(
                f"{name!r} cannot name a {self._noun}: use up to 64 letters, digits, "
                "'.', '_' and '-', starting with a letter or digit"
            )
        return self._root / name

    def names(self) -> list[str]:
        return sorted(path.parent.name for path in self._root.glob(f"*/{_RECORD}"))

    def get(self, name: str) -> Record:
        try:
            return read_record(self.folder(name) / _RECORD, self._kind)
        except FileNotFoundError:
            hint = did_you_mean(name, self.names())
            raise InputError(f"there is no {self._noun} {name!r}{hint}") from None

    def put(self, name: str, record: Record) -> None:
        write_record(self.folder(name) / _RECORD, record)

    def add(self, name: str, fill: Callable[[Path], Record]) -> None:
        """The record is written last, so a folder without one is what a failed attempt left."""
        folder = self.folder(name)
        with self._locked(name):
            if (folder / _RECORD).exists():
                raise InputError(f"there is already a {self._noun} {name!r}")
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(mode=0o700)
            try:
                self.put(name, fill(folder))
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise

    def delete(self, name: str) -> None:
        (self.folder(name) / _RECORD).unlink()
        shutil.rmtree(self.folder(name))

    @contextmanager
    def holding(self, name: str, waiting: Callable[[], None] = lambda: None) -> Iterator[Record]:
        """Exclude other threads and processes. `waiting` may raise, to give up."""
        self.get(name)  # An unknown name gets no lock file.
        with self._locked(name, waiting):
            yield self.get(name)

    @contextmanager
    def changing(self, names: list[str], **fields: object) -> Iterator[None]:
        """Give these records new values, which last only if the block succeeds."""

        def refuse() -> None:
            raise InputError(f"the {self._noun} {name!r} is busy; try again later")

        with ExitStack() as locks, ExitStack() as undo:
            for name in names:
                record = locks.enter_context(self.holding(name, refuse))
                undo.callback(self.put, name, record)
                self.put(name, msgspec.structs.replace(record, **fields))
            yield
            undo.pop_all()

    @contextmanager
    def _locked(self, name: str, waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
        lock = self._root / f".{self.folder(name).name}.lock"
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with lock.open("a") as file:
            while not lock_descriptor(file.fileno(), blocking=False):
                waiting()
                time.sleep(0.05)
            yield
