import json
import random
from itertools import count

import pytest

from blindscore import Blinding, InputError, Reading
from blindscore.registry import get_task
from support.two_choice import items, scored, written

TASK = get_task("copal-id")
HIDDEN = Blinding(hidden=True, secret=b"one secret")


def flagged(seed, size=40, first_id=500):
    rng = random.Random(seed)
    return [
        {**item, "Terminology": rng.randrange(2), "Culture": rng.randrange(2), "note": seed}
        for item in items([rng.randrange(2) for _ in range(size)], first_id)
    ]


@pytest.fixture
def build(tmp_path):
    """Import gold, and give its folder, the input's bytes and the key."""
    numbers = count()

    def build(gold, blinding):
        folder = tmp_path / str(next(numbers))
        for name in ("gold", "input"):
            (folder / name).mkdir(parents=True)
        TASK.import_dataset(written(folder / "source", gold), folder / "gold", None, Reading())
        key = TASK.write_input(folder / "gold", folder / "input", blinding)
        (file,) = (folder / "input").iterdir()
        assert file.name == "questions.jsonl"
        return folder / "gold", file.read_bytes(), key

    return build


def parsed(questions):
    return [json.loads(line) for line in questions.splitlines()]


@pytest.mark.parametrize("blinding", [Blinding(), HIDDEN])
def test_labels_flags_and_other_keys_leave_no_trace(build, blinding):
    questions = build(flagged(1), blinding)[1]
    assert questions == build(flagged(2), blinding)[1]
    assert {tuple(item) for item in parsed(questions)} == {
        ("idx", "premise", "question", "choice1", "choice2")
    }


def test_a_hidden_input_does_not_depend_on_the_gold_s_ids_or_order(build):
    gold = flagged(1)
    renumbered = [{**item, "idx": 9000 - 3 * item["idx"]} for item in reversed(gold)]
    questions = build(gold, HIDDEN)[1]
    assert questions == build(renumbered, HIDDEN)[1]
    assert [item["idx"] for item in parsed(questions)] == list(range(40))
    assert questions != build(gold, Blinding(hidden=True, secret=b"another"))[1]


def test_a_dev_input_keeps_its_ids(build):
    _, questions, key = build(flagged(1), Blinding())
    assert ([item["idx"] for item in parsed(questions)], key) == (list(range(500, 540)), {})


def test_hidden_answers_are_stored_under_the_gold_s_ids(build, tmp_path):
    gold = flagged(1)
    folder, questions, key = build(gold, HIDDEN)
    truth = {item["premise"]: item["label"] for item in gold}
    output = [{**item, "label": truth[item["premise"]]} for item in parsed(questions)]
    outline = TASK.outline(TASK.load_gold(folder, None, Reading()), key)
    answers = TASK.read_output(output, None, outline, Reading(strict=True))
    TASK.write_answers(answers, tmp_path / "stored")
    assert scored(folder, tmp_path / "stored", "copal-id") == scored(gold, gold, "copal-id")


def test_an_outline_knows_no_label_or_flag():
    first, second = (TASK.load_gold(flagged(seed), None, Reading()) for seed in (1, 2))
    assert first != second
    assert TASK.outline(first, {}) == TASK.outline(second, {})


@pytest.mark.parametrize(
    ("gold", "message"),
    [("1 1 0\n2 0 1\n", "a choice file has no text"), ([{"idx": 1, "label": 0}], "premise")],
)
def test_gold_with_no_text_cannot_be_imported(build, gold, message):
    with pytest.raises(InputError, match=message):
        build(gold, HIDDEN)


def test_copal_id_is_only_indonesian():
    with pytest.raises(InputError, match="language id, not 'en'"):
        TASK.load_gold(flagged(1), "en", Reading())
