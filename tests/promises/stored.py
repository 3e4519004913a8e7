"""A release's fixtures, and what it means that nothing of them is lost."""

import gzip
import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

RELEASES = sorted(Path(__file__).with_name("releases").iterdir())
DATABASE = "competition.sqlite"

# A later release may correct an interval, reword its own messages and lay out the store anew.
# The organizer's note on a run is not among these.
MAY_CHANGE = (
    *(".low", ".high", ".signature", ".notes[]", ".marks[]", ".comparison.note"),
    *(".message", ".remedy", ".waiting", ".unranked[].reason", "verify.objects"),
)


def read_json(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return json.load(file)


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        # Python 3.11.2 has no `filter` argument.
        tar.extraction_filter = getattr(tarfile, "tar_filter", None)
        tar.extractall(folder)
    return folder


def lost_values(old, new, path):
    """Keys may be added, and items at the end of a list."""
    if type(old) is not type(new):
        yield f"{path}: {old!r} became {new!r}"
    elif isinstance(old, dict):
        for key in old:
            if key in new:
                yield from lost_values(old[key], new[key], f"{path}.{key}")
            else:
                yield f"{path}.{key} is gone"
    elif isinstance(old, list):
        if len(new) < len(old):
            yield f"{path} has {len(new)} of its {len(old)} items"
        for old_item, new_item in zip(old, new, strict=False):
            yield from lost_values(old_item, new_item, f"{path}[]")
    elif old != new and not path.endswith(MAY_CHANGE):
        yield f"{path}: {old!r} became {new!r}"


def lost_rows(old_database, new_database):
    """Tables, columns and rows may be added."""
    with (
        closing(sqlite3.connect(old_database)) as old,
        closing(sqlite3.connect(new_database)) as new,
    ):
        for (table,) in old.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            rows = old.execute(f"SELECT * FROM {table}")
            columns = ", ".join(column[0] for column in rows.description)
            try:
                kept = set(new.execute(f"SELECT {columns} FROM {table}"))
            except sqlite3.OperationalError as error:
                yield f"{table}: {error}"
            else:
                yield from (f"{table}: {row}" for row in rows if row not in kept)
