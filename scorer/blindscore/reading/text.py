"""A user's text file, whatever its encoding, line ends or compression."""

import codecs
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from io import BufferedReader
from itertools import chain
from pathlib import Path

from blindscore.problems import InputError, Place, Reading
from blindscore.reading.limits import ReadLimits
from blindscore.units import MB, format_size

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
# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def over_limit(place: Place, setting: str) -> InputError:
    """The refusal of input that is past the field `setting` of ReadLimits."""
    option = "--max-" + setting.replace("_", "-")
    return InputError(f"{place}. If that is intended, raise the limit {setting} ({option}).")


def read_text(path: Path, reading: Reading) -> str:
    """The whole file, with "\\n" ending its lines. Checks the limits on size and line length."""
    pieces = []
    line, length = 1, 0
    for chunk in read_chunks(path, reading.limits):
        lengths = list(map(len, chunk.split(b"\n")))
        lengths[0] += length
        if max(lengths) > reading.limits.line_length:
            line += lengths.index(max(lengths))
            message = f"is longer than {format_size(reading.limits.line_length)}"
            raise over_limit(Place(message, str(path), line), "line_length")
        line, length = line + len(lengths) - 1, lengths[-1]
        pieces.append(chunk)
    return decode_text(b"".join(pieces), str(path), 1, reading)


def decode_text(data: bytes, file: str, line: int, reading: Reading) -> str:
    """UTF-8 or, with a warning, what Windows programs write instead. `data` starts on `line`."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line += data.count(b"\n", 0, error.start)
        reading.warn(
            "not UTF-8",
            Place("is not UTF-8, so it is read as Windows-1252", file, line),
            "Save the file as UTF-8.",
        )
        return data.decode("cp1252", errors="replace")


def read_chunks(path: Path, limits: ReadLimits) -> Iterator[bytes]:
    """The file in pieces: unpacked, UTF-16 turned to UTF-8, no byte order mark, "\\n" line ends."""
    try:
        with path.open("rb") as file:
            chunks = _unpacked(file, path, limits)
            yield from _with_plain_line_ends(_as_utf8(chunks, path))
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


def _as_utf8(chunks: Iterator[bytes], path: Path) -> Iterator[bytes]:
    first = next(chunks, b"")
    for magic, kind in _OTHER_FORMATS.items():
        if first.startswith(magic):
            raise InputError(f"{path}: is {kind}; give a plain text file, or one packed with gzip")
    if first[257:263] == b"ustar\0" or first[257:265] == b"ustar  \0":
        raise InputError(f"{path}: is a tar archive; unpack it first")
    encoding = _wide_encoding(first)
    if encoding is None:
        yield first.removeprefix(codecs.BOM_UTF8)
        yield from chunks
        return
    try:
        for text in codecs.iterdecode(chain([first], chunks), encoding):
            yield text.encode()
    except UnicodeError:
        message = f"starts like {encoding.upper()} text, but is damaged or is not text"
        raise InputError(f"{path}: {message}") from None


def _wide_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows in the zero half of a first ASCII character.
    if start[:2].count(0) == 1:
        return "utf-16-le" if start[0] else "utf-16-be"
    return None


def _with_plain_line_ends(chunks: Iterable[bytes]) -> Iterator[bytes]:
    after_return = False
    for chunk in chunks:
        rest = chunk.removeprefix(b"\n") if after_return else chunk
        after_return = chunk.endswith(b"\r")
        yield rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in rest else rest
