"""Reading a system's untrusted output and scoring it under every metric of its task."""

from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from blindscore.counts import Scores
from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Place, Problem, Reading
from blindscore.task import AnyTask, IdKey


class ScoredOutput(Struct, frozen=True):
    """`scores` goes by metric, and is empty if the output is invalid."""

    problems: list[Problem]
    scores: dict[str, Scores]


def output_limits(limits: ReadLimits, output_size: int) -> ReadLimits:
    """A compressed output may not unpack to more than a plain one may hold."""
    return replace(limits, file_size=min(limits.file_size, output_size))


def score_output(
    task: AnyTask,
    gold: Any,
    key: IdKey,
    output: Path,
    name: str,
    reading: Reading,
    answers: Path | None = None,
) -> ScoredOutput:
    """Messages call the file `name`. `answers` gets the predictions under the gold's own ids."""
    scores = {}
    try:
        outline = task.outline(gold, key)
        predictions = task.read_output(output, task.language_of(gold), outline, reading)
        scores = {
            metric: task.score(gold, predictions, metric, lenient=reading.lenient)
            for metric in task.metrics
        }
        if answers:
            task.write_answers(predictions, answers)
    except InputError as error:
        scores = {}
        if not error.problems:
            reading.error("unreadable", Place(str(error)))

    def renamed(text: str) -> str:
        # JSON can spell half a surrogate pair, which could be neither stored nor shown.
        return text.replace(str(output), name).encode(errors="backslashreplace").decode()

    problems = [
        replace(
            problem,
            remedy=renamed(problem.remedy),
            places=[
                Place(renamed(place.message), renamed(place.file), place.line, renamed(place.field))
                for place in problem.places
            ],
        )
        for problem in reading.problems
    ]
    return ScoredOutput(problems, scores)
