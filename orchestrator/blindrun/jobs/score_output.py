"""Reading a system's untrusted output and scoring it under every metric of its task."""

import errno
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from blindscore.checked_counts import TaskError
from blindscore.counts import Scores
from blindscore.limits import ReadLimits
from blindscore.problems import CopiedLabels, InputError, Place, Problem, Reading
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
    """Messages call the file `name`. `answers` gets the predictions under the gold's own ids.

    Only what the file holds can make it invalid. Any other failure is ours, and is raised.
    """
    outline, language = task.outline(gold, key), task.language_of(gold)
    if not output.is_dir():  # A reader would report a missing file as a fault of the output.
        output.open("rb").close()
    scores = {}
    try:
        predictions = task.read_output(output, language, outline, reading)
    except TaskError:
        raise
    except InputError as error:
        if failure := _our_failure(error):
            raise failure from None
        if not error.problems:
            reading.error("unreadable", Place(str(error)))
    else:
        try:
            scores = {
                metric: task.score(gold, predictions, metric, lenient=reading.lenient)
                for metric in task.metrics
            }
        except CopiedLabels as error:
            reading.error("copied labels", Place(str(error), name))
        if answers and scores:
            task.write_answers(predictions, answers)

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


def _our_failure(error: BaseException | None) -> OSError | None:
    """The system call's failure that a reader turned into `error`, if there is one."""
    # Bad gzip data is an OSError with no number, and a bad zip can ask for an invalid seek.
    while error and not (isinstance(error, OSError) and error.errno not in (None, errno.EINVAL)):
        error = error.__context__
    return error if isinstance(error, OSError) else None
