import pickle
import zipfile

import pytest

from blindscore import Blinding, InputError, Reading, ReadLimits
from blindscore.registry import get_task
from support.two_choice import items, scored, tallies, written

TASK = get_task("copa")
GOLD = items([0, 1, 1, 0])


def as_csv(records):
    return "\n".join(",".join(map(str, row)) for row in [records[0], *map(dict.values, records)])


def exchanged(item):
    swapped = {"choice1": item["choice2"], "choice2": item["choice1"]}
    return {**item, **swapped, "label": 1 - item["label"]}


def with_xml_keys(item):
    names = {"idx": "id", "premise": "p", "question": "asks-for", "choice1": "a1", "choice2": "a2"}
    answer = {"most-plausible-alternative": str(item["label"] + 1)}
    return {new: item[old] for old, new in names.items()} | answer


def load(source, language=None, task=TASK):
    reading = Reading()
    return task.load_gold(source, language, reading), " ".join(map(str, reading.problems))


@pytest.mark.parametrize(
    ("case", "gold", "output", "right"),
    [
        ("gold-one-based", "gold.json", "mine.txt", 3),
        ("gold-with-xml-keys", "gold.jsonl", "mine.txt", 3),
        ("harness-choice-names", "gold.jsonl", "samples.jsonl", 3),
        ("harness-mutual-info", "gold.jsonl", "samples.jsonl", 3),
        ("inspect-log", "gold.jsonl", "log.json", 3),
        ("own-prediction-column", "gold.jsonl", "output.csv", 2),
        ("swapped-alternatives-score", "gold.jsonl", "samples.jsonl", 4),
    ],
)
def test_files_that_were_misread_get_their_right_score(shared, case, gold, output, right):
    folder = shared / "cases" / case
    assert tallies(scored(folder / gold, folder / output))["all"] == (right, 4)


@pytest.mark.parametrize("form", [list, as_csv])
@pytest.mark.parametrize("edition", [dict, with_xml_keys])
@pytest.mark.parametrize(
    ("name", "values"),
    [("gpt4", [0, 0, 1, 1]), ("x", [0] * 4), ("answer", "AABB"), ("P", [0.1, 0.2, 0.9, 0.8])],
)
def test_a_copied_label_is_never_scored_beside_another_column(
    tmp_path, form, edition, name, values
):
    table = [{**edition(item), name: value} for item, value in zip(GOLD, values, strict=True)]
    with pytest.raises(InputError, match=rf"'{name}'|'A' is not 0 or 1|two columns"):
        scored(GOLD, written(tmp_path / "output", form(table)))


def test_a_column_with_no_heading_can_hold_the_systems_answers(tmp_path):
    table = as_csv([{"idx": item["idx"], "": 0, "label": item["label"]} for item in GOLD])
    with pytest.raises(InputError, match="may be in 'column 2'"):
        scored(GOLD, written(tmp_path / "output", table))


@pytest.mark.parametrize("edition", [dict, with_xml_keys])
def test_the_gold_s_label_does_not_stand_in_for_a_missing_prediction(edition):
    output = [edition(item) | {"prediction": 1} for item in GOLD[:2]] + [*map(edition, GOLD[2:])]
    with pytest.raises(InputError, match="line 3, prediction: is missing"):
        scored(GOLD, output)
    assert scored(GOLD, output, reading=Reading(lenient=True)).value == 0.25


def test_of_two_prediction_columns_the_scored_one_is_named():
    output, reading = [{"idx": n, "predicted": 0, "pred": 1} for n in range(4)], Reading()
    scored(GOLD, output, reading=reading)
    assert "'pred' is scored, not 'predicted'" in str(reading.problems[0])


def test_other_columns_are_no_fault_in_a_system_s_own_labels():
    output = [{"idx": n, "label": 1, "p": f"0.{n + 1}", "seed": 1} for n in range(4)]
    assert scored(GOLD, output, reading=Reading(strict=True)).value == 0.5
    indexed = [{"Unnamed: 0": n, **item, "gold": item["label"]} for n, item in enumerate(GOLD)]
    assert scored(GOLD, indexed, reading=Reading(strict=True)).value == 1


def test_a_perfect_run_on_a_hidden_set_may_have_other_columns():
    gold, _ = load(GOLD)
    outline = TASK.outline(gold, {item.id: item.id for item in gold.items})
    output = [{**item, "seed": 1} for item in GOLD]
    assert TASK.score(gold, TASK.read_output(output, None, outline, Reading())).value == 1


