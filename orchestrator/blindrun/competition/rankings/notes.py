"""What a reader must know beside a score: marks on a row, and notes under a board."""

from collections.abc import Iterable

from blindrun.competition.access import Refused
from blindrun.competition.config.settings import Board
from blindrun.competition.data.datasets import describe_sets
from blindrun.competition.data.inputs import current_input
from blindrun.competition.data.programs import CHANGED, declared_program, has_changed
from blindrun.competition.data.resources import resources_for
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.results import UNSETTLED, Overall
from blindrun.competition.records.attempts import Attempt, attempts_by_id, find_attempts
from blindrun.competition.records.boards import closed_boards
from blindrun.competition.records.datasets import Dataset, latest_versions
from blindrun.competition.records.resources import find_resources
from blindrun.competition.records.runs import Run, find_runs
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


def why_unranked(result: Overall, datasets: list[Dataset]) -> str | None:
    """For a mean, with the datasets on which it has no score."""
    if len(datasets) == 1:
        return REASONS.get(result.status)
    by_status: dict[str, list[Dataset]] = {}
    for one in datasets:
        if one.name in result.lacking:
            by_status.setdefault(result.lacking[one.name], []).append(one)
    return "; ".join(
        f"on {_named(some, datasets)}: {REASONS.get(status, status)}"
        for status, some in by_status.items()
    )


def marks_on(
    comp: Competition, board: Board, entries: list[Entry], results: dict[int, Overall]
) -> dict[int, tuple[str, ...]]:
    """By entry, those of each of its runs.

    In a busy server each query waits its turn behind other threads, so none is made for each row.
    """
    runs = [(entry, *part) for entry in entries for part in results[entry.id].runs.items()]
    attempts = attempts_by_id(comp.db, [run.attempt_id for _, _, run in runs])
    afterwards = comp.config.rules.afterwards
    licensed = any(one.licence for one in find_resources(comp.db))
    resources: dict[tuple[int | None, str], str | None] = {}
    marks: dict[int, dict[str, None]] = {entry.id: {} for entry in entries}
    for entry, dataset, run in runs:
        attempt, given_to = (
            attempts[run.attempt_id],
            (run.team_id if licensed else None, run.language),
        )
        if given_to not in resources:
            resources[given_to] = resources_for(comp, run.team_id, run.language).digest
        # What the organizer changes for late entries says nothing about a released result.
        changes = run.changes_at_release if afterwards else None
        if changes is None:
            changes = _changes(comp, board, run, attempt.resources_digest == resources[given_to])
        marks[entry.id] |= dict.fromkeys([*changes, *_run_marks(dataset, entry, attempt, results)])
    return {entry_id: tuple(own) for entry_id, own in marks.items()}


def _run_marks(
    dataset: Dataset, entry: Entry, attempt: Attempt, results: dict[int, Overall]
) -> tuple[str, ...]:
    superseded = results[entry.id].parts[dataset].superseded
    marks = {
        "ran without isolation": not attempt.isolated,
        "not frozen: it ran from a host that its team could change": not entry.frozen,
        "replaces an earlier final that had run on this data": (
            dataset.hidden and not entry.baseline and _slot_ran_before(entry, results)
        ),
        **{f"replaces an earlier run: {reason}": True for reason in superseded},
    }
    return tuple(mark for mark, applies in marks.items() if applies)


def changes_since(comp: Competition, board: Board, run: Run) -> tuple[str, ...]:
    """The marks for what a run that started now would be given otherwise."""
    given = {one.resources_digest for one in find_attempts(comp.db, run_id=run.id)[-1:]}
    resources = resources_for(comp, run.team_id, run.language).digest
    return _changes(comp, board, run, given == {resources})


def _changes(comp: Competition, board: Board, run: Run, same_resources: bool) -> tuple[str, ...]:
    marks = {
        "ran with other limits than the board's": run.limits != board.limits,
        "ran before the resources last changed": not same_resources,
        "was trained before the training set or the resources last changed": has_stale_model(
            comp, run
        ),
    }
    return tuple(mark for mark, applies in marks.items() if applies)


def stray_label_marks(scores: Iterable[Scores]) -> tuple[str, ...]:
    """Not how many, nor where: a hidden run could choose that, to signal to its team."""
    stray = any(one.counts.facts.get("unknown_labels") for one in scores)
    return ("gave labels outside the inventory, which count as wrong",) if stray else ()


