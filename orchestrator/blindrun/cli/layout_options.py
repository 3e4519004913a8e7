"""The options that say how tables are written."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from blindrun.report.layout import Layout
from blindscore.api import cutoff_for
from blindscore.table import Notation

_Command = Callable[..., None]


def notation_options(handler: _Command) -> _Command:
    """The handler gets them as `notation`."""

    @click.option("--percent", is_flag=True, help="Show scores that are fractions as percentages.")
    @click.option(
        "--decimals",
        type=click.IntRange(0, 10),
        metavar="N",
        help="Decimal places of each score.  [default: 4, or 2 for a percentage]",
    )
    @wraps(handler)
    def gathered(*, percent: bool, decimals: int | None, **options: Any) -> None:
        handler(notation=Notation(percent, decimals), **options)

    return gathered


def layout_options(handler: _Command) -> _Command:
    """The handler gets them as `layout`."""

    @notation_options
    @click.option("--affiliations", is_flag=True, help="Show each team's affiliation.")
    @click.option(
        "--columns",
        multiple=True,
        metavar="NAMES",
        help="The ranking's columns, such as rank,team,precision,recall,score.",
    )
    @click.option("--partial", is_flag=True, help="Add the scores by partial match.")
    @click.option(
        "--cutoff",
        type=float,
        help="The cutoff of partial match; implies --partial.  [default: 0.7]",
    )
    @wraps(handler)
    def gathered(
        *,
        notation: Notation,
        affiliations: bool,
        columns: tuple[str, ...],
        partial: bool,
        cutoff: float | None,
        **options: Any,
    ) -> None:
        names = (name.strip() for given in columns for name in given.split(","))
        layout = Layout(
            notation=notation,
            affiliations=affiliations,
            columns=tuple(filter(None, names)),
            cutoff=cutoff_for(partial, cutoff),
        )
        handler(layout=layout, **options)

    return gathered
