"""Results go to stdout; progress, warnings and errors to stderr. Cheap to import."""

import re
from collections.abc import Iterable, Sequence
from unicodedata import combining, east_asian_width

import click
import msgspec

from blindscore.problems import InputError, Problem

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot drive a terminal."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text.replace("\r\n", "\n"))


def show(text: str = "") -> None:
    click.echo(printable(text))


def tell(text: str) -> None:
    click.echo(printable(text), err=True)


def warn(text: str) -> None:
    click.echo(click.style("warning: ", fg="yellow") + printable(text), err=True)


def show_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        if problem.severity == "warning":
            warn(str(problem))
        else:
            _fail(str(problem))


def show_error(error: InputError) -> None:
    if error.problems:
        show_problems(error.problems)
    else:
        _fail(str(error))


def show_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value, enc_hook=str)))


def show_done(as_json: bool, result: object, sentence: str) -> None:
    if as_json:
        show_json(result)
    else:
        show(sentence)


def show_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        warn(warning)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns that are never cut or wrapped. A heading that starts with > aligns right."""
    body = [["" if cell is None else _one_line(str(cell)) for cell in row] for row in rows]
    lines = [[heading.lstrip(">") for heading in header], *body]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        cells = []
        for heading, cell, width in zip(header, line, widths, strict=True):
            padding = " " * (width - _width(cell))
            cells.append(padding + cell if heading.startswith(">") else cell + padding)
        click.secho("  ".join(cells).rstrip(), bold=number == 0 or None)


def _fail(text: str) -> None:
    click.echo(click.style("error: ", fg="red") + printable(text), err=True)


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ").replace("\t", " ")


def _width(text: str) -> int:
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)
