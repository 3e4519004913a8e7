"""What the author of a paper chooses: percentages, affiliations, columns and partial match."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from blindscore.problems import InputError, did_you_mean
from blindscore.table import Column, Notation, Table

AFFILIATION = Column("affiliation", "Affiliation")

# These keys are taken by the cells that programs read.
_NAMES = {"place": "rank", "entry": "system", "size": "parameters"}


class Layout(Struct, frozen=True, kw_only=True):
    """`columns` are the ranking's, by name. A `cutoff` asks for partial match."""

    notation: Notation = Notation()
    affiliations: bool = False
    columns: tuple[str, ...] = ()
    cutoff: float | None = None

    def __post_init__(self) -> None:
        if self.cutoff is not None and not 0 < self.cutoff <= 1:
            raise InputError(f"the cutoff must be above 0 and at most 1, not {self.cutoff}")

    def applied(self, table: Table) -> Table:
        """With the notation, and with affiliations if its rows are teams that have one."""
        columns, keys = list(table.columns), [column.key for column in table.shown]
        known = all("affiliation" in row for row in table.rows)
        teams = [at for at, column in enumerate(columns) if column.heading == "Team"]
        if self.affiliations and known and teams and "affiliation" not in keys:
            columns.insert(teams[0] + 1, AFFILIATION)
        return replace(table, columns=columns, notation=self.notation)


PLAIN = Layout()


class Ranking(Struct, frozen=True):
    """A ranking's table, whose rows also hold the cells of the columns that are only `offered`."""

    table: Table
    offered: list[Column]

    @property
    def choices(self) -> dict[str, Column]:
        """By name. That is the key, less a prefix such as "dataset:" unless it needs one."""
        columns = [one for one in (*self.table.shown, *self.offered) if one.key != "signs"]
        short = [_NAMES.get(one.key) or one.key.split(":", 1)[-1] for one in columns]
        uses = Counter(short)
        return {
            one.key if uses[name] > 1 and ":" in one.key else name: one
            for name, one in zip(short, columns, strict=True)
        }

    def chosen(self, names: Iterable[str]) -> list[Column]:
        """Those that this board has."""
        by_name = {one.key: one for one in self.choices.values()} | self.choices
        return list(dict.fromkeys(by_name[name] for name in names if name in by_name))

    def showing(self, names: tuple[str, ...]) -> Table:
        """Programs keep every column. Marks are caveats, so people keep those."""
        columns = self.chosen(names)
        if not columns:
            return self.table
        rest = [
            one if one.key == "signs" else replace(one, heading="")
            for one in self.table.columns
            if one not in columns
        ]
        return replace(self.table, columns=[*columns, *rest])


def check_columns(names: tuple[str, ...], rankings: list[Ranking], hint: str = "") -> None:
    """A name need only be a column of one of the boards."""
    known = list(dict.fromkeys(name for ranking in rankings for name in ranking.choices))
    for name in names:
        if not any(ranking.chosen([name]) for ranking in rankings):
            raise InputError(
                f"there is no column {name!r}{did_you_mean(name, known)}\n"
                f"the columns are {', '.join(known)}{hint}"
            )
