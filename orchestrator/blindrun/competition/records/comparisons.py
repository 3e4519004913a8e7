"""The table of comparisons: the tests behind rankings, each under a digest of its inputs."""

import msgspec

from blindrun.storage.database import Database
from blindscore.comparison import Comparison

MOST_BYTES = 32 << 20

_DROP_OLDEST = """
    DELETE FROM comparisons WHERE id IN (
        SELECT id FROM (SELECT id, sum(size) OVER (ORDER BY id DESC) AS kept FROM comparisons)
        WHERE kept > ?
    )
"""


def find_comparison(db: Database, key: str) -> Comparison | None:
    text = db.value("SELECT comparison FROM comparisons WHERE key = ?", key)
    return msgspec.json.decode(text, type=Comparison) if text else None


def store_comparison(db: Database, key: str, comparison: Comparison) -> None:
    encoded = msgspec.json.encode(comparison)
    insert = "INSERT OR IGNORE INTO comparisons (key, size, comparison) VALUES (?, ?, ?)"
    with db.transaction():
        db.change(insert, key, len(encoded), encoded.decode())
        db.change(_DROP_OLDEST, MOST_BYTES)
