"""Results go to stdout; progress, warnings and errors to stderr. Cheap to import."""

import re
from collections.abc import Container, Iterable, Sequence

import click
import msgspec
from msgspec.structs import replace

from blindscore.problems import InputError, Place, Problem
from blindscore.table import Cell, Column, Table

# Besides the control characters, those that end a line or turn the direction of what follows.
_BEYOND_C0 = r"\x7f-\x9f\u2028-\u202e\u2066-\u2069"
_UNSAFE = re.compile(rf"[\x00-\x08\x0a-\x1f{_BEYOND_C0}]")
_UNSAFE_IN_JSON = re.compile(f"[{_BEYOND_C0}]")


def printable(text: str) -> str:
    """Users' text on one line, with whatever could drive a terminal spelled out."""
    return _UNSAFE.sub(lambda match: "\\n" if match[0] == "\n" else _spelled(match[0]), text)


def show(text: str = "") -> None:
    click.echo(_hanging(text))


def tell(text: str) -> None:
    click.echo(_hanging(text), err=True)


def warn(text: str) -> None:
    click.echo(click.style("warning: ", fg="yellow") + _hanging(text), err=True)


def show_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        places = [Place(printable(str(place))) for place in problem.places]
        (warn if problem.severity == "warning" else _fail)(str(replace(problem, places=places)))


def show_error(error: InputError) -> None:
    if error.problems:
        show_problems(error.problems)
    else:
        _fail(re.sub(r"\r?\n(?:  )?", "\n  ", str(error)))


def show_json(value: object) -> None:
    text = msgspec.json.format(msgspec.json.encode(value, enc_hook=str)).decode()
    click.echo(_UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode())


def show_done(as_json: bool, result: object, sentence: str) -> None:
    if as_json:
        show_json(result)
    else:
        show(sentence)


def show_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        warn(warning)


def show_table(table: Table) -> None:
    """Aligned columns, never cut or wrapped. A turned table's headings go in a numbered key."""
    headings: list[str] = []
    key: list[str] = []
    for column in table.shown:
        if numbered := table.turned and column.kind == "score":
            key.append(f"({len(key) + 1}) {column.heading}")
        headings.append(f"({len(key)})" if numbered else column.heading)
    lines = [list(map(_one_line, line)) for line in (headings, *table.texts())]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        cells = []
        for column, cell, width in zip(table.shown, line, widths, strict=True):
            padding = " " * (width - _width(cell))
            cells.append(padding + cell if column.numeric else cell + padding)
        click.secho("  ".join(cells).rstrip(), bold=number == 0 or None)
    for start in range(0, len(key), 3):
        show("  ".join(f"{name:<44}" for name in key[start : start + 3]).rstrip())


def show_rows(
    headings: Sequence[str], rows: Iterable[Sequence[Cell]], numeric: Container[str] = ()
) -> None:
    """Show a listing as a Table. A column is shown even if its heading is empty."""
    columns = [
        Column(str(number), heading or " ", "number" if heading in numeric else "verbatim")
        for number, heading in enumerate(headings)
    ]
    cells = [{str(number): cell for number, cell in enumerate(row)} for row in rows]
    show_table(Table(columns=columns, rows=cells))


def show_list(
    as_json: bool,
    result: object,
    headings: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    numeric: Container[str] = (),
) -> None:
    if as_json:
        show_json(result)
    else:
        show_rows(headings, rows, numeric)


def _fail(text: str) -> None:
    click.echo(click.style("error: ", fg="red") + _hanging(text), err=True)


def _hanging(text: str) -> str:
    """Only an indented line may follow the first, so that users' text cannot start one of ours."""
    return "\n  ".join(map(printable, text.split("\n  ")))


def _spelled(character: str) -> str:
    code = ord(character)
    return f"\\x{code:02x}" if code < 256 else f"\\u{code:04x}"


def _one_line(text: str) -> str:
    return printable(re.sub(r"\r?\n|\t", " ", text))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
