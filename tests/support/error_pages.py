"""Small CoNLL files, and the error pages made from them."""

import json
import re

from blindscore.problems import Reading
from blindscore.registry import get_task

REASON, CONTRAST = "Contingency.Cause.Reason", "Comparison.Contrast"


def relation(arg1, arg2, connective=(), sense=REASON, *, doc="d", words=None):
    """A line of output or, given the document's words, of gold."""

    def span(tokens):
        if words is None:
            return {"TokenList": list(tokens)}
        offsets = [(100 * token, 100 * token + len(words[token])) for token in tokens]
        return {
            "RawText": " ".join(words[token] for token in tokens),
            "CharacterSpanList": offsets,
            "TokenList": [
                [*at, token, 0, token] for at, token in zip(offsets, tokens, strict=True)
            ],
        }

    return {
        "DocID": doc,
        "Type": "Explicit" if connective else "Implicit",
        "Sense": [sense],
        "Arg1": span(arg1),
        "Arg2": span(arg2),
        "Connective": span(connective),
    }


def write_lines(path, records):
    lines = (json.dumps({"ID": number, **record}) + "\n" for number, record in enumerate(records))
    path.write_text("".join(lines))
    return path


def page_and_scores(gold_path, output, task_name="conll16"):
    task, reading = get_task(task_name), Reading(lenient=True)
    gold = task.load_gold(gold_path, None, reading)
    predictions = task.read_output(output, gold.language, task.outline(gold, {}), reading)
    return task.error_page(gold, predictions, gold_path), task.score(gold, predictions)


def report_in(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page, re.DOTALL)[1])
