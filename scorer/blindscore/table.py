"""A table, before it is written in any format: for a terminal, a page or a report's files."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from blindscore.comparison import Pair
from blindscore.counts import rounded

Cell = str | int | float | bool | None
Kind = Literal["text", "prose", "verbatim", "number", "score", "difference", "p"]
"""Prose may wrap. Verbatim text, such as a command, keeps its spaces."""


class Column(Struct, frozen=True):
    """People read the columns that have a heading. JSON and CSV hold those that are `data`.

    Neighbours with one `group` get it as a second heading above them. Only a `fraction` is ever
    shown as a percentage. An interval has the keys of its two `ends`, and no cells of its own.
    """

    key: str
    heading: str = ""
    kind: Kind = "text"
    group: str = ""
    data: bool = True
    strong: bool = False
    fraction: bool = False
    ends: tuple[str, str] | None = None

    @property
    def numeric(self) -> bool:
        return self.kind not in ("text", "prose", "verbatim")


class Notation(Struct, frozen=True):
    """How people read scores: by default with four decimals, or two for a percentage."""

    percent: bool = False
    decimals: int | None = None

    def written(self, value: float, *, fraction: bool, sign: str = "") -> str:
        """Rounded once, from the exact value. Moving the point afterwards changes no digit."""
        shift = 2 if self.percent and fraction else 0
        number = rounded(value, 4 if self.decimals is None else self.decimals + shift)
        return f"{number.scaleb(shift) if shift else number:{sign}f}"


class Table(Struct, frozen=True, kw_only=True):
    """`name` is its files'. A `turned` table has too many long headings to set side by side.

    `best` are cells to set in bold, by row and key. A rule goes above each row in `rules`. A
    `compact` table is set for one column of a two-column paper.
    """

    name: str = ""
    title: str = ""
    columns: list[Column]
    rows: list[dict[str, Cell]]
    notes: list[str] = []
    turned: bool = False
    best: frozenset[tuple[int, str]] = frozenset()
    rules: frozenset[int] = frozenset()
    compact: bool = False
    notation: Notation = Notation()

    @property
    def shown(self) -> list[Column]:
        return [column for column in self.columns if column.heading]

    @property
    def shown_notes(self) -> list[str]:
        """For people. Programs get `notes`, and never percentages."""
        scores = [one for one in self.shown if one.fraction or one.kind in ("score", "difference")]
        others = [one.heading for one in scores if not one.fraction]
        if not (self.notation.percent and self.rows) or len(others) == len(scores):
            return self.notes
        but = f", except {', '.join(others)}" if others else ""
        return [f"Scores are percentages{but}.", *self.notes]

    def groups(self) -> list[tuple[str, int]]:
        """Each second heading with the columns that it spans, or nothing if there is none."""
        names = [column.group for column in self.shown]
        return [(name, len(list(run))) for name, run in groupby(names)] if any(names) else []

    def texts(self) -> Iterator[list[str]]:
        """The rows as people read them."""
        columns = self.shown
        for row in self.rows:
            yield [self.text(row, column) for column in columns]

    def text(self, row: dict[str, Cell], column: Column) -> str:
        if column.ends:
            low, high = (self._cell_text(row.get(key), column) for key in column.ends)
            # A dash is shorter, but must not meet a minus sign.
            between = "–" if self.compact and "-" not in low else " to "
            return low and f"{low}{between}{high}"
        return self._cell_text(row.get(column.key), column)

    def best_of(self, cells: Iterable[tuple[int, Column]], *, higher: bool) -> set[tuple[int, str]]:
        """For `best`: the highest or lowest of these cells, and any that read the same."""
        found = [
            (value, self.text(self.rows[at], column), (at, column.key))
            for at, column in cells
            if isinstance(value := self.rows[at].get(column.key), float)
        ]
        if len(found) < 2:
            return set()
        _, best, _ = max(found) if higher else min(found)
        return {cell for _, text, cell in found if text == best}

    def _cell_text(self, cell: Cell, column: Column) -> str:
        if isinstance(cell, float) and (column.fraction or column.kind in ("score", "difference")):
            sign = "+" * (column.kind == "difference")
            return self.notation.written(cell, fraction=column.fraction, sign=sign)
        return written(cell, column.kind)

    def words(self) -> set[str]:
        """All text that is shown, for finding the fonts that it needs."""
        cells = (row.get(column.key) for column in self.shown for row in self.rows)
        headings = (column.heading for column in self.columns)
        return {self.title, *self.notes, *headings, *(c for c in cells if isinstance(c, str))}

    def records(self) -> list[dict[str, Cell]]:
        """The rows as programs read them: unrounded."""
        keys = [column.key for column in self.columns if column.data]
        return [{key: row.get(key) for key in keys} for row in self.rows]


def pairs_table(pairs: Iterable[Pair], names: Kind = "prose", *, fraction: bool = False) -> Table:
    columns = [
        Column("a", "A", names),
        Column("b", "B", names),
        Column("difference", "A - B", "difference", fraction=fraction),
        Column("p", "p", "p"),
        Column("p_adjusted", "p (Holm)", "p"),
        Column("significant", "Significant"),
    ]
    rows = list(map(asdict, pairs))
    return Table(name="pairs", title="The tests of pairs", columns=columns, rows=rows)


def written(cell: Cell, kind: Kind = "text") -> str:
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, str):
        return cell if kind == "verbatim" else one_line(cell)
    if kind == "difference":
        return f"{rounded(cell):+}"
    if kind == "p" and cell < 0.0001:
        return f"{cell:.1e}"
    return str(rounded(cell)) if isinstance(cell, float) else str(cell)


def figure(value: float | None) -> str:
    return "" if value is None else str(rounded(value))


def interval(low: float | None, high: float | None) -> str:
    return "" if low is None else f"{figure(low)} to {figure(high)}"


def one_line(text: str) -> str:
    """A reason or a declaration can hold line breaks and control characters."""
    return " ".join("".join(c for c in text if c.isprintable() or c.isspace()).split())
