"""Users' text for pdflatex: spelled so that it prints as written, and can wrap."""

import re
import unicodedata
from itertools import groupby

from blindscore.table import one_line

_SYMBOLS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    # After the \\ that ends a row, these would be read as its options.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    **{character: character for character in "ßæÆœŒøØłŁđĐðÐþÞıŋŊ–—‘’“”«»¡¿…·×°§†©®™€£"},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0328",
        "`'^~=u.\"rHvdck",
        strict=True,
    )
)
# The CJK package's Arphic fonts, each with the character set that it covers.
_CJK_FONTS = {"gbsn": "gb2312", "bsmi": "big5"}
_NOT_IN_CJK_FONTS = "\u203e\u223c\u309d\u309e\u30fb\u30fe\uff64"
_LIGATURE = re.compile(r"([-',])(?=\1)")
_UNBROKEN = re.compile(r"[A-Za-z0-9]{12}(?=[A-Za-z0-9]{4})|[/.@_|-](?=\S)")


def escape(text: str) -> str:
    """Text that prints as written. A character that pdflatex cannot set prints as its number."""
    parts = []
    for font, run in groupby(one_line(text), cjk_font):
        if font:
            parts.append(rf"\begin{{CJK}}{{UTF8}}{{{font}}}{''.join(run)}\end{{CJK}}")
        else:
            parts += [western(character) or f"(U+{ord(character):04X})" for character in run]
    return _LIGATURE.sub(r"\1{}", "".join(parts))


def breakable(text: str) -> str:
    """Addresses and checksums have no spaces to break at."""
    pieces = _UNBROKEN.sub("\\g<0>\n", one_line(text)).split("\n")
    return r"\allowbreak{}".join(map(escape, pieces))


def wrapping(text: str, room: float) -> str:
    """A word may break after punctuation and, if it could not fit otherwise, anywhere."""
    words = []
    for word in one_line(text).split(" "):
        pieces = [word] if width_of(word) <= room else re.findall(r".[^/.@_|-]*[/.@_|-]*", word)
        cut = [""]
        for piece in pieces:
            for character in piece:
                if width_of(cut[-1] + character) > room:
                    cut.append("")
                cut[-1] += character
            cut.append("")
        words.append(r"\allowbreak{}".join(map(escape, filter(None, cut))))
    return " ".join(words)


def width_of(text: str) -> float:
    """In points, and never less than it takes in 10 pt Times."""

    def width(character: str) -> float:
        if cjk_font(character):
            return 10
        if not western(character):
            return 50
        if character in " .,:()ijlft":
            return 3.4 if character not in " .," else 2.5
        if character in "+<=>#–†":
            return 5.7
        if character.isascii() and character.isalnum() and character not in "mwMW":
            return 7.3 if character.isupper() else 5
        return 10

    return sum(map(width, text))


def western(character: str) -> str | None:
    if character in _SYMBOLS or character.isascii():
        return _SYMBOLS.get(character, character)
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if not (letter.isascii() and letter.isalpha() and set(accents) <= _ACCENTS.keys()):
        return None
    for accent in accents:
        letter = rf"\{_ACCENTS[accent]}{{{letter}}}"
    return f"{{{letter}}}"


def cjk_font(character: str) -> str | None:
    # Below U+0370 LaTeX has its own ideas of a character, and some of them need other fonts.
    if character < "\u0370" or character in _NOT_IN_CJK_FONTS or western(character):
        return None
    return next((f for f, code in _CJK_FONTS.items() if character.encode(code, "ignore")), None)