def test_exchanged_alternatives_are_matched_by_text_in_a_table(tmp_path):
    output = written(tmp_path / "output", as_csv([*map(exchanged, GOLD[:3]), GOLD[3]]))
    assert scored(GOLD, output).value == 1


@pytest.mark.parametrize(
    ("change", "how"),
    [
        (lambda i: {**exchanged(i), "idx": i["idx"] + 100}, "share the text of 40 items"),
        (lambda i: {**i, "idx": i["idx"] + 100, "premise": "New."}, "share the alternatives"),
        (lambda i: {**exchanged(i), "choice1": "Translated."}, "same ids and opposite labels"),
        (lambda i: {**exchanged(i), "choice1": "New.", "idx": i["idx"] + 100}, "40 opposite"),
    ],
)
def test_exchanged_or_mirrored_items_are_an_overlap(change, how):
    hidden = items([n * n % 7 % 2 for n in range(40)])
    assert how in TASK.overlap(load(hidden)[0], load(map(change, hidden))[0])


@pytest.mark.parametrize("form", [list, as_csv])
@pytest.mark.parametrize(
    ("edition", "warning"),
    [
        (with_xml_keys, ""),
        (lambda i: {**i, "label": str(i["label"])}, ""),
        (lambda i: {**i, "label": i["label"] + 1}, "has labels 1 and 2"),
        (lambda i: {k: v for k, v in i.items() if k != "idx"}, "numbered from 0"),
        (lambda i: {**i, "question": {"cause": "원인 ", "effect": "결과"}[i["question"]]}, ""),
    ],
)
def test_every_edition_gives_the_same_gold(tmp_path, form, edition, warning):
    gold, warnings = load(written(tmp_path / "gold", form(list(map(edition, GOLD)))))
    assert gold == load(GOLD)[0]
    assert warning in warnings if warning else not warnings


def test_gold_with_one_question_or_one_label_gets_a_warning():
    warnings = load([{**item, "question": "effect"} for item in items([0] * 10)])[1]
    assert "all 10 items ask for the effect" in warnings
    assert "every label is 0" in warnings


@pytest.mark.parametrize(
    ("file", "name", "task", "warning"),
    [
        ("xcopa/val.zh.jsonl", "val.jsonl", "copa", "does not look English"),
        ("xcopa/val.id.jsonl", "val.jsonl", "copa", "does not look English"),
        ("superglue/train.jsonl", "val.zh.jsonl", "copa", "zh is assumed, but the text looks"),
        ("superglue/train.jsonl", "val.jsonl", "copal-id", "the text looks English"),
    ],
)
def test_a_language_is_not_assumed_in_silence(shared, tmp_path, file, name, task, warning):
    gold = written(tmp_path / name, (shared / "data/copa-jsonl" / file).read_bytes())
    assert warning in load(gold, task=get_task(task))[1]
    assert load(gold, "id", get_task(task))[1] == ""


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.parquet", b"PAR1\x15\x04", "is Parquet.*read_parquet"),
        ("a.feather", b"ARROW1\0\0", "is Arrow.*read_feather"),
        ("a.arrow", b"\xff\xff\xff\xff\x10\x02\0\0", "is an Arrow stream.*to_json"),
        ("a.pkl", pickle.dumps(GOLD), "is a Python pickle.*JSON Lines"),
        ("a.xlsx", None, "is a spreadsheet.*as CSV"),
    ],
)
def test_a_format_that_is_not_read_is_named_with_its_conversion(tmp_path, name, content, message):
    if content:
        written(tmp_path / name, content)
    else:
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("xl/workbook.xml", "<workbook/>")
    for gold, output in [(tmp_path / name, GOLD), (GOLD, tmp_path / name), (tmp_path, GOLD)]:
        with pytest.raises(InputError, match=message):
            scored(gold, output)


@pytest.mark.slow
def test_gold_that_was_imported_under_raised_limits_gets_its_input(tmp_path):
    most = ReadLimits().line_length
    source = written(tmp_path / "source", [{**GOLD[0], "premise": "a" * most}])
    TASK.import_dataset(source, tmp_path, "en", Reading(limits=ReadLimits(line_length=2 * most)))
    TASK.write_input(tmp_path, tmp_path, Blinding())
    assert (tmp_path / "questions.jsonl").stat().st_size > most
