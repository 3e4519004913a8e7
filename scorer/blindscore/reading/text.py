"""A user's text file, whatever its encoding, line ends or compression."""

import re
import zlib
from collections.abc import Iterator
from functools import partial
from io import BufferedReader, BytesIO
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Place, Reading
from blindscore.units import MB, format_size

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

_CHUNK = MB // 4
_GZIP = b"\x1f\x8b"
_BEST_GZIP_RATIO = 1032
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or an office document",
    b"BZh91AY&SY": "compressed with bzip2",
    b"\xfd7zXZ\x00": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"%PDF-": "a PDF",
    b"{\\rtf": "rich text",
}
_EXPORT = 'pandas.read_{}(FILE).to_json("data.jsonl", orient="records", lines=True)'
_SAVE = "save the sheet as CSV"
_TABLE_FORMATS = {
    rb"PAR1": ("Parquet", f"convert it with {_EXPORT.format('parquet')}"),
    rb"ARROW1|FEA1": ("Arrow (Feather)", f"convert it with {_EXPORT.format('feather')}"),
    rb"\xff{4}..\0\0": (
        "an Arrow stream",
        'convert it with datasets.Dataset.from_file(FILE).to_json("data.jsonl")',
    ),
    rb"\x80[\x02-\x05]": (
        "a Python pickle",
        "if you trust it, load it and write its records as JSON Lines",
    ),
    rb"\x93NUMPY": ("a NumPy array", "write it with numpy.savetxt, an id and a label in each row"),
    rb"SQLite format 3\0": ("an SQLite database", "export the table with sqlite3 -header -csv"),
    rb"PK\x03\x04.*(xl/(workbook|worksheets)|opendocument\.spreadsheet)": (
        "a spreadsheet (xlsx or ods)",
        _SAVE,
    ),
    rb"\xd0\xcf\x11\xe0": ("an office document, such as an xls spreadsheet", _SAVE),
    rb"version https://git-lfs": ("a Git LFS pointer", "fetch the data with git lfs pull"),
}
# In order of preference. The last two are UTF-16 without a byte order mark.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "utf_16_le", "utf_16_be"]
# A character in UTF-8, but not what Windows-1252 text has by chance: É or ß before a closing
# quotation mark, or é before an ellipsis or a no-break space.
_UTF8_CHARACTER = re.compile(
    rb"[\xc2-\xf4][\x80-\xbf](?<![\xc9\xdf].)(?<!\xe9[\x85\xa0])(?:(?<=[\xc2-\xdf].)|[\x80-\xbf])"
)


class OverLimit(InputError):
    """Input that is past one of the ReadLimits."""


def over_limit(place: Place, setting: str) -> InputError:
    """The refusal of input that is past the field `setting` of ReadLimits."""
    option = "--max-" + setting.replace("_", "-")
    return OverLimit(f"{place}. If that is intended, raise the limit {setting} ({option}).")


def decode(data: bytes) -> "CharsetMatch | None":
    """A user's bytes as text, which str() gives. None if they are damaged or not text."""
    from charset_normalizer import from_bytes

    # The library rates how much a sample looks like prose, which ids and numbers do not, and its
    # best guess can be UTF-16 for sound UTF-8. So it gets no threshold and the least of samples,
    # and gives each encoding that fits all of the bytes.
    matches = from_bytes(
        data,
        cp_isolation=_ENCODINGS,
        steps=1,
        chunk_size=2,
        threshold=inf,
        preemptive_behaviour=False,
    )
    # It folds matches whose texts hash alike, as Windows-1252 and UTF-16 can in CPython.
    fitting = [one for match in matches for one in (match, *match.submatch)]
    preferred = sorted(fitting, key=lambda match: _ENCODINGS.index(match.encoding))
    return next((match for match in preferred if not _is_garbled(match)), None)


def _is_garbled(match: "CharsetMatch") -> bool:
    """Nearly any bytes fit Windows-1252 and unmarked UTF-16, damaged UTF-8 among them."""
    if match.encoding == "cp1252":
        return 0 in match.raw or bool(_UTF8_CHARACTER.search(match.raw))
    start = str(match)[:2]
    return "\0" in start or (match.encoding.endswith(("le", "be")) and not start[0].isascii())


