"""What one team has sent for systems that it has not yet submitted. No other team's is here."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from blindrun.storage.folders import file_digest, size_on_disk

LIFETIME = 48 * 3600.0

_PART = ".part"


def pending_name(digest: str, size: int) -> str:
    return f"{digest}-{size}"


class Pending:
    """A file takes its name only once it has that digest. Until then it is a part."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def sizes(self) -> dict[str, int]:
        """The size of each file, whole or not, that has not expired. The others are deleted."""
        sizes, oldest = {}, time.time() - LIFETIME
        for entry in list(os.scandir(self.folder)) if self.folder.is_dir() else ():
            with suppress(FileNotFoundError):
                if entry.stat().st_ctime < oldest:
                    os.unlink(entry)
                else:
                    sizes[entry.name] = entry.stat().st_size
        return sizes

    def size_on_disk(self, among: Collection[str] | None = None) -> int:
        return sum(
            size_on_disk(size)
            for name, size in self.sizes().items()
            if among is None or name.removesuffix(_PART) in among
        )

    def received(self, names: Collection[str]) -> dict[str, int]:
        """How many bytes have come of each of these that has begun to. They expire anew."""
        found = {}
        for name, size in sorted(self.sizes().items(), reverse=True):
            if (whole := name.removesuffix(_PART)) in names:
                # This renews its ctime. Its mtime may be the pool's by now.
                os.chmod(self.folder / name, os.stat(self.folder / name).st_mode)
                # A part with all its bytes was cut before its check, which its last byte repeats.
                full = name != whole and whole.endswith(f"-{size}")
                found[whole] = size - 1 if full else size
        return found

    def size_of(self, digest: str, size: int) -> int:
        """How many of that file's bytes are here."""
        for suffix in ("", _PART):
            with suppress(FileNotFoundError):
                return os.stat(f"{self.folder}/{pending_name(digest, size)}{suffix}").st_size
        return 0

    def write(self, digest: str, size: int, offset: int, data: bytes) -> bool:
        """False if the piece leaves a gap, or ends a file that then lacks the digest."""
        path = self.folder / pending_name(digest, size)
        if path.exists():
            return True
        part = path.with_name(path.name + _PART)
        if offset > self.size_of(digest, size):
            return False
        self.folder.mkdir(parents=True, exist_ok=True)
        with open(os.open(part, os.O_CREAT | os.O_WRONLY, 0o600), "wb") as file:
            file.seek(offset)
            file.write(data)
        if offset + len(data) < size:
            return True
        if file_digest(part) != digest or part.stat().st_size != size:
            part.unlink()
            return False
        part.rename(path)
        return True

    def drop(self, names: Collection[str], *, others: bool = False) -> None:
        """Delete these or, with `others`, all but these."""
        for name in self.sizes():
            if (name.removesuffix(_PART) in names) != others:
                (self.folder / name).unlink(missing_ok=True)
