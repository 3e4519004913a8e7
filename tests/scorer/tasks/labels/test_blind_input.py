import json
import random
from itertools import count

import pytest

from blindscore import Blinding, InputError, Reading
from support.labels import STANCES, answers_of, rows_of, stance_task, write_rows

TASK = stance_task()
HIDDEN = Blinding(hidden=True, secret=b"secret")
SORTED = ["favor"] * 20 + ["against"] * 20


@pytest.fixture
def folder(tmp_path):
    numbers = count()

    def new():
        (made := tmp_path / str(next(numbers))).mkdir()
        return made

    return new


@pytest.fixture
def imported(folder):
    def dataset(rows, task=TASK, reading=None):
        source, target = write_rows(folder() / "gold.csv", rows), folder()
        task.import_dataset(source, target, None, reading or Reading())
        return target

    return dataset


@pytest.fixture
def given(folder):
    def written(dataset, blinding=HIDDEN, task=TASK):
        key = task.write_input(dataset, target := folder(), blinding)
        (file,) = target.iterdir()
        assert file.name == "input.jsonl"
        return file.read_bytes(), key

    return written


def test_only_what_is_declared_is_stored_and_shown(imported, given):
    dataset = imported([row | {"annotator": "private"} for row in rows_of(STANCES)])
    assert not any(b"private" in file.read_bytes() for file in dataset.iterdir())
    lines = given(dataset, Blinding())[0].splitlines()
    assert json.loads(lines[0]) == {"id": "t0", "text": "made-up text 0"}


@pytest.mark.parametrize("blinding", [Blinding(), HIDDEN])
def test_the_input_stays_the_same_when_the_labels_change(blinding, imported, given):
    first, second = (given(imported(rows_of(one)), blinding) for one in (SORTED, "xyzw" * 10))
    assert first == second


def test_hidden_ids_and_order_carry_nothing_of_the_golds(imported, given):
    rows = [row | {"id": f"{row['stance']}-{row['id']}"} for row in rows_of(SORTED)]
    text, key = given(imported(rows))
    assert list(key) == [str(n) for n in range(1, 41)]
    assert b"favor" not in text
    assert 5 <= sum(one.startswith("favor") for one in list(key.values())[:20]) <= 15
    renamed = [row | {"id": n} for n, row in enumerate(reversed(rows))]
    assert given(imported(renamed))[0] == text
    assert given(imported(rows), Blinding(hidden=True, secret=b"other"))[0] != text


def test_items_that_look_the_same_are_not_left_in_the_golds_order(imported, given):
    _, key = given(imported([row | {"text": "same"} for row in rows_of(SORTED)]))
    assert 5 <= sum(int(one[1:]) < 20 for one in list(key.values())[:20]) <= 15


def test_a_hidden_runs_answers_go_back_to_the_golds_ids(imported, given, tmp_path):
    dataset = imported(rows_of(SORTED))
    text, key = given(dataset)
    said = [
        {"id": int(line["id"]), "label": SORTED[int(line["text"].split()[-1])]}
        for line in map(json.loads, text.splitlines())
    ]
    gold = TASK.load_gold(dataset, None, Reading())
    answers = TASK.read_output(said, None, TASK.outline(gold, key), Reading())
    TASK.write_answers(answers, tmp_path / "answers")
    again = TASK.read_output(tmp_path / "answers", None, TASK.outline(gold, {}), Reading())
    assert TASK.score(gold, again).value == 1


def test_messages_about_a_hidden_run_know_no_label_and_no_id_of_the_gold(imported, given):
    messages = []
    for labels in (SORTED, "xyzw" * 10):
        dataset = imported(rows_of(labels))
        outline = TASK.outline(TASK.load_gold(dataset, None, Reading()), given(dataset)[1])
        with pytest.raises(InputError) as raised:
            TASK.read_output([{"id": 1, "label": "favour"}], None, outline, Reading())
        messages.append(str(raised.value))
    assert messages[0] == messages[1]
    assert "lacks the item '2'" in messages[0]


@pytest.mark.parametrize("show", [("text", "stance"), (" Stance",), ("id",), ("text", "text")])
def test_a_declaration_cannot_show_the_label_or_the_id(show):
    with pytest.raises(ValueError, match="`show`"):
        stance_task(show=show)


@pytest.mark.parametrize(
    ("column", "kinds"),
    [
        (lambda n, label: STANCES.index(label), ["gives the label away"]),
        (lambda n, label: f"{STANCES.index(label)}{n % 3}x", ["gives the label away"]),
        (lambda n, label: f"data/{label}/{n}.txt", ["gives the label away"]),
        (lambda n, label: STANCES.index(label) + n / 100, ["gives the label away"]),
        (lambda n, label: f"topic {n % 4}", []),
        (lambda n, label: n, []),
        (lambda n, label: f"{n}: favor, against or none?", []),
    ],
)
def test_a_shown_column_that_determines_the_label_is_a_warning(column, kinds, imported):
    labels, reading = random.Random(1).choices(STANCES, k=60), Reading()
    rows = [row | {"extra": column(n, row["stance"])} for n, row in enumerate(rows_of(labels))]
    imported(rows, stance_task(show=("text", "extra")), reading)
    assert [problem.kind for problem in reading.problems] == kinds


def test_a_shown_copy_of_the_label_is_refused(imported):
    rows = [row | {"copy": row["stance"].upper()} for row in rows_of(STANCES)]
    with pytest.raises(InputError, match="copy: is the label on every item"):
        imported(rows, stance_task(show=("text", "copy")))


def test_text_that_an_open_set_shares_with_a_hidden_one_is_found():
    hidden = TASK.load_gold(rows_of(SORTED), None, Reading())

    def overlap(*texts):
        rows = [{"id": n, "text": text, "stance": "favor"} for n, text in enumerate(texts)]
        return TASK.overlap(hidden, TASK.load_gold(rows, None, Reading()))

    assert overlap("Made - up  text 3", "made-up text 4", "new") == "share the text of 2 items"
    assert overlap("new") is None


def test_an_edited_declaration_finds_its_own_columns_or_fails(imported, given):
    rows = [row | {"topic": "t", "tone": "calm"} for row in rows_of(STANCES)]
    dataset = imported(rows, both := stance_task(show=("text", "topic")))
    assert given(dataset)[0] == given(imported(rows))[0]
    assert (TASK.input_revision != both.input_revision, TASK.revision) == (True, both.revision)
    with pytest.raises(InputError, match=r"no column 'tone'.*dataset update"):
        given(dataset, task=stance_task(show=("text", "tone")))
    with pytest.raises(InputError, match=r"no column 'tone'.*dataset update"):
        stance_task(label="tone").load_gold(dataset, None, Reading())
    with pytest.raises(InputError, match="'none' is not in the task's `labels`"):
        stance_task(labels=STANCES[:2]).load_gold(dataset, None, Reading())

    def signature(task):
        gold = task.load_gold(dataset, None, Reading())
        answers = task.read_output(answers_of(STANCES), None, task.outline(gold, {}), Reading())
        return task.score(gold, answers).signature

    edits = ({}, {"label": "topic"}, {"labels": STANCES})
    assert len({signature(stance_task(**edit)) for edit in edits}) == 3
