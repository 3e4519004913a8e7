"""Tables for pdflatex, with booktabs, and a small document that shows them all."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from blindrun.report.contents import Report
from blindscore.table import Column, Table, one_line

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
_MOST_SCALED = 100  # Rows. More could not be read once shrunk to one page.
_SHARES = {"prose": 8, "text": 5}
COLUMN_WIDTH = 219.0
"""In points: the 7.7 cm of a column in ACL's style."""
_GAP, _LEAST_ROOM = 6.0, 40.0
_LIGATURE = re.compile(r"([-',])(?=\1)")
_MINUS = re.compile(r"(?<!\S)-(?=\d)")
_UNBROKEN = re.compile(r"[A-Za-z0-9]{12}(?=[A-Za-z0-9]{4})|[/.@_|-](?=\S)")

_PREAMBLE = r"""% Compile with: pdflatex tables.tex
\documentclass{article}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage[a4paper,margin=18mm]{geometry}
\usepackage{array,booktabs,graphicx,longtable,tabularx}
"""
_COMMANDS = r"""\setlength{\parindent}{0pt}
\setlength{\parskip}{4pt}
\setlength{\LTleft}{0pt}
\raggedright
% Shrinks a table that is too wide or too tall for the page.
\newsavebox{\resultbox}
\newcommand{\fitted}[1]{%
  \sbox{\resultbox}{#1}%
  \ifdim\wd\resultbox>\linewidth
    \sbox{\resultbox}{\resizebox{\linewidth}{!}{\usebox{\resultbox}}}\fi
  \ifdim\dimexpr\ht\resultbox+\dp\resultbox\relax>.85\textheight
    \sbox{\resultbox}{\resizebox*{!}{.85\textheight}{\usebox{\resultbox}}}\fi
  \usebox{\resultbox}\par}
"""


def escape(text: str) -> str:
    """Text that prints as written. A character that pdflatex cannot set prints as its number."""
    parts = []
    for font, run in groupby(one_line(text), _cjk_font):
        if font:
            parts.append(rf"\begin{{CJK}}{{UTF8}}{{{font}}}{''.join(run)}\end{{CJK}}")
        else:
            parts += [_western(character) or f"(U+{ord(character):04X})" for character in run]
    return _LIGATURE.sub(r"\1{}", "".join(parts))


def unset_characters(report: Report) -> set[str]:
    return {c for c in _characters(report) if not _western(c) and not _cjk_font(c)}


def to_latex(table: Table) -> str:
    """A bare tabular, to go in a paper's own float. Prose or many rows make it a longtable."""
    if table.compact:
        return _compact(table)
    columns, long = table.shown, _is_long(table)
    environment = "longtable" if long else "tabular"
    lines = [
        *(f"% {one_line(line)}" for line in (table.title, *table.shown_notes)),
        rf"\begin{{{environment}}}{{{_alignment(table)}}}",
        r"\toprule",
        *_group_lines(table),
        _row([_heading(column, table.turned) for column in columns]),
        r"\midrule" + r"\endhead" * long,
        *_body(table, _breakable if long else escape),
        r"\bottomrule",
        rf"\end{{{environment}}}%",
    ]
    return "\n".join(lines) + "\n"


def to_float(table: Table) -> str:
    """A compact table under its title, to paste into a paper."""
    caption = rf"\caption{{{escape(table.title)}.}}"
    return f"\\begin{{table}}\n{to_latex(table)}{caption}\n\\end{{table}}\n"


def fits_one_column(table: Table) -> bool:
    """Whether a compact table's figures leave room for its names."""
    return _room(table) >= _LEAST_ROOM


def document(report: Report) -> str:
    """The long tables of pairs come last."""
    body = [rf"{{\LARGE {escape(report.name)}\par}}"]
    body += [_included("", table) for table in report.tables]
    appendix = []
    for section in (section for section in report.sections if section.tables):
        heading = rf"\clearpage\section*{{{escape(section.standing.board)}}}"
        body.append(heading)
        body += [_included(section.folder, t) for t in section.tables if t is not section.pairs]
        if 0 < len(section.compact.rows) <= _MOST_SCALED:
            body.append(_included(section.folder, section.compact))
        if section.pairs.rows:
            appendix += [heading, _included(section.folder, section.pairs)]
    text = "\n".join([*body, *appendix])
    cjk = "\\usepackage{CJKutf8}\n" * any(map(_cjk_font, _characters(report)))
    return f"{_PREAMBLE}{cjk}{_COMMANDS}\\begin{{document}}\n\\small\n{text}\n\\end{{document}}\n"


def _characters(report: Report) -> set[str]:
    tables = [*report.tables_by_stem().values(), *(one.compact for one in report.sections)]
    words = {word for table in tables for word in table.words()}
    return set(one_line(" ".join([report.name, *words])))


def _included(folder: str, table: Table) -> str:
    included = rf"\input{{{folder}{table.name}.tex}}"
    heading = rf"\subsection*{{{escape(table.title)}}}"
    if table.compact:
        width = "7.7cm" if fits_one_column(table) else r"\linewidth"
        return f"{heading}\n\\fitted{{\\parbox{{{width}}}{{{included}}}}}"
    lines = [
        heading,
        included if _is_long(table) else rf"\fitted{{{included}}}",
        *(rf"{{\footnotesize {_breakable(note)}\par}}" for note in table.shown_notes),
    ]
    return "\n".join(lines)


