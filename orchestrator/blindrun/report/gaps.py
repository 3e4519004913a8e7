"""How much a system loses between two boards that differ only in their variant."""

from itertools import combinations

from msgspec import Struct
from msgspec.structs import asdict

from blindrun.competition.folder import Competition
from blindrun.competition.rankings.standing import Detailed, Standing
from blindrun.competition.records.systems import system_label
from blindrun.report.rankings import SYSTEM_COLUMNS
from blindscore.api import measure_gap
from blindscore.comparison import Gap
from blindscore.counts import Scores
from blindscore.problems import InputError
from blindscore.table import Column, Table
from blindscore.task import AnyTask


class SystemGap(Struct, frozen=True, kw_only=True):
    team: str
    system: str
    version: int
    gap: Gap


class BoardGaps(Struct, frozen=True, kw_only=True):
    """Each difference is the score on the first board less that on the second."""

    boards: tuple[str, str]
    variants: tuple[str, str]
    systems: list[SystemGap]
    notes: list[str]
    fraction: bool = True


def measure_gaps(comp: Competition, boards: list[Detailed]) -> list[BoardGaps]:
    return [
        _between(comp.config.task(a.standing.task), a, b)
        for a, b in combinations((board for board in boards if board.standing.variant), 2)
        if _kind(a.standing) == _kind(b.standing) and a.standing.variant != b.standing.variant
    ]


def gap_table(gaps: BoardGaps, number: int = 1) -> Table:
    a, b = gaps.variants
    return Table(
        name=f"gap-{number}",
        title=f"Gap between {gaps.boards[0]} and {gaps.boards[1]}",
        columns=[
            *SYSTEM_COLUMNS,
            Column(f"variant:{a}", a, "score", fraction=gaps.fraction),
            Column(f"variant:{b}", b, "score", fraction=gaps.fraction),
            Column("difference", "Gap", "difference", strong=True, fraction=gaps.fraction),
            Column("p", "p", "p"),
            Column("significant", "Significant"),
        ],
        rows=[
            asdict(one)
            | asdict(one.gap)
            | {"entry": f"{one.system}@{one.version}"}
            | {f"variant:{a}": one.gap.a.score, f"variant:{b}": one.gap.b.score}
            for one in gaps.systems
        ],
        notes=[
            *(
                f"The gap is {a} less {b}. Each row is its own paired test over {one.gap.units:,} "
                f"{one.gap.unit}s ({one.gap.shuffles:,} shuffles, seed {one.gap.seed}), with no "
                "correction for the number of rows."
                + " Lower scores are better."
                * (not one.gap.higher_is_better)
                for one in gaps.systems[:1]
            ),
            *gaps.notes,
        ],
    )


def _kind(standing: Standing) -> tuple[str | None, ...]:
    return standing.task, standing.language, standing.track, standing.metric


def _between(task: AnyTask, a: Detailed, b: Detailed) -> BoardGaps:
    boards = (a.standing.board, b.standing.board)
    variants = (a.standing.variant or "", b.standing.variant or "")
    if a.standing.datasets or b.standing.datasets:
        note = "No gap: it is tested on one pair of datasets, and here a mean ranks."
        return BoardGaps(boards=boards, variants=variants, systems=[], notes=[note])
    on_a, on_b = _by_system(a), _by_system(b)
    systems, notes = [], []
    for team, system, version in (key for key in on_a if key in on_b):
        key = (team, system, version)
        if _revision(on_a[key]) != _revision(on_b[key]):
            notes.append("No gap: the boards were scored before and after a change; run `rescore`.")
            continue
        try:
            gap = measure_gap(
                on_a[key],
                on_b[key],
                unit=task.unit,
                metric=task.open_metrics.get(a.standing.metric),
            )
        except InputError as error:
            notes.append(f"No gap: {error}.")
            continue
        systems.append(SystemGap(team=team, system=system, version=version, gap=gap))
        # The table shows no intervals.
        caveats = [one for one in (gap.note or "").split("; ") if not one.startswith("intervals")]
        notes += [f"{system_label(*key)}: {caveat}." for caveat in caveats if caveat]
    if alone := len(on_a.keys() ^ on_b.keys()):
        notes.append(f"Systems with a score on only one of the boards, and so no gap: {alone}.")
    elif not on_a:
        notes.append("No system has a score on these boards yet.")
    return BoardGaps(
        boards=boards,
        variants=variants,
        systems=systems,
        notes=list(dict.fromkeys(notes)),
        fraction=a.standing.is_fraction and b.standing.is_fraction,
    )


def _revision(scores: Scores) -> list[str]:
    return [part for part in scores.signature.split("|") if part.startswith("revision:")]


def _by_system(board: Detailed) -> dict[tuple[str, str, int], Scores]:
    return {
        (row.team, row.system, row.version): scores
        for row, scores in zip(board.standing.rows, board.scores, strict=True)
    }