def read_text(path: Path, reading: Reading) -> str:
    """The whole file, with "\\n" ending its lines. Checks the limits on size and line length."""
    return checked_lines(read_utf8(path, reading), str(path), reading.limits)


def checked_lines(utf8: bytes, file: str, limits: ReadLimits) -> str:
    """What `read_utf8` gave, unless a line is too long."""
    most = limits.line_length
    if len(utf8) > most and (long := re.search(rb"(?m)^.{%d}." % most, utf8)):
        line = utf8.count(b"\n", 0, long.start()) + 1
        raise over_limit(Place(f"is longer than {format_size(most)}", file, line), "line_length")
    return utf8.decode()


def read_utf8(path: Path, reading: Reading) -> bytes:
    """The whole file in the form that JSON is parsed from: UTF-8, with "\\n" ending its lines."""
    data = read_bytes(path, reading.limits)
    match = decode(data)
    if match is None:
        message = "is damaged, or is not all in one of UTF-8, UTF-16, UTF-32 and Windows-1252"
        place = Place(message, str(path), _first_line_not_utf8(data))
        raise InputError(f"{place}. Mend it, and save the file as UTF-8.")
    if match.encoding == "cp1252":
        message = "is not UTF-8, so it is read as Windows-1252"
        place = Place(message, str(path), _first_line_not_utf8(data))
        reading.warn("not UTF-8", place, "Save the file as UTF-8.")
    if match.encoding != "utf_8" or match.bom:
        data = str(match).encode()
    del match  # It holds a second copy of the file.
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _first_line_not_utf8(data: bytes) -> int | None:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return data.count(b"\n", 0, error.start) + 1
    return None


def read_bytes(path: Path, limits: ReadLimits) -> bytes:
    """The whole file, unpacked. A file of another known format is refused by name."""
    buffer = BytesIO()  # Unlike bytes.join, this never holds the file twice.
    buffer.writelines(read_chunks(path, limits))
    data = buffer.getvalue()
    for pattern, (kind, remedy) in _TABLE_FORMATS.items():
        if re.match(pattern, data, re.DOTALL):
            raise InputError(f"{path}: is {kind}, which is not read; {remedy}")
    for magic, kind in _OTHER_FORMATS.items():
        if data.startswith(magic):
            raise InputError(f"{path}: is {kind}; give a plain text file, or one packed with gzip")
    if data.startswith((b"ustar\0", b"ustar  \0"), 257):
        raise InputError(f"{path}: is a tar archive; unpack it first")
    return data


def read_chunks(path: Path, limits: ReadLimits) -> Iterator[bytes]:
    """The file's bytes in pieces, unpacked."""
    try:
        with path.open("rb") as file:
            yield from _unpacked(file, path, limits)
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file") from None
    except (EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip data is damaged or cut short ({error})") from None
    except OSError as error:
        reason = "is a folder, not a file" if path.is_dir() else error.strerror or error
        raise InputError(f"{path}: {reason}") from None


def _unpacked(file: BufferedReader, path: Path, limits: ReadLimits) -> Iterator[bytes]:
    def refuse(message: str) -> InputError:
        return over_limit(Place(message, str(path)), "file_size")

    limit = format_size(limits.file_size)
    stored = path.stat().st_size
    if stored > limits.file_size:
        raise refuse(f"is larger than {limit}")
    read = file.read
    if file.peek(2).startswith(_GZIP):
        import gzip

        if limits.file_size < _stated_size(file, stored) <= stored * _BEST_GZIP_RATIO:
            raise refuse(f"unpacks to more than {limit}, or is cut short")
        read = gzip.GzipFile(fileobj=file).read
    size = 0
    for chunk in iter(partial(read, _CHUNK), b""):
        size += len(chunk)
        if size > limits.file_size:
            raise refuse(f"holds more than {limit}")
        yield chunk


def _stated_size(file: BufferedReader, stored: int) -> int:
    """What a gzip file's last four bytes say of its size, which saves unpacking a huge one."""
    if not file.seekable() or stored < 4:
        return 0
    file.seek(stored - 4)
    size = int.from_bytes(file.read(4), "little")
    file.seek(0)
    return size
