"""Tables for pdflatex, with booktabs, and a small document that shows them all."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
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
    **{character: character for character in "ßæÆœŒøØłŁđĐðÐþÞıŋŊ–—‘’“”«»¡¿…·×°§©®™€£"},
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
_LIGATURE = re.compile(r"([-',])(?=\1)")
_UNBROKEN = re.compile(r"[A-Za-z0-9]{12}(?=[A-Za-z0-9]{4})|[/.@_|-](?=\S)")

_PREAMBLE = r"""% Compile with: pdflatex tables.tex
\documentclass{article}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage[a4paper,margin=18mm]{geometry}
\usepackage{array,booktabs,graphicx,longtable}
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
    columns, long = table.shown, _is_long(table)
    environment = "longtable" if long else "tabular"
    lines = [
        *(f"% {one_line(line)}" for line in (table.title, *table.notes)),
        rf"\begin{{{environment}}}{{{_alignment(table)}}}",
        r"\toprule",
        *_group_lines(table),
        _row([_heading(column, table.turned) for column in columns]),
        r"\midrule" + r"\endhead" * long,
        *_body(table, long),
        r"\bottomrule",
        rf"\end{{{environment}}}%",
    ]
    return "\n".join(lines) + "\n"


def document(report: Report) -> str:
    """The long tables of pairs come last."""
    body = [rf"{{\LARGE {escape(report.name)}\par}}"]
    body += [_included("", table) for table in report.tables]
    appendix = []
    for section in (section for section in report.sections if section.tables):
        heading = rf"\clearpage\section*{{{escape(section.standing.board)}}}"
        body.append(heading)
        body += [_included(section.folder, t) for t in section.tables if t is not section.pairs]
        if section.pairs.rows:
            appendix += [heading, _included(section.folder, section.pairs)]
    text = "\n".join([*body, *appendix])
    cjk = "\\usepackage{CJKutf8}\n" * any(map(_cjk_font, _characters(report)))
    return f"{_PREAMBLE}{cjk}{_COMMANDS}\\begin{{document}}\n\\small\n{text}\n\\end{{document}}\n"


def _characters(report: Report) -> set[str]:
    words = {word for table in report.tables_by_stem().values() for word in table.words()}
    return set(one_line(" ".join([report.name, *words])))


def _included(folder: str, table: Table) -> str:
    included = rf"\input{{{folder}{table.name}.tex}}"
    lines = [
        rf"\subsection*{{{escape(table.title)}}}",
        included if _is_long(table) else rf"\fitted{{{included}}}",
        *(rf"{{\footnotesize {_breakable(note)}\par}}" for note in table.notes),
    ]
    return "\n".join(lines)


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


def _body(table: Table, long: bool) -> Iterator[str]:
    columns = table.shown
    for at, texts in enumerate(table.texts()):
        if at in table.rules:
            yield r"\midrule"
        yield _row(
            _cell(text, column, long, column.strong or (at, column.key) in table.best)
            for text, column in zip(texts, columns, strict=True)
        )


def _cell(text: str, column: Column, long: bool, bold: bool) -> str:
    if column.kind == "difference":
        return f"${text}$"
    if long and not column.numeric:
        return _breakable(text)
    return rf"\textbf{{{escape(text)}}}" if bold else escape(text)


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
