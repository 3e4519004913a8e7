import pytest

from blindscore import (
    InputError,
    InputWarning,
    LabelsDeclaration,
    Reading,
    labels_task,
    load_gold,
    score,
    validate,
)
from support.labels import STANCES, answers_of, rows_of, stance_task, write_rows

pytestmark = pytest.mark.filterwarnings("error::blindscore.InputWarning")

TASK = stance_task()


def read(path, task=TASK):
    return [(i.id, i.shown["text"], i.label) for i in task.load_gold(path, None, Reading()).items]


@pytest.mark.parametrize("name", ["gold.csv", "gold.tsv", "gold.jsonl"])
def test_each_format_gives_the_same_items(name, tmp_path):
    texts = ['"Yes," he said', "two\nlines", "a\tb", "x" * 200_000]
    rows = [{"id": f"0{n}", "text": text, "stance": "NA"} for n, text in enumerate(texts)]
    assert read(write_rows(tmp_path / name, rows)) == [tuple(row.values()) for row in rows]


def test_a_spreadsheets_file_reads_like_a_clean_one(tmp_path):
    path = tmp_path / "gold.csv"
    text = "Test set;;\r\n\r\nID;Text;Stance ;\r\n1.0;café; None ;\r\n;;;\r\n2;b;1.0;\r\n"
    path.write_bytes(text.encode("utf-16"))
    assert read(path) == [("1", "café", "None"), ("2", "b", "1")]


def test_a_bare_quotation_mark_in_a_tsv_file_eats_no_rows(tmp_path):
    path = tmp_path / "gold.tsv"
    path.write_text('id\ttext\tstance\n1\t"It begins\ta\n2\tgoes on\tb\n3\tand ends"\ta\n')
    assert read(path) == [("1", '"It begins', "a"), ("2", "goes on", "b"), ("3", 'and ends"', "a")]


@pytest.mark.parametrize(
    ("gold", "said", "accuracy"),
    [
        ([1, "1", 1.0, "1.0", 0], ["1", 1.0, " 1 ", 1, "0.0"], 1),
        ([True, "True", "FALSE"], ["true", 1, False], 1),
        (["007", "012", "+1", "-1"], [7, "12", 1, -1.0], 1),
        ([1, 20], ["1.000000000000000000e+00", "2.0E+01"], 1),
        ([1, 20, 3], ["1E+00", "2e+1", "3.0e0"], 1),
        (["NA", "None", "null", "nan"], ["NA", "None", "nan", "null"], 0.5),
        (["caf\u00e9", "b"], ["cafe\u0301", "B"], 0.5),
    ],
)
def test_a_label_is_the_same_however_a_program_wrote_it(gold, said, accuracy):
    assert score(rows_of(gold), answers_of(said), task=TASK).value == accuracy


def test_labels_that_differ_only_in_their_zeros_stay_apart():
    with pytest.warns(InputWarning, match="'01' and '1' count as different labels"):
        assert score(rows_of(["01", "1"]), answers_of([1, 1]), task=TASK).value == 0.5


