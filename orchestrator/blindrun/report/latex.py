"""Tables for pdflatex, with booktabs, and a small document that shows them all."""

import re
from collections.abc import Callable, Iterable, Iterator

from blindrun.report.contents import Report
from blindrun.report.latex_text import breakable, cjk_font, escape, western, width_of, wrapping
from blindscore.table import Column, Table, one_line

_MOST_SCALED = 100  # Rows. More could not be read once shrunk to one page.
_SHARES = {"prose": 8, "text": 5}
COLUMN_WIDTH = 219.0
"""In points: the 7.7 cm of a column in ACL's style."""
_GAP, _LEAST_ROOM = 6.0, 40.0
_MINUS = re.compile(r"(?<!\S)-(?=\d)")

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


def unset_characters(report: Report) -> set[str]:
    return {c for c in _characters(report) if not western(c) and not cjk_font(c)}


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
        *_body(table, breakable if long else escape),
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
    cjk = "\\usepackage{CJKutf8}\n" * any(map(cjk_font, _characters(report)))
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
        *(rf"{{\footnotesize {breakable(note)}\par}}" for note in table.shown_notes),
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
    notes = " ".join(wrapping(note, COLUMN_WIDTH) for note in table.shown_notes)
    lines = [
        f"% {one_line(table.title)}",
        r"% Needs \usepackage{booktabs,tabularx}"
        + r" and \usepackage{CJKutf8}" * any(map(cjk_font, "".join(table.words()))),
        r"\begin{minipage}{\linewidth}\small\setlength{\tabcolsep}{3pt}",
        rf"\begin{begin}{{@{{}}{''.join(kinds)}@{{}}}}",
        r"\toprule",
        _row(escape(column.heading) for column in table.shown),
        r"\midrule",
        *_body(table, lambda text: wrapping(text, room)),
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
        max(map(width_of, (column.heading, *(table.text(row, column) for row in table.rows))))
        for column in table.shown
        if column not in prose
    )
    left = COLUMN_WIDTH - fixed - _GAP * (len(table.shown) - 1)
    return left / len(prose) if prose else left + _LEAST_ROOM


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


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
