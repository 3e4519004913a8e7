"""A run's log, which never outgrows its limit however much the system prints."""

from pathlib import Path
from typing import Self

_GAP = "\n[blindrun: {:,} bytes of the log are left out here]\n"
_ROOM_FOR_GAP = 80


class CappedLog:
    """The start is written as it comes. The end, where errors are, is added on closing."""

    def __init__(self, path: Path, limit: int) -> None:
        self._file = path.open("ab")
        self._tail_size = limit // 4
        self._head_remaining = max(0, limit - self._tail_size - self._file.tell())
        self._tail = bytearray()
        self._beyond_head = 0

    def write(self, data: bytes) -> None:
        head, rest = data[: self._head_remaining], data[self._head_remaining :]
        if head:
            self._file.write(head)
            self._file.flush()
            self._head_remaining -= len(head)
        self._beyond_head += len(rest)
        self._tail += rest
        del self._tail[: max(0, len(self._tail) - self._tail_size)]

    def close(self) -> None:
        tail, self._tail = self._tail, bytearray()
        with self._file:
            if self._beyond_head > len(tail) >= _ROOM_FOR_GAP:
                del tail[:_ROOM_FOR_GAP]
                self._file.write(_GAP.format(self._beyond_head - len(tail)).encode())
            if tail:
                self._file.write(tail)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