def _compact(table: Table) -> str:
    """As wide as the line. Prose wraps into what the other columns leave, and nothing is shrunk."""
    room = max(_room(table), _LEAST_ROOM)
    wrapped = r">{\raggedright\arraybackslash}X"
    kinds = [wrapped if c.kind == "prose" else "r" if c.numeric else "l" for c in table.shown]
    begin, end = (
        (r"{tabularx}{\linewidth}", "{tabularx}") if wrapped in kinds else ["{tabular}"] * 2
    )
    notes = " ".join(_wrapping(note, COLUMN_WIDTH) for note in table.shown_notes)
    lines = [
        f"% {one_line(table.title)}",
        r"% Needs \usepackage{booktabs,tabularx}"
        + r" and \usepackage{CJKutf8}" * any(map(_cjk_font, "".join(table.words()))),
        r"\begin{minipage}{\linewidth}\small\setlength{\tabcolsep}{3pt}",
        rf"\begin{begin}{{@{{}}{''.join(kinds)}@{{}}}}",
        r"\toprule",
        _row(escape(column.heading) for column in table.shown),
        r"\midrule",
        *_body(table, lambda text: _wrapping(text, room)),
        r"\bottomrule",
        rf"\end{end}",
        *([rf"\par\smallskip\footnotesize\raggedright {notes}"] if notes else []),
        r"\end{minipage}%",
    ]
    return "\n".join(lines) + "\n"


def _room(table: Table) -> float:
    """The least that each prose column gets of one column of a paper."""
    prose = [column for column in table.shown if column.kind == "prose"]
    fixed = sum(
        max(map(_width, (column.heading, *(table.text(row, column) for row in table.rows))))
        for column in table.shown
        if column not in prose
    )
    left = COLUMN_WIDTH - fixed - _GAP * (len(table.shown) - 1)
    return left / len(prose) if prose else left + _LEAST_ROOM


def _width(text: str) -> float:
    """In points, and never less than it takes in 10 pt Times."""

    def width(character: str) -> float:
        if _cjk_font(character):
            return 10
        if not _western(character):
            return 50
        if character in " .,:()ijlft":
            return 3.4 if character not in " .," else 2.5
        if character in "+<=>#–†":
            return 5.7
        if character.isascii() and character.isalnum() and character not in "mwMW":
            return 7.3 if character.isupper() else 5
        return 10

    return sum(map(width, text))


def _wrapping(text: str, room: float) -> str:
    """A word may break after punctuation and, if it could not fit otherwise, anywhere."""
    words = []
    for word in one_line(text).split(" "):
        pieces = [word] if _width(word) <= room else re.findall(r".[^/.@_|-]*[/.@_|-]*", word)
        cut = [""]
        for piece in pieces:
            for character in piece:
                if _width(cut[-1] + character) > room:
                    cut.append("")
                cut[-1] += character
            cut.append("")
        words.append(r"\allowbreak{}".join(map(escape, filter(None, cut))))
    return " ".join(words)


def _is_long(table: Table) -> bool:
    return len(table.rows) > _MOST_SCALED or any(column.kind == "prose" for column in table.shown)


def _alignment(table: Table) -> str:
    """A longtable cannot be scaled, so its columns share the line. One pass aligns them."""
    columns = table.shown
    if not _is_long(table):
        return "".join("r" if column.numeric else "l" for column in columns)
    shares = [_SHARES.get(column.kind, 4) for column in columns]
    return "".join(
        rf">{{\ragged{'left' if column.numeric else 'right'}\arraybackslash}}"
        rf"p{{\dimexpr {0.99 * share / sum(shares):.3f}\linewidth-2\tabcolsep}}"
        for column, share in zip(columns, shares, strict=True)
    )


def _group_lines(table: Table) -> list[str]:
    cells, rules, start = [], [], 1
    for name, span in table.groups():
        cells.append(rf"\multicolumn{{{span}}}{{c}}{{{escape(name)}}}")
        rules += [rf"\cmidrule(lr){{{start}-{start + span - 1}}}"] * bool(name)
        start += span
    return [_row(cells), " ".join(rules)] if cells else []


def _heading(column: Column, turned: bool) -> str:
    text = escape(column.heading)
    return rf"\rotatebox{{90}}{{{text}}}" if turned and column.kind == "score" else text


def _body(table: Table, typed: Callable[[str], str]) -> Iterator[str]:
    columns = table.shown
    for at, texts in enumerate(table.texts()):
        if at in table.rules:
            yield r"\midrule"
        yield _row(
            _cell(text, column, typed, column.strong or (at, column.key) in table.best)
            for text, column in zip(texts, columns, strict=True)
        )


def _cell(text: str, column: Column, typed: Callable[[str], str], bold: bool) -> str:
    if column.kind == "difference":
        return f"${text}$" if text else ""
    if not column.numeric:
        return typed(text)
    signed = _MINUS.sub("$-$", escape(text))
    return rf"\textbf{{{signed}}}" if bold else signed


def _breakable(text: str) -> str:
    """Addresses and checksums have no spaces to break at."""
    pieces = _UNBROKEN.sub("\\g<0>\n", one_line(text)).split("\n")
    return r"\allowbreak{}".join(map(escape, pieces))


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _western(character: str) -> str | None:
    if character in _SYMBOLS or character.isascii():
        return _SYMBOLS.get(character, character)
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if not (letter.isascii() and letter.isalpha() and set(accents) <= _ACCENTS.keys()):
        return None
    for accent in accents:
        letter = rf"\{_ACCENTS[accent]}{{{letter}}}"
    return f"{{{letter}}}"


def _cjk_font(character: str) -> str | None:
    # Below U+0370 LaTeX has its own ideas of a character, and some of them need other fonts.
    if character < "\u0370" or character in _NOT_IN_CJK_FONTS or _western(character):
        return None
    return next((f for f, code in _CJK_FONTS.items() if character.encode(code, "ignore")), None)
