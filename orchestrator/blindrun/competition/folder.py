"""A competition's folder: creating it, opening it, and keeping its store and database in step."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from blindrun.competition.config.parsing import read_toml
from blindrun.competition.config.presets import OwnPreset, find_preset, write_draft_pages
from blindrun.competition.config.settings import (
    CONFIG_FILE,
    FORMAT_VERSION,
    PAGES_FOLDER,
    Config,
    load_config,
    refuse_newer,
)
from blindrun.competition.config.template import config_text
from blindrun.competition.records.events import note_settings
from blindrun.competition.records.files import note_files
from blindrun.storage.database import Database
from blindrun.storage.file_systems import warn_if_networked
from blindrun.storage.folders import is_occupied, remove
from blindrun.storage.scratch import ScratchSpace
from blindrun.storage.store import Staged, Store
from blindscore.problems import InputError

DATABASE_FILE = "competition.sqlite"
MIGRATIONS = sorted((Path(__file__).parent / "records" / "migrations").glob("*.sql"))

_REFERENCES = """
    SELECT digest FROM dataset_versions UNION SELECT digest FROM inputs
    UNION SELECT digest FROM systems WHERE withdrawn IS NULL UNION SELECT digest FROM layers
    UNION SELECT digest FROM kept_builds
    UNION SELECT log_digest FROM builds UNION SELECT digest FROM resource_folders
    UNION SELECT digest FROM compositions UNION SELECT log_digest FROM attempts
    UNION SELECT output_digest FROM attempts WHERE run_id NOT IN (
        SELECT runs.id FROM runs JOIN entries ON entries.id = entry_id
        JOIN systems ON systems.id = system_id WHERE training NOT NULL AND withdrawn NOT NULL
    )
    UNION SELECT answers_digest FROM judgements
    UNION SELECT digest FROM programs UNION SELECT environment_digest FROM programs
"""

_POOLED = """
    SELECT digest FROM systems WHERE withdrawn IS NULL UNION SELECT digest FROM layers
    UNION SELECT digest FROM kept_builds
    UNION SELECT digest FROM resource_folders
    UNION SELECT digest FROM programs
    UNION SELECT environment_digest FROM programs WHERE environment_digest NOT NULL
    EXCEPT SELECT digest FROM dataset_versions EXCEPT SELECT digest FROM inputs
"""


class Competition:
    """Safe to share between threads, and to open from several processes at once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._stamp = self._config_stamp()
        self._config = load_config(folder)
        if not (self.folder / DATABASE_FILE).is_file():
            raise InputError(f"{folder} has lost its {DATABASE_FILE}; restore a backup")
        self.db = Database(self.folder / DATABASE_FILE)
        refuse_newer(folder, self.db.version())
        self.db.migrate(MIGRATIONS, FORMAT_VERSION)
        with suppress(OSError):  # A full disk must not keep the organizer from reading.
            self._note_settings()
        self.store = Store(self.folder / "store")
        self.workspaces = ScratchSpace(self.folder / "work")
        self.inboxes = self.workspaces.root / "inboxes"
        """What workers have sent of the jobs that they hold."""
        self.machines = self.folder / "machines"
        self.dispatcher_lock = self.folder / "dispatcher.lock"
        """Held while a server hands the queue to workers."""
        self.runners = ScratchSpace(self.workspaces.root / "runners")
        """Each process that takes runs holds one. A server's is labelled "server"."""
        with suppress(OSError):  # Unpooled objects serve as well, and the next open goes on.
            self._pool_older_objects()

    @property
    def config(self) -> Config:
        """As the file now stands. A running process outlasts a slip in editing it."""
        if (stamp := self._config_stamp()) != self._stamp:
            try:
                self._config = load_config(self.folder)
                self._note_settings()
            except (InputError, OSError) as error:
                logging.getLogger(__name__).warning("keeping the earlier settings: %s", error)
            self._stamp = stamp
        return self._config

    @contextmanager
    def storing(self, *staged: Staged | None) -> Iterator[None]:
        """A transaction whose rows refer to these objects: both are kept, or neither."""
        moved = False
        try:
            with self.db.transaction():
                yield
                moved = True
                for one in filter(None, staged):
                    self.store.keep(one)
                if any(one and one.listing is not None for one in staged):
                    note_files(self.db, self.store)
        except BaseException:
            if moved:
                with suppress(OSError):
                    self.sweep()
            raise

    def sweep(self) -> None:
        """Delete the objects that no row refers to, and the files that only they held."""
        # Freeing gigabytes is slow, so that comes after the transaction.
        with self.store.staging.temporary() as trash, self.db.transaction():
            for digest in set(self.store.digests()) - referenced_digests(self.db):
                self.store.discard(digest)
            note_files(self.db, self.store)
            self.store.sweep(trash)

    def _pool_older_objects(self) -> None:
        """Those of a format 1 folder, or of a backup."""
        if self.store.pooled_mark.exists():
            return
        known: dict[int, str] = {}
        for digest in sorted(pooled_digests(self.db)):
            self.store.adopt(digest, known)
        note_files(self.db, self.store)
        self.store.pooled_mark.parent.mkdir(exist_ok=True)
        self.store.pooled_mark.touch()

    def _note_settings(self) -> None:
        note_settings(self.db, read_toml(self.folder / CONFIG_FILE))

    def _config_stamp(self) -> tuple[int, int] | None:
        try:
            status = (self.folder / CONFIG_FILE).stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        return status.st_mtime_ns, status.st_size


def referenced_digests(db: Database) -> set[str]:
    return {digest for [digest] in db.all(_REFERENCES) if digest}


def pooled_digests(db: Database) -> set[str]:
    return {digest for [digest] in db.all(_POOLED)}


@contextmanager
def filling(folder: Path) -> Iterator[None]:
    """Make a private folder for a block to fill. If the block fails, undo it all."""
    existed = folder.exists()
    if is_occupied(folder):
        raise InputError(f"{folder} exists and is not empty; choose a new folder")
    warn_if_networked(folder)
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    try:
        yield
    except BaseException:
        for path in list(folder.iterdir()) if existed else [folder]:
            remove(path)
        raise


def create_competition(
    folder: Path, preset: str = "conll16", *, name: str = "", backend: str = "sandbox"
) -> Competition:
    plan = find_preset(preset)
    text = config_text(name or folder.resolve().name, plan, backend)
    with filling(folder):
        (folder / DATABASE_FILE).touch(mode=0o600)
        (folder / CONFIG_FILE).write_text(text, encoding="utf-8")
        write_draft_pages(plan, folder / PAGES_FOLDER)
        if isinstance(plan, OwnPreset):
            plan.write_files(folder)
        return Competition(folder)
