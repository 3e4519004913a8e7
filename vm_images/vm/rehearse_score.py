"""The part of `blindrun-try` that needs the scorer. It reads an output as a dev run does."""

from pathlib import Path

import msgspec

# The server's own jobs/score_output.py, which lies beside this file in the VM.
from score_output import score_output

from blindscore.counts import rounded
from blindscore.declarations import LabelsDeclaration
from blindscore.limits import ReadLimits
from blindscore.problems import InputError, Reading
from blindscore.registry import get_task, labels_task


def report(plan, output):
    """The lines to print, and whether the output is valid."""
    task, limits = task_of(plan), ReadLimits(**plan["read_limits"])
    reading = Reading(lenient=plan["lenient"], limits=limits)
    if not plan["gold"]:
        try:
            task.read_output(output, plan["language"], None, reading)
        except InputError as error:
            return [str(error)], False
        verdict = f"Its form is valid. It is not scored here, because {plan['why_no_gold']}."
        return [*map(str, reading.problems), verdict], True
    gold_limits = ReadLimits(**plan["gold_limits"])
    gold = task.load_gold(Path(plan["gold"]), plan["language"], Reading(limits=gold_limits))
    scored = score_output(task, gold, plan["id_key"], output, output.name, reading)
    lines = [f"{problem.severity}: {problem}" for problem in scored.problems]
    if scores := scored.scores.get(plan["metric"]):
        lines.append(f"Score: {rounded(scores.value)} ({scores.signature})")
    return lines, bool(scores)


def task_of(plan):
    if not plan["declaration"]:
        return get_task(plan["task"])
    return labels_task(plan["task"], msgspec.convert(plan["declaration"], LabelsDeclaration))
