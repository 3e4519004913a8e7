"""What a team that may not have the labels is kept from: a program's words can quote them."""

from msgspec.structs import replace

from blindscore.counts import Scores
from blindscore.problems import Place, Problem

PROGRAM_MESSAGE = "scoring program"
"""The kind of a problem that is in the program's own words."""


def withheld_failure(reason: str) -> str:
    return f"its messages are not shown, as they could quote the labels, and {reason}"


def without_programs_words(problem: Problem, reason: str) -> Problem:
    if problem.kind != PROGRAM_MESSAGE:
        return problem
    place = Place(f"the scoring program failed: {withheld_failure(reason)}")
    return Problem(problem.severity, problem.kind, 1, [place])


def without_units(scores: Scores) -> Scores:
    """What is kept for an item is its label, or says whether a guess at that label was right."""
    measurement = scores.counts.measurement
    bare = measurement and replace(measurement, units={}, classes=())
    return replace(scores, counts=replace(scores.counts, units={}, measurement=bare))
