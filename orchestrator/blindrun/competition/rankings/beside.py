"""The dev and test scores that stand beside a ranking."""

from msgspec.structs import replace

from blindrun.competition.config.settings import Board
from blindrun.competition.data.datasets import all_datasets, sets_of
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.results import Overall
from blindrun.competition.rankings.standing import Detailed
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.systems import Entry

_OTHER_MODEL = "its score on {} is from another trained model"


def sets_beside(board: Board, datasets: list[Dataset], *, mean: bool) -> dict[str, list[Dataset]]:
    """What stands beside a ranking, by its heading."""
    others = [one for one in datasets if one.role in ("dev", "test") and one.fits(board)]
    if mean:
        return {f"{one.role} mean": sets_of(board, one.role, others) for one in others}
    return {one.name: [one] for one in others}


def scoring_terms(results: dict[int, Overall]) -> set[tuple[str | None, str | None]]:
    runs = (run for result in results.values() for run in result.runs.values())
    return {(run.metric, run.scorer_version) for run in runs}


def model_marks(entry: Entry, result: Overall, beside: dict[str, dict[int, Overall]]) -> list[str]:
    return [
        _OTHER_MODEL.format(name)
        for name, own in beside.items()
        if entry.id in own and _models(own[entry.id]) != _models(result)
    ]


def _models(result: Overall) -> set[int | None]:
    return {run.training_id for run in result.runs.values()}


def without_dev(comp: Competition, board: Detailed) -> Detailed:
    dev = {"dev mean", *(one.name for one in all_datasets(comp) if not one.hidden)}
    on_dev = set(map(_OTHER_MODEL.format, dev))
    rows = [
        replace(
            row,
            other_datasets={n: s for n, s in row.other_datasets.items() if n not in dev},
            marks=tuple(mark for mark in row.marks if mark not in on_dev),
        )
        for row in board.standing.rows
    ]
    return replace(board, standing=replace(board.standing, rows=rows))
