"""A system's log, as text that is safe to print and free of a terminal's litter."""

import codecs
import re
from typing import Literal

from blindscore.cli.output import printable

# Colours, cursor movements and the choice of a character set (ECMA-48).
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,64}[@-~]|\(B)")
_ESCAPE_CUT_SHORT = re.compile(r"\x1b(?:\[[0-?]{0,64}|\()?\Z")


class LogText:
    """Takes a log in pieces, cut anywhere. `raw` is the text so far, as it was written.

    Going back in a line, as a progress bar does, starts a new one. So nothing is overwritten:
    neither our own lines, nor what the system wrote before.
    """

    def __init__(self, margin: str = "") -> None:
        self.raw, self._margin, self._held = "", margin, ""
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._after: Literal["newline", "return", "text"] = "newline"

    def feed(self, data: bytes, *, final: bool = False) -> str:
        """What to print for this piece."""
        decoded = self._decoder.decode(data, final)
        self.raw += decoded
        text, self._held = self._held + decoded, ""
        if not final and (cut := _ESCAPE_CUT_SHORT.search(text)):
            text, self._held = text[: cut.start()], cut[0]
        return "".join(
            map(self._shown, re.findall(r"\n|[\r\b]+|[^\n\r\b]+", _ESCAPE.sub("", text)))
        )

    def end(self) -> str:
        """The rest, with the last line ended, so that our next one stands by itself."""
        return self.feed(b"", final=True) + self._shown("\r")

    def _shown(self, part: str) -> str:
        before = self._after
        if part == "\n":
            self._after = "newline"
            return "" if before == "return" else "\n"
        if part[0] not in "\r\b":
            self._after = "text"
            return self._margin * (before != "text") + printable(part)
        if before != "text":
            return ""
        self._after = "return"
        return "\n"
