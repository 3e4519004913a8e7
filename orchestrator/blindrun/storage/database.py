"""SQLite, shared by threads and processes, with numbered migrations.

Rows are read into frozen records. A field that is itself a record or a collection is stored as
JSON, a time as seconds since 1970, and a path as bytes.
"""

import errno
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, inspect

from blindscore.problems import InputError

Record = TypeVar("Record", bound=Struct)

_ERRNO_OF = {
    sqlite3.SQLITE_FULL: errno.ENOSPC,
    sqlite3.SQLITE_BUSY: errno.EBUSY,
    sqlite3.SQLITE_READONLY: errno.EROFS,
    sqlite3.SQLITE_IOERR: errno.EIO,
    sqlite3.SQLITE_CANTOPEN: errno.EIO,
    sqlite3.SQLITE_CORRUPT: errno.EIO,
    sqlite3.SQLITE_NOTADB: errno.EIO,
}


class Database:
    """A fault of the disk is raised as OSError, like any other file's."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        # SQLite's own wait for a writer polls, and starves some threads in a rush.
        self._writer = threading.Lock()
        self._watcher: sqlite3.Connection | None = None
        self._watching = threading.Lock()

    def all(self, sql: str, *values: object) -> list[sqlite3.Row]:
        with self._translated():
            return self._connection().execute(sql, values).fetchall()

    def records(self, kind: type[Record], sql: str, *values: object) -> list[Record]:
        rows = self.all(sql, *values)
        fields = _fields(kind, tuple(rows[0].keys())) if rows else []
        return [
            kind(**{name: None if row[at] is None else read(row[at]) for name, at, read in fields})
            for row in rows
        ]

    def select(self, kind: type[Record], source: str, order: str, **equal: object) -> list[Record]:
        """The records whose columns have these values. None stands for any value."""
        given = {column: value for column, value in equal.items() if value is not None}
        where = " AND ".join(["1", *(f"{column} = ?" for column in given)])
        sql = f"SELECT * FROM {source} WHERE {where} ORDER BY {order}"
        return self.records(kind, sql, *given.values())

    def value(self, sql: str, *values: object) -> Any:
        return next((row[0] for row in self.all(sql, *values)), None)

    def change(self, sql: str, *values: object) -> int:
        """Run a statement that writes, and say how many rows it changed."""
        with self.transaction(), self._translated():
            return self._connection().execute(sql, _stored(values)).rowcount

    def insert(self, table: str, **columns: object) -> int:
        marks = ", ".join("?" * len(columns))
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})"
        with self.transaction(), self._translated():
            return self._connection().execute(sql, _stored(columns.values())).lastrowid or 0

    def update(self, table: str, row_id: int, **columns: object) -> None:
        settings = ", ".join(f"{name} = ?" for name in columns)
        self.change(f"UPDATE {table} SET {settings} WHERE id = ?", *columns.values(), row_id)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """The write lock, from the start, so that a check and its consequence are one step."""
        connection = self._connection()
        if connection.in_transaction:
            yield
            return
        with self._writer:
            try:
                self.all("BEGIN IMMEDIATE")
                yield
                self.all("COMMIT")
            finally:
                connection.rollback()

    def in_transaction(self) -> bool:
        return self._connection().in_transaction

    def revision(self) -> int:
        """A number that changes with every commit, by any thread or process."""
        # SQLite counts only other connections' commits, so this one never writes.
        with self._watching, self._translated():
            if self._watcher is None:
                self._watcher = sqlite3.connect(self.path, timeout=60, check_same_thread=False)
            return int(self._watcher.execute("PRAGMA data_version").fetchall()[0][0])

    def version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def migrate(self, scripts: Sequence[Path], version: int) -> None:
        """Apply the scripts that are new to this database. Those named N_* lead to version N."""
        if self.version() >= version:
            return
        self.all("PRAGMA journal_mode = WAL")
        # A table whose checks change is made anew, which must not delete its dependents.
        self.all("PRAGMA foreign_keys = OFF")
        with closing(self), self.transaction():
            for script in [one for one in scripts if int(one.name[:4]) > self.version()]:
                statement = ""
                for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
                    statement += line
                    if sqlite3.complete_statement(statement):
                        self.all(statement)
                        statement = ""
            self.all(f"PRAGMA user_version = {version}")

    def faults(self) -> Iterator[str]:
        for [message] in self.all("PRAGMA integrity_check"):
            if message != "ok":
                yield f"the database is damaged: {message}"
        for table, row_id, parent, _ in self.all("PRAGMA foreign_key_check"):
            yield f"row {row_id} of {table} refers to a missing row of {parent}"

    def copy_to(self, target: Path) -> None:
        """A consistent snapshot, even while others write."""
        with self._translated(), closing(sqlite3.connect(target)) as copy:
            self._connection().backup(copy)

    def close(self) -> None:
        """Close this thread's connection. Another's closes when that thread ends."""
        if connection := vars(self._local).pop("connection", None):
            connection.close()

    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            with self._translated():
                connection = sqlite3.connect(self.path, timeout=60, isolation_level=None)
                connection.row_factory = sqlite3.Row
                connection.execute("PRAGMA foreign_keys = ON")
            self._local.connection = connection
        return connection

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError as error:
            raise InputError(f"{error.object!a} is not valid UTF-8 text") from error
        except OverflowError as error:
            raise InputError("that number is too large") from error
        except sqlite3.DatabaseError as error:
            number = _ERRNO_OF.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            if number is None:
                raise
            hint = " (is the disk full?)" if number == errno.EIO and "I/O" in str(error) else ""
            raise OSError(number, f"{error}{hint}", str(self.path)) from error


def _stored(values: Iterable[object]) -> list[object]:
    return [
        msgspec.json.encode(value).decode()
        if isinstance(value, Struct | tuple | list | dict)
        else os.fsencode(value)
        if isinstance(value, Path)
        else value
        for value in values
    ]


@cache
def _fields(
    kind: type[Struct], columns: tuple[str, ...]
) -> list[tuple[str, int, Callable[[Any], Any]]]:
    """Each field's name, the position of its column, and how to read that."""
    return [
        (field.name, columns.index(field.encode_name), _reader(field.type))
        for field in msgspec.structs.fields(kind)
    ]


def _reader(kind: Any) -> Callable[[Any], Any]:
    info = inspect.type_info(kind)
    match info.types[0] if isinstance(info, inspect.UnionType) else info:
        case inspect.BoolType():
            return bool
        case inspect.DateTimeType():
            return lambda seconds: datetime.fromtimestamp(int(seconds), UTC)
        case inspect.CustomType():
            return lambda name: Path(os.fsdecode(name))
        case inspect.StructType() | inspect.CollectionType() | inspect.DictType():
            return msgspec.json.Decoder(kind).decode
    return lambda value: value
