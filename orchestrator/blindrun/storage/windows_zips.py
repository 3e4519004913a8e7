"""What `zipfile` leaves out of zips as Windows makes them: their names' encoding, and Deflate64.

The fields are those of PKWARE's APPNOTE.TXT.
"""

import copy
import io
import posixpath
import struct
import zlib
from contextlib import suppress
from itertools import islice
from typing import IO, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from blindscore.units import KB

_DEFLATE64 = 9
_UTF8_FLAG = 0x800
_UNICODE_PATH = 0x7075
_MS_DOS_SYSTEMS = (0, 10, 11, 14)
_OEM_PAGES = (
    *("cp437", "cp850", "cp866", "gbk", "cp932", "cp949", "cp950", "cp852"),
    *("cp857", "cp737", "cp775", "cp855", "cp862", "cp720", "cp874", "cp1258"),
)


def unix_mode(info: ZipInfo) -> int:
    """0 where the system that made the zip has no modes, and its tool marked no program."""
    mode = info.external_attr >> 16
    return 0 if info.create_system in _MS_DOS_SYSTEMS and not mode & 0o100 else mode


def entry_names(archive: ZipFile, mentions: str) -> list[str]:
    """Windows writes names in its locale's code page, and does not say which that is."""
    names = list(map(_name, archive.infolist()))
    unread = [name for name in names if isinstance(name, bytes)]
    page = _code_page(unread, mentions.encode(errors="replace") + _texts(archive)) if unread else ""
    # PowerShell writes backslashes. In Shift-JIS and GBK, that byte can also end a character.
    return [(one if isinstance(one, str) else one.decode(page)).replace("\\", "/") for one in names]


def open_entry(archive: ZipFile, info: ZipInfo) -> IO[bytes]:
    if info.compress_type == _DEFLATE64:
        return cast(IO[bytes], _Deflate64(archive, info))
    return archive.open(info)


def _name(info: ZipInfo) -> str | bytes:
    """Bytes, if it is not known as Unicode. macOS writes UTF-8 without saying so."""
    if info.flag_bits & _UTF8_FLAG:
        return info.orig_filename
    written = name = info.orig_filename.encode("cp437")
    at = 0
    while at + 4 <= len(info.extra):
        kind, size = struct.unpack_from("<HH", info.extra, at)
        field, at = info.extra[at + 4 : at + 4 + size], at + 4 + size
        # The checksum shows that the entry has not been renamed since the field was written.
        if kind == _UNICODE_PATH and field[:5] == struct.pack("<BL", 1, zlib.crc32(written)):
            name = field[5:] or written
    try:
        return name.decode()
    except UnicodeDecodeError:
        return written


def _code_page(names: list[bytes], text: bytes) -> str:
    """The page in which the text mentions most of the names, and of those the likeliest."""
    # Not charset-normalizer, which needs more text than a few names give.
    from chardet import detect

    whole, mentioned = b"\n".join(names), {}
    for page in _OEM_PAGES:
        with suppress(UnicodeDecodeError):
            parts = whole.decode(page)[: 64 * KB].replace("\\", "/").replace("\n", "/").split("/")
            stems = dict.fromkeys(posixpath.splitext(part)[0] for part in parts)
            telling = islice((stem for stem in stems if not stem.isascii()), 50)
            mentioned[page] = sum(len(stem) for stem in telling if stem.encode() in text)
    best = [page for page, count in mentioned.items() if count == max(mentioned.values())]
    guess = detect(whole, include_encodings=best, no_match_encoding=best[0], compat_names=False)
    return guess["encoding"] or best[0]


def _texts(archive: ZipFile) -> bytes:
    """The start of its smallest files, among which are the scripts that open the others."""
    plain = (one for one in archive.infolist() if one.compress_type in (ZIP_STORED, ZIP_DEFLATED))
    texts = []
    for info in sorted((one for one in plain if one.file_size), key=lambda i: i.file_size)[:64]:
        with archive.open(info) as file:
            texts.append(file.read(16 * KB))
    return b"\n".join(texts)


class _Deflate64(io.RawIOBase):
    """Explorer uses this method for large files. A read gives a piece, of any length."""

    def __init__(self, archive: ZipFile, info: ZipInfo) -> None:
        from inflate64 import Inflater

        packed = copy.copy(info)
        packed.compress_type, packed.file_size = ZIP_STORED, info.compress_size
        del packed.CRC  # It is of the inflated bytes.
        self._info, self._packed, self._inflater = info, archive.open(packed), Inflater()
        self._size = self._checksum = 0

    def read(self, _size: int = -1) -> bytes:
        # The inflater takes no limit, and one kilobyte can become 30 MB.
        while chunk := self._packed.read(KB):
            if piece := self._inflater.inflate(chunk):
                self._size += len(piece)
                self._checksum = zlib.crc32(piece, self._checksum)
                if self._size > self._info.file_size:
                    break
                return bytes(piece)
        if (self._size, self._checksum) != (self._info.file_size, self._info.CRC):
            raise BadZipFile(f"{self._info.filename[:200]!r} does not match its checksum")
        return b""
