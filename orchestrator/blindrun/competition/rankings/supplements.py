"""A ranking's entries on the reference test sets, and by partial match. Neither ranks."""

from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from blindrun.competition.access import Actor, Refused
from blindrun.competition.data.datasets import all_datasets, describe_sets, sets_of
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.results import results_over
from blindrun.competition.rankings.standing import Detailed, RankingRow, Standing
from blindrun.competition.rankings.standings import contenders
from blindrun.competition.records.datasets import Dataset
from blindrun.competition.records.runs import Run
from blindrun.competition.records.scores import stored_scores
from blindrun.competition.runs.partial_match import partial_scores
from blindscore.counts import Scores


class Supplement(Struct, frozen=True, kw_only=True):
    """The rows of a ranking that have a score here, in its order and with its ranks.

    `test` is the test set's heading in the ranking, or None for the ranking's own data. A `cutoff`
    means partial match. With no rows, the standing's notes say why.
    """

    test: str | None
    cutoff: float | None
    board: Detailed


_Behind = list[tuple[RankingRow, dict[Dataset, Run]]]


def supplements(
    comp: Competition,
    actor: Actor,
    standing: Standing,
    cutoff: float | None = None,
    *,
    tests: bool = True,
) -> list[Supplement]:
    """For a standing that the actor was given. Its counts are no more for teams than Detailed's."""
    if not standing.rows:
        return []
    board, datasets = comp.config.board(standing.board), all_datasets(comp)
    names = [part.name for part in standing.datasets] or [str(standing.dataset)]
    beside = sets_of(board, "test", datasets) if tests else []
    scopes: dict[str | None, list[Dataset]] = {None: [one for one in datasets if one.name in names]}
    scopes |= {"test mean": beside} if standing.datasets else {one.name: [one] for one in beside}
    partial = (
        [cutoff] if cutoff is not None and comp.config.task(standing.task).has_partial_match else []
    )
    found = []
    for test, sets in scopes.items():
        cutoffs = [None, *partial] if test else partial
        if (
            sets
            and cutoffs
            and (behind := _runs_behind(comp, actor, standing, scopes[None], test, sets))
        ):
            found += [
                Supplement(test=test, cutoff=one, board=_scored(comp, standing, sets, behind, one))
                for one in cutoffs
            ]
    return found


def _runs_behind(
    comp: Competition,
    actor: Actor,
    standing: Standing,
    ranking: list[Dataset],
    test: str | None,
    sets: list[Dataset],
) -> _Behind:
    """The very runs whose scores the standing shows."""
    shown = [(row, row.other_datasets.get(test) if test else row.score) for row in standing.rows]
    if all(score is None for _, score in shown):
        return []
    board = comp.config.board(standing.board)
    results = results_over(comp, actor, board, sets)
    by_row = {
        (entry.team, entry.system, entry.version, entry.baseline): results.get(entry.id)
        for entry in contenders(comp, board, ranking[0].hidden, results)
    }
    behind = []
    for row, score in (one for one in shown if one[1] is not None):
        result = by_row.get((row.team, row.system, row.version, row.baseline))
        if result is None or result.score != score:
            raise Refused(f"the results of {board.name} changed while they were read; try again")
        behind.append((row, result.runs))
    return behind


def _scored(
    comp: Competition,
    standing: Standing,
    sets: list[Dataset],
    behind: _Behind,
    cutoff: float | None,
) -> Detailed:
    empty = replace(
        standing, dataset=describe_sets(sets), ranks=False, rows=[], notes=[], comparison=None
    )
    parts: list[dict[str, Scores]] = []
    for _, runs in behind:
        parts.append({})
        for dataset, run in runs.items():
            if cutoff is None:
                parts[-1][dataset.name] = stored_scores(comp.db, run.score_id)[str(run.metric)]
            elif scores := partial_scores(comp, run, cutoff):
                parts[-1][dataset.name] = scores
            else:
                note = f"Partial match on {empty.dataset} needs today's scorer; run `rescore`."
                return Detailed(replace(empty, notes=[note]))
    rows = [
        replace(row, score=fmean(one.value for one in own.values()), low=None, high=None)
        for (row, _), own in zip(behind, parts, strict=True)
    ]
    every = [one for own in parts for one in own.values()]
    if standing.datasets:
        return Detailed(replace(empty, rows=rows, signature=None), parts=parts)
    return Detailed(replace(empty, rows=rows, signature=every[0].signature), every)
