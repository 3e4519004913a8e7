"""Small DISRPT files, and the path from a release through an input to a score."""

import json

from blindscore import Blinding, Reading
from blindscore.registry import get_task

SEG, CONN, REL = TASKS = ("disrpt-seg", "disrpt-conn", "disrpt-rel")
HEADER = (
    "doc unit1_toks unit2_toks unit1_txt unit2_txt u1_raw u2_raw s1_toks s2_toks "
    "unit1_sent unit2_sent dir rel_type orig_label label"
).replace(" ", "\t")
CONN_TAGS = {"B": "Conn=B-conn", "I": "Conn=I-conn", "O": "Conn=O"}
SEG_TAGS = {"B": "Seg=B-seg", "O": "Seg=O"}


def word(number, form, misc):
    return "\t".join((str(number), form, *"_" * 7, misc))


def tok(tags, **documents):
    """Each document is a letter of `tags` for each word. Its words are named after it."""
    lines = []
    for name, letters in documents.items():
        lines.append(f"# newdoc id = {name}")
        lines += [word(n, f"{name}{n}", tags.get(tag, tag)) for n, tag in enumerate(letters, 1)]
        lines.append("")
    return "\n".join(lines)


def row(doc, first, second, label, direction="1>2", rel_type="implicit"):
    texts = (f'"unit {first}', f"unit {second}") * 2
    sentences = ("1-9", "1-9", "a sentence", "a sentence")
    return "\t".join((doc, first, second, *texts, *sentences, direction, rel_type, label, label))


def rels(*rows):
    return "\n".join((HEADER, *(row(*one) for one in rows), ""))


def written(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def imported(task, source, target):
    """The summary, and the kinds of warning."""
    target.mkdir(parents=True, exist_ok=True)
    reading = Reading()
    summary = get_task(task).import_dataset(source, target, None, reading)
    return summary, {problem.kind for problem in reading.problems}


def given(task, dataset, target, hidden=True, secret=b"secret", **options):
    """The input's files by their paths in it, and its key as a store would give it back."""
    target.mkdir(parents=True)
    blinding = Blinding(hidden=hidden, secret=secret, options=options)
    key = get_task(task).write_input(dataset, target, blinding)
    files = {str(f.relative_to(target)): f.read_bytes().decode() for f in target.glob("*/*")}
    return files, json.loads(json.dumps(key, sort_keys=True))


def scored(task, dataset, key, output):
    """The scores of an output to an input. Its stored answers must score the same."""
    scorer = get_task(task)
    gold = scorer.load_gold(dataset, None, Reading())
    answers = scorer.read_output(output, None, scorer.outline(gold, key), Reading())
    scorer.write_answers(answers, stored := output.with_name("stored"))
    again = scorer.read_output(stored, None, scorer.outline(gold, {}), Reading())
    assert scorer.score(gold, again) == scorer.score(gold, answers)
    return scorer.score(gold, answers)


def tally(scores):
    return list(scores.counts.totals["all"][scores.counts.main])