def test_an_id_that_lost_its_zeros_is_found_once():
    gold = [{"id": "007", "stance": "a"}, {"id": "008", "stance": "b"}]
    said = [{"id": 8, "label": "b"}, {"id": 7.0, "label": "b"}]
    assert score(gold, said, task=TASK).value == 0.5
    with pytest.raises(InputError, match="'007' is repeated"):
        score(gold, [*said, {"id": "007", "label": "a"}], task=TASK)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,text,stance\n1,a,x\n1,b,y\n", "line 3, id: the id '1' is repeated from line 2"),
        ("id,text,stance\n1,a,x\n2,b, \n", "line 3, stance: is missing"),
        ("id,text,stance\n,a,x\n", "line 2, id: is missing"),
        ("id,text,stance\n1,a, b,x\n", "has 4 cells"),
        ("id,text,stanse\n1,a,x\n", "no column 'stance'.*did you mean 'stanse'"),
        ("text,stance\na,x\n", 'declare id = ""'),
        ("id,stance,stance\n1,x,y\n", "two columns are headed 'stance'"),
        ("1,a,x\n", "neither JSON Lines nor a table"),
        ('# exported\n{"id": 1, "stance": "x"}\n', "line 1: broken JSON"),
        ("id,text,stance\n", "holds no items"),
        ('{"id": 1, "stance": NaN}\n', "stance: is missing"),
        ('{"id": 1, "stance": ["x", "y"]}\n', "is not one label"),
    ],
)
def test_unusable_gold_is_refused_with_its_cause(text, message, tmp_path):
    (tmp_path / "gold.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        load_gold(tmp_path / "gold.csv", task=TASK)


def test_rows_are_numbered_where_there_is_no_id():
    gold, said = [{"stance": "a"}, {"stance": "b"}], [{"id": n, "label": "b"} for n in (2, 1)]
    assert score(gold, said, task=stance_task(id="")).value == 0.5


@pytest.mark.parametrize(
    ("third", "message"),
    [
        ([], "lacks the item 't2'"),
        ([{"id": "t2", "label": None}], "is missing"),
        ([{"id": "t2", "label": "None"}], "did you mean 'none'"),
    ],
)
def test_a_bad_answer_is_an_error_or_with_lenient_a_wrong_answer(third, message):
    task, gold, said = stance_task(labels=STANCES), rows_of(STANCES), answers_of(STANCES[:2])
    with pytest.raises(InputError, match=message):
        score(gold, said + third, task=task)
    with pytest.warns(InputWarning, match="counts as wrong"):
        scores = score(gold, said + third, task=task, lenient=True)
    assert (scores.value, scores.counts.figures) == (2 / 3, {"macro-f1": 2 / 3})


def test_an_unknown_id_is_an_error_even_with_lenient():
    (problem,) = validate(answers_of("aba"), gold=rows_of("ab"), task=TASK, lenient=True)
    assert (problem.severity, problem.kind) == ("error", "unknown id")


def with_column(name, values):
    return [row | {name: value} for row, value in zip(rows_of("aabb"), values, strict=True)]


@pytest.mark.parametrize("name", ["prediction", "Pred", "predictions", "label"])
def test_beside_the_golds_column_the_systems_own_is_scored(name):
    with pytest.warns(InputWarning, match=f"read from '{name}', not from 'stance'"):
        assert score(rows_of("aabb"), with_column(name, "abbb"), task=TASK).value == 0.75


def test_the_gold_table_with_a_models_column_never_scores_silently():
    with pytest.raises(InputError, match=r"looks like the gold table.*'bert'"):
        score(rows_of("aabb"), with_column("bert", "abbb"), task=TASK)
    with pytest.warns(InputWarning, match="read from 'stance', not from 'bert'"):
        score(both := with_column("bert", "abbb"), both, task=TASK)


@pytest.mark.parametrize(
    ("copy", "own", "values"),
    [
        ("stance", "bert", "abbb"),
        ("label", "bert", "ABBB"),
        ("label", "bert", [0, 1, 1, 1]),
        ("label", "bert", [{"label": label} for label in "abbb"]),
        ("label", "stance", "abbb"),
    ],
)
def test_a_copied_label_is_never_scored_beside_another_column(copy, own, values):
    said = [{"id": f"t{n}", copy: "aabb"[n], own: value} for n, value in enumerate(values)]
    with pytest.raises(InputError, match=f"looks copied.*'{own}'"):
        score(rows_of("aabb"), said, task=TASK)


def test_a_column_with_no_heading_can_hold_the_systems_answers(tmp_path):
    (said := tmp_path / "said.csv").write_text("id,,label\nt0,b,a\nt1,b,b\n")
    with pytest.raises(InputError, match="may be in 'column 2'"):
        score(rows_of("ab"), said, task=TASK)
    said.write_text(",id,,label\n0,t0,,a\n1,t1,,b\n")
    assert score(rows_of("ab"), said, task=TASK).value == 1


def test_a_perfect_output_may_count_its_rows_and_repeat_its_answers():
    said = [row | {"n": n, "gold": row["label"]} for n, row in enumerate(answers_of("aabb"))]
    with pytest.warns(InputWarning, match="not from 'n', 'gold'"):
        assert score(rows_of("aabb"), said, task=TASK).value == 1


def test_on_a_hidden_set_no_output_is_taken_for_a_copy_of_the_gold():
    gold = TASK.load_gold(rows_of("aabb"), None, Reading())
    outline = TASK.outline(gold, {item.id: item.id for item in gold.items})
    answers = TASK.read_output(with_column("second", "bbaa"), None, outline, Reading())
    assert TASK.score(gold, answers).value == 1


def test_the_declared_id_is_read_where_the_gold_has_a_column_id_too():
    gold = [{"id": 1 - n, "idx": n, "stance": label} for n, label in enumerate("ab")]
    with pytest.warns(InputWarning, match="not from 'id'"):
        assert score(gold, gold, task=stance_task(id="idx")).value == 1


def test_rows_that_were_shuffled_and_numbered_again_get_a_warning():
    gold = rows_of("ab")
    said = [row | {"id": f"t{n}"} for n, row in enumerate(reversed(gold))]
    with pytest.warns(InputWarning, match="has the id 't0', but the text of the item 't1'"):
        score(gold, said, task=TASK)
    assert score(gold, [row | {"text": row["text"].upper()} for row in gold], task=TASK).value == 1


def test_a_shown_column_named_label_is_not_taken_for_the_answer():
    rows = [{"id": label, "label": "shown", "stance": label} for label in "ab"]
    assert score(rows, rows, task=stance_task(show=("label",))).value == 1


@pytest.mark.parametrize(
    ("table", "warns"),
    [
        ('id,label,text\n1,x,"a\n2,y,b"\n3,y,c\n', True),
        ('id,text,label\n1,"a,x\n2,b",y\n3,c,x\n', True),
        ('id\tlabel\ttext\tnote\n1\tx\t"a\n2\ty\tb"\tn\n3\ty\tc\tn\n', True),
        ('id,text,label\n1,"a, x\nor, y, too",y\n3,c,x\n', False),
    ],
)
def test_rows_that_stray_quotation_marks_turn_into_a_text_are_noticed(tmp_path, table, warns):
    (gold := tmp_path / "gold.csv").write_text(table)
    task, reading = labels_task("t", LabelsDeclaration(show=("text",))), Reading()
    task.import_dataset(gold, tmp_path, None, reading)
    assert [one.kind for one in reading.problems] == ["rows in a cell"] * warns
