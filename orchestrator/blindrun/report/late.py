"""A standing's late entries as a table."""

from msgspec.structs import asdict

from blindrun.competition.rankings.notes import REASONS
from blindrun.competition.rankings.standing import Standing
from blindrun.report.rankings import SYSTEM_COLUMNS
from blindscore.table import Cell, Column, Table

LATE_MEANS = (
    "These were entered after the release, when the results were known, and a team may have "
    "several. They have no rank, and are not tested against the ranked systems."
)


def late_table(standing: Standing) -> Table:
    rows: list[dict[str, Cell]] = [
        asdict(row)
        | {
            "entry": f"{row.system}@{row.version}" + " (baseline)" * row.baseline,
            "submitted": f"{row.submitted:%Y-%m-%d}",
            "training": "here" if row.trained else "declared",
            "marks": "; ".join(filter(None, (REASONS.get(row.status), *row.marks))),
        }
        for row in standing.late
    ]
    return Table(
        name="late",
        title="Late entries",
        columns=[
            Column("submitted", "Entered"),
            *SYSTEM_COLUMNS,
            Column("baseline"),
            Column(
                "score",
                "Mean" if standing.datasets else "Score",
                "score",
                fraction=standing.is_fraction,
            ),
            Column("training", "Training", data=False),
            Column("trained"),
            Column("marks", "Notes" if any(row["marks"] for row in rows) else "", "prose"),
        ],
        rows=rows,
        notes=[LATE_MEANS],
    )
