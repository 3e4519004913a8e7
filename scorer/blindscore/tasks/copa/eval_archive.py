"""Inspect's .eval logs."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Place
from blindscore.reading.json_records import decode_json, too_many_records
from blindscore.reading.text import over_limit
from blindscore.units import format_size


def read_eval(path: Path, limits: ReadLimits) -> Iterator[tuple[int, dict[str, Any]]]:
    """The zip's samples, in the shape of its JSON log."""
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was run again is appended under the same name.
            members = {m.filename: m for m in archive.infolist()}
            samples = [m for name, m in members.items() if name.startswith("samples/")]
            if len(samples) > limits.records:
                raise too_many_records(str(path), limits)
            if sum(member.file_size for member in samples) > limits.file_size:
                message = f"unpacks to more than {format_size(limits.file_size)}"
                raise over_limit(Place(message, str(path)), "file_size")
            decoded = [
                decode_json(archive.open(m).read(m.file_size), f"{path}, {m.filename}", 1)
                for m in samples
                if not m.is_dir()
            ]
    except RuntimeError:
        # Newer versions of Inspect pack with zstd, which zipfile reads from Python 3.14 on.
        raise InputError(
            f"{path}: is an Inspect log in a compression that this Python cannot read. Convert it "
            f"with `inspect log convert {path.name} --to json --output-dir DIR`, and give that."
        ) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, UnicodeError) as error:
        raise InputError(f"{path}: is not a whole Inspect log ({error})") from None
    yield 0, {"eval": {}, "samples": decoded}
