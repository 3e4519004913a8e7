"""Small COPA data, and scoring it, for tests."""

import json

from blindscore import Reading
from blindscore.registry import get_task


def items(labels, first_id=0):
    return [
        {
            "idx": first_id + number,
            "premise": f"Premise {number}.",
            "question": ("cause", "effect")[number % 2],
            "choice1": f"First {number}.",
            "choice2": f"Second {number}.",
            "label": label,
        }
        for number, label in enumerate(labels)
    ]


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def written(path, content):
    """Write text, bytes or records, and give the path."""
    text = content if isinstance(content, str | bytes) else json_lines(content)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def scored(gold, output, task="copa", reading=None):
    task, reading = get_task(task), reading or Reading()
    gold = task.load_gold(gold, None, reading)
    return task.score(gold, task.read_output(output, None, task.outline(gold, {}), reading))


def tallies(scores):
    """(correct, gold) by scope."""
    return {
        scope: (row["accuracy"].correct, row["accuracy"].gold)
        for scope, row in scores.counts.totals.items()
    }
