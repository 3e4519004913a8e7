"""The table of the audit log, and the settings that it last saw."""

import json
import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from blindrun.competition.config.settings import CONFIG_FILE
from blindrun.storage.database import Database


class Event(Struct, frozen=True):
    at: datetime
    actor: str
    action: str
    detail: str


def find_events(db: Database) -> list[Event]:
    return db.select(Event, "audit", "id")


def insert_event(db: Database, actor: str, action: str, detail: str) -> None:
    db.insert("audit", at=time.time(), actor=actor, action=action, detail=detail)


def note_settings(db: Database, table: dict[str, Any]) -> None:
    """Log each key of competition.toml that differs from when it was last seen."""
    now = dict(_flattened(table, ""))
    if now == _seen_settings(db):
        return
    with db.transaction():
        before = _seen_settings(db)
        for key in sorted(before.keys() | now.keys()) if before else ():
            old, new = before.get(key, "not set"), now.get(key, "not set")
            if old != new:
                insert_event(db, CONFIG_FILE, "changed setting", f"{key}: from {old} to {new}")
        db.change("DELETE FROM settings")
        for key, value in now.items():
            db.insert("settings", key=key, value=value)


def _seen_settings(db: Database) -> dict[str, str]:
    return dict(map(tuple, db.all("SELECT key, value FROM settings")))


def _flattened(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, json.dumps(value, ensure_ascii=False, default=str)