def dataset_notes(comp: Competition, board: Board, results: list[Overall]) -> list[str]:
    """On the datasets of complete results, whether they rank or stand beside the ranking."""
    datasets = list(results[0].parts)
    bases = {one: current_basis(comp, board, one) for one in datasets}
    behind = {one for own in results for one, run in own.runs.items() if run.basis != bases[one]}
    rerun = {one for one in behind if results[0].runs[one].input_digest != bases[one].input_digest}
    notes = {
        "The labels of {} are public, so a system may have been trained on them.": [
            one for one in datasets if one.public
        ],
        "The organizer prepared the input of {}; blindrun has not made it blind.": (
            datasets if declared_program(comp, board.task) else []
        ),
        "The scores on {} predate a change of the gold or the scoring; run `rescore`.": [
            one for one in datasets if one in behind - rerun
        ],
        "The scores on {} predate a change of the input; `run` runs its entries again.": [
            one for one in datasets if one in rerun
        ],
    }
    return [note.format(_named(some, datasets)) for note, some in notes.items() if some]


def left_out_notes(comp: Competition, board: Board, datasets: list[Dataset]) -> list[str]:
    """The sets that a reader could take to be in this mean, but are not."""
    role, names = datasets[0].role, {one.name for one in datasets}
    others = [one for one in latest_versions(comp.db, role=role) if one.is_meant_for(board)]
    left_out = [
        one.name + " (removed)" * bool(one.retired) for one in others if one.name not in names
    ]
    notes = [f"The mean over the {role} sets leaves out {', '.join(left_out)}."] if left_out else []
    closed = closed_boards(comp.db).get(board.name)
    if role == "blind" and closed and closed.mean_of:
        if closed.mean_of != {one.name: one.id for one in datasets}:
            notes.append(f"The mean that was released was over {', '.join(closed.mean_of)}.")
        elif left_out or (board.datasets and set(board.datasets) != names):
            notes.append("The release fixed the blind sets of this mean.")
    return notes


def hidden_notes(comp: Competition, board: Board, statuses: list[str]) -> list[str]:
    """On a hidden set's table. `statuses` are those of the entries with no rank."""
    waiting = sum(status in UNSETTLED for status in statuses)
    entries = "1 entry still lacks" if waiting == 1 else f"{waiting} entries still lack"
    notes = {
        f"This ranking is provisional: {entries} a result.": waiting,
        "Some runs in this competition were not isolated, and could have read the hidden data.": (
            _ran_unisolated(comp, board)
        ),
    }
    return [note for note, applies in notes.items() if applies]


def mishap_notes(comp: Competition, results: list[Overall]) -> list[str]:
    """For the organizer alone, since a system can also bring these failures about."""
    return [
        f"Run {run.id} failed in a way that the machine may have caused. If it did, run it again."
        for result in results
        for run in result.runs.values()
        if run.verdict != "ok" and run.attempt_id
        for attempt in find_attempts(comp.db, id=run.attempt_id)
        if attempt.outcome and attempt.outcome.alerts
    ]


def declaration_notes(comp: Competition, board: Board, datasets: list[Dataset]) -> list[str]:
    """For the organizer alone: edits to a task of their own that have not taken effect."""
    notes = [f"{CHANGED.capitalize()}."] if has_changed(comp, board.task) else []
    for dataset in datasets if board.task in comp.config.tasks else ():
        try:
            current_input(comp, dataset, board.task, board.name)
        except Refused as refusal:
            notes.append(f"No run can start: {refusal}.")
    return notes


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


def _ran_unisolated(comp: Competition, board: Board) -> bool:
    """A late entry that ran after this board's release cannot have touched its results."""
    closed = closed_boards(comp.db).get(board.name)
    released = closed.released_at if closed else None
    return any(
        not (released and one.started > released and find_runs(comp.db, id=one.run_id, late=True))
        for one in find_attempts(comp.db, isolated=False)
    )


def _slot_ran_before(entry: Entry, results: dict[int, Overall]) -> bool:
    slot = entry.slot
    others = (result for entry_id, result in results.items() if entry_id != entry.id)
    return any(part.slot == slot for result in others for part in result.parts.values())


def _named(some: list[Dataset], every: list[Dataset]) -> str:
    if len(some) == len(every) > 1:
        return f"all {describe_sets(every)}"
    return ", ".join(one.name for one in some)
