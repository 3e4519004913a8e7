"""What a reader must know beside a score: marks on a row, and notes under a board."""

from itertools import pairwise

from blindrun.competition.config.datetimes import utc
from blindrun.competition.config.settings import Board
from blindrun.competition.data.resources import resources_for
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.results import Result
from blindrun.competition.records.attempts import find_attempts
from blindrun.competition.records.boards import closed_boards
from blindrun.competition.records.datasets import Dataset, find_versions
from blindrun.competition.records.runs import Run
from blindrun.competition.records.scores import find_scores
from blindrun.competition.records.systems import Entry
from blindrun.competition.runs.basis import current_basis
from blindrun.competition.runs.training import has_stale_model
from blindscore.counts import Scores

REASONS = {
    "crashed": "it ended with an error",
    "time_limit": "it ran out of time",
    "memory_limit": "it ran out of memory",
    "output_limit": "it wrote more than the limit",
    "no_output": "it wrote no output file",
    "invalid_output": "its output could not be scored",
    "infrastructure_error": "the organizer's machine failed, not the system",
    "stale": "its output was made from an earlier input, so it must run again",
    "outdated": "it was scored on other gold or terms than this board; `rescore` mends that",
    "superseded": "the organizer set its run aside, so it must run again",
}
"""Why an entry has no rank, by its status. Never a run's own words, which could quote the data."""

_UNSETTLED = ("not run", "pending", "infrastructure_error", "stale", "outdated", "superseded")


def marks_on(
    comp: Competition,
    board: Board,
    dataset: Dataset,
    entry: Entry,
    run: Run,
    results: dict[int, Result],
) -> tuple[str, ...]:
    [attempt] = find_attempts(comp.db, id=run.attempt_id)
    resources = resources_for(comp, entry.team_id, dataset.language).digest
    marks = {
        "ran with other limits than the board's": run.limits != board.limits,
        "ran without isolation": not attempt.isolated,
        "ran before the resources last changed": attempt.resources_digest != resources,
        "was trained before the training set or the resources last changed": has_stale_model(
            comp, run
        ),
        "not frozen: it ran from a host that its team could change": not entry.frozen,
        "replaces an earlier final that had run on this data": (
            dataset.hidden and not entry.baseline and _slot_ran_before(entry, results)
        ),
        **{f"replaces an earlier run: {reason}": True for reason in results[entry.id].superseded},
    }
    return tuple(mark for mark, applies in marks.items() if applies)


def stray_label_marks(scores: Scores) -> tuple[str, ...]:
    """Not how many: a hidden run could choose that number, to signal to its team."""
    stray = scores.counts.facts.get("unknown_labels")
    return ("gave labels outside the inventory, which count as wrong",) if stray else ()


def dataset_notes(comp: Competition, board: Board, dataset: Dataset, runs: list[Run]) -> list[str]:
    """On a dataset whose scores are shown, whether it ranks or stands beside the ranking."""
    name, basis = dataset.name, current_basis(comp, board, dataset)
    notes = {
        f"The labels of {name} are public, so a system may have been trained on them.": (
            dataset.public
        ),
        f"The scores on {name} predate a change of the gold or the scoring; run `rescore`.": (
            any(run.basis != basis for run in runs)
        ),
    }
    return [note for note, applies in notes.items() if applies]


def gold_behind(comp: Competition, dataset: Dataset, runs: list[Run]) -> Dataset:
    """The version of the dataset that these runs were scored against."""
    digest = runs[0].gold_digest if runs else dataset.digest
    return find_versions(comp.db, id=dataset.id, digest=digest)[-1]


def correction_notes(comp: Competition, board: Board, gold: Dataset, runs: list[Run]) -> list[str]:
    """That the gold was corrected, and all that has changed the scores since their release."""
    closed = closed_boards(comp.db).get(board.name)
    released = closed.released_at if closed and gold.hidden else None
    notes = []
    if gold.version > 1:
        when = f"{utc(gold.created):%Y-%m-%d}" + ", after the release" * bool(
            released and gold.created > released
        )
        notes.append(
            f"The gold of {gold.name} was corrected on {when}: this is version {gold.version}."
        )
    if released and not (notes and gold.created > released):
        histories = [find_scores(comp.db, run_id=run.id) for run in runs]
        changed = [
            new.created
            for history in histories
            for old, new in pairwise(history)
            if new.value != old.value and new.created >= utc(released)
        ]
        if changed:
            notes.append(f"Scores were corrected on {max(changed):%Y-%m-%d}, after the release.")
    if closed and closed.dataset_id == gold.id and board.dataset not in (None, gold.name):
        notes.append(
            f"The release fixed {gold.name} as the blind set, so {board.dataset} does not rank."
        )
    return notes


def hidden_notes(comp: Competition, statuses: list[str]) -> list[str]:
    """On a hidden set's table. `statuses` are those of the entries with no rank."""
    waiting = sum(status in _UNSETTLED for status in statuses)
    entries = "1 entry still lacks" if waiting == 1 else f"{waiting} entries still lack"
    notes = {
        f"This ranking is provisional: {entries} a result.": waiting,
        "Some runs in this competition were not isolated, and could have read the hidden data.": (
            find_attempts(comp.db, isolated=False)
        ),
    }
    return [note for note, applies in notes.items() if applies]


def mixture_notes(scores: list[Scores]) -> list[str]:
    """A fact in words, such as a protocol, says how a result was obtained. Rows should agree."""
    wordings: dict[str, set[str]] = {}
    for one in scores:
        for name, fact in one.counts.facts.items():
            if isinstance(fact, str):
                wordings.setdefault(name, set()).add(fact)
    return [
        f"This board mixes {name}s ({', '.join(sorted(found))}), which are not strictly comparable."
        for name, found in wordings.items()
        if len(found) > 1
    ]


def _slot_ran_before(entry: Entry, results: dict[int, Result]) -> bool:
    return any(other != entry.id and result.slot == entry.slot for other, result in results.items())
