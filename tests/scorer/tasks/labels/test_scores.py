import random

import jsonschema
import pytest
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support

from blindscore import Reading, score, validate
from support.browser import chromium
from support.labels import STANCES, answers_of, rows_of, stance_task

pytestmark = pytest.mark.filterwarnings("ignore::blindscore.InputWarning")


@pytest.mark.parametrize("seed", range(12))
def test_scores_are_scikit_learns_with_labels_that_either_side_lacks(seed):
    draw = random.Random(seed)
    gold = draw.choices("abcdef", weights=[20, 9, 5, 2, 1, 1], k=draw.randint(1, 60))
    said = [label if draw.random() < 0.5 else draw.choice("abcxyz") for label in gold]
    accuracy = accuracy_score(gold, said)
    macro = f1_score(gold, said, average="macro", zero_division=0)
    by_accuracy, by_macro = (
        score(rows_of(gold), answers_of(said), task=stance_task(), metric=metric).to_dict()
        for metric in ("accuracy", "macro-f1")
    )
    assert (by_accuracy["value"], by_macro["value"]) == pytest.approx((accuracy, macro))
    assert by_accuracy["figures"] == {"macro-f1": by_macro["value"]}
    assert by_macro["figures"] == {"accuracy": by_accuracy["value"]}
    labels = sorted(set(gold))
    expected = precision_recall_fscore_support(gold, said, labels=labels, zero_division=0)
    for result in (by_accuracy, by_macro):
        assert list(result["labels"]["all"]) == labels
        for key, column in zip(("precision", "recall", "f1", "gold"), expected, strict=True):
            assert [row[key] for row in result["labels"]["all"].values()] == pytest.approx(column)


def test_the_declared_metric_is_the_default():
    gold, said = rows_of("aaab"), answers_of("aaaa")
    assert score(gold, said, task=stance_task()).value == 0.75
    assert score(gold, said, task=stance_task(metric="macro-f1")).value == pytest.approx(3 / 7)


@pytest.mark.parametrize("metric", ["accuracy", "macro-f1"])
def test_stored_counts_hold_no_text_of_a_system(metric):
    scores = score(rows_of("ab"), answers_of(["a", "smuggled"]), task=stance_task(), metric=metric)
    assert "smuggled" not in repr(scores)
    assert scores.counts.facts == {"labels_not_in_gold": 1}


@pytest.mark.parametrize("labels", [(), STANCES, (0, 1), ("true", "false")])
def test_the_schema_and_the_reader_agree(labels):
    task = stance_task(labels=labels)
    validator = jsonschema.Draft202012Validator(task.output_schema())
    validator.check_schema(task.output_schema())
    values = ["favor", "Favor", "other", 7, 0.5, "", " ", None, [1], {"a": 1}]
    values += {(0, 1): [0, 1, 1.0, "1"], ("true", "false"): [True, "false"]}.get(labels, [])
    good = labels[0] if labels else "any"
    lines = [{"id": "t0", "label": value} for value in values]
    lines += [{"id": value, "label": good} for value in ("t0", 7, "", None, [1])]
    lines += [{"id": "t0"}, {"label": good}, {"id": "t0", "label": good, "confidence": 0.9}]
    verdicts = [not any(p.severity == "error" for p in validate([one], task=task)) for one in lines]
    assert verdicts == [validator.is_valid(one) for one in lines]
    assert set(verdicts) == {True, False}


def test_the_error_page_lists_confusions_and_keeps_text_as_text(tmp_path):
    task, rows = stance_task(), rows_of(["favor", "none", "none", "against"])
    rows[1]["text"] = "<img src=x> is text"
    gold = task.load_gold(rows, None, Reading())
    said = answers_of(["favor", "favor", "none", "maybe"])
    answers = task.read_output(said, None, task.outline(gold, {}), Reading())
    (tmp_path / "errors.html").write_text(task.error_page(gold, answers, None), encoding="utf-8")
    with chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / "errors.html").as_uri())
        assert page.inner_text("#subject") == "stance · und · 4 items"
        assert page.inner_text("#status") == "1 of 2"
        page.get_by_role("button", name="none taken for favor").click()
        assert page.inner_text("#gold .text") == "<img src=x> is text"
        assert page.inner_text("#predicted .facts").strip() == "favor"
        assert page.is_hidden("#about-none")
