"""Every row of the table of what an output may be, and the like for gold."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import blindscore
from blindscore import InputError, Reading
from blindscore.registry import get_task
from support.conll_records import CONTRAST, REASON, as_gold, damaged, jsonl, line, write_release

pytestmark = pytest.mark.filterwarnings("ignore::blindscore.InputWarning")

LINES = [line(DocID="7"), line((5, 6), (8, 9), (7,), REASON, DocID="7")]
GOLD = as_gold(LINES)
FIRST = LINES[0]


def without(key, record=FIRST):
    return {name: value for name, value in record.items() if name != key}


def problems(output, **options):
    return [(p.severity, p.kind) for p in blindscore.validate(output, **{"gold": GOLD} | options)]


@pytest.mark.parametrize("first", [FIRST | {"p": 0.5}, FIRST | {"ID": 11}, FIRST | {"ID": "r-1"}])
def test_extra_keys_and_any_id_are_read_silently(first):
    assert problems([first, LINES[1] | {"ID": 11}], strict=True) == []


@pytest.mark.parametrize("task", ["conll16", "conll16-sense"])
@pytest.mark.parametrize("own", [REASON, [REASON]], ids=["string", "list"])
def test_the_gold_with_a_models_sense_added_is_not_scored_in_silence(task, own):
    output = [relation | {"predicted": own} for relation in GOLD]
    assert ("warning", "other sense") in problems(output, task=task)
    assert ("warning", "other sense") not in problems(GOLD, task=task)


def test_an_empty_file_is_an_output_of_the_main_task_only():
    assert problems([]) == []
    assert problems([], gold=None, task="conll16-sense") == [("error", "no answers")]


@pytest.mark.parametrize(
    ("first", "kind"),
    [
        (GOLD[0], "gold-style tokens"),
        (FIRST | {"Sense": CONTRAST}, "bare sense"),
        (FIRST | {"Sense": [" comparison.CONTRAST "]}, "sense spelling"),
        (FIRST | {"Type": "implicit "}, "type spelling"),
        (without("DocID") | {" docid": "7"}, "key spelling"),
        (FIRST | {"Arg1": {"tokenlist": [0, 1]}}, "key spelling"),
        (FIRST | {"DocID": 7}, "numeric DocID"),
        (FIRST | {"Arg1": {"TokenList": [0.0, "1"]}}, "index form"),
        (FIRST | {"ID": "3"}, "ID form"),
        (without("Connective"), "no connective"),
        (FIRST | {"Connective": {"RawText": "but"}}, "no connective"),
    ],
)
@pytest.mark.parametrize("metric", ["rules", "scorer2016"])
def test_a_loose_form_is_read_with_a_warning(first, kind, metric):
    output = [first, LINES[1]]
    assert problems(output) == [("warning", kind)]
    assert problems(output, strict=True) == [("error", kind)]
    assert blindscore.score(GOLD, output, metric=metric) == blindscore.score(
        GOLD, LINES, metric=metric
    )


@pytest.mark.parametrize(
    ("extra", "kind", "predicted"),
    [
        ({"Type": "NoRel"}, "NoRel", 2),
        (line(DocID="8"), "unknown document", 3),
        (line((29, 30), DocID="7"), "index outside", 3),
        (line((-1, 0), DocID="7"), "negative index", 3),
        (line((), DocID="7"), "empty argument", 3),
        (line((2, 1), DocID="7"), "unordered tokens", 3),
        (line((1, 1), DocID="7"), "unordered tokens", 3),
        (FIRST, "repeated relation", 3),
        (FIRST | {"Sense": [REASON]}, "hedged sense", 3),
    ],
)
def test_a_doubtful_line_is_scored_as_written_with_a_warning(tmp_path, extra, kind, predicted):
    dataset, output = write_release(tmp_path, GOLD, ["7"]), [*LINES, extra]
    assert problems(output, gold=dataset) == [("warning", kind)]
    counts = blindscore.score(dataset, output).counts
    assert counts.totals["all"]["parser"] == (2, predicted, 2)
    assert counts.facts == {"hedged_lines": int(kind == "hedged sense")}


@pytest.mark.parametrize(
    ("first", "message"),
    [
        (without("Arg2"), "line 1, Arg2: is missing"),
        (without("Sense") | {"Senses": []}, "did you mean 'Sense' by 'Senses'?"),
        (without("Connective", LINES[1]), "line 1, Connective: is missing"),
        (FIRST | {"Sense": ["Comparison.Contrst"]}, "did you mean 'Comparison.Contrast'?"),
        (FIRST | {"Sense": ["Reason"]}, "did you mean 'Contingency.Cause.Reason'?"),
        (FIRST | {"Sense": ["Expansion"]}, "--lenient"),
        (FIRST | {"Sense": []}, "names no sense"),
        (FIRST | {"Sense": [CONTRAST, REASON]}, "--lenient"),
        (FIRST | {"Type": "Implict"}, "did you mean 'Implicit'?"),
        (FIRST | {"Arg1": {"TokenList": [0.5]}}, "Arg1.TokenList: 0.5 is not a token index"),
        (FIRST | {"Arg1": {"TokenList": [True]}}, "true is not a token index"),
    ],
)
def test_a_line_whose_meaning_is_in_doubt_gives_no_score(first, message):
    with pytest.raises(InputError) as refusal:
        blindscore.score(GOLD, [first, LINES[1]])
    assert message in str(refusal.value)


def test_all_faults_are_found_in_one_pass_and_grouped(tmp_path):
    path = tmp_path / "output.json"
    path.write_text('{"DocID": "7\n' + jsonl([line(sense="?", Type="?")] * 7))
    found = {p.kind: (p.count, p.places[0].line) for p in blindscore.validate(path)}
    assert found == {"broken JSON": (1, 1), "unknown type": (7, 2), "unknown sense": (7, 2)}


def test_with_no_gold_the_senses_decide_the_language():
    chinese = [line((n,), sense="Causation") for n in range(2)]
    assert problems(chinese, gold=None) == []
    assert problems([*chinese, line()], gold=None) == [("error", "unknown sense")]
    assert problems(chinese, gold=None, language="en") == [("error", "unknown sense")]


@pytest.mark.parametrize("task", ["conll16", "conll16-sense"])
@pytest.mark.parametrize("name", ["gum-en/dev", "trial-zh"])
def test_read_leniently_a_gold_file_scores_1_against_itself(shared, name, task):
    gold = shared / "data" / name / "relations.json"
    assert blindscore.score(gold, gold, task=task, lenient=True).value == 1


ANSWERS = [
    {"ID": 11, "Sense": [REASON], "Type": ""},
    {"ID": 10, "Sense": [REASON], "Type": "NoRel"},
]


def test_the_supplementary_task_needs_only_id_and_sense():
    assert problems(ANSWERS, task="conll16-sense") == []
    scores = blindscore.score(GOLD, ANSWERS, task="conll16-sense")
    assert [scores.figure(scope) for scope in ("all", "explicit", "non_explicit")] == [0.5, 1, 0]
    old = blindscore.score(GOLD, ANSWERS, task="conll16-sense", metric="scorer2016")
    assert (old.value, old.figure("all", "args")) == (0.5, 1)


def test_doubtful_spans_of_a_supplementary_answer_are_warned_of():
    answers = [ANSWERS[0] | line((2, 1), (), DocID="77"), ANSWERS[1]]
    found = blindscore.validate(answers, gold=GOLD, task="conll16-sense")
    assert [p.kind for p in found] == ["unknown document", "unordered tokens", "empty argument"]
    assert "did you mean '7'?" in str(found[0])


def test_only_scorer2016_looks_at_the_spans_of_a_supplementary_answer():
    answers = [ANSWERS[0] | {"Arg1": {"TokenList": [5]}}, ANSWERS[1]]
    assert blindscore.score(GOLD, answers, task="conll16-sense").value == 0.5
    assert blindscore.score(GOLD, answers, task="conll16-sense", metric="scorer2016").value == 0


@pytest.mark.parametrize(
    ("answers", "kind"),
    [
        (ANSWERS[:1], "unanswered ID"),
        ([*ANSWERS, ANSWERS[0]], "repeated ID"),
        ([*ANSWERS, {"ID": 12, "Sense": [REASON]}], "unknown ID"),
        ([*ANSWERS, {"Sense": [REASON]}], "missing ID"),
    ],
)
def test_each_supplementary_id_must_appear_once(answers, kind):
    assert problems(answers, task="conll16-sense", lenient=True) == [("error", kind)]


@pytest.mark.parametrize(
    ("name", "output"), [("conll16", [line((2, 1)), *LINES]), ("conll16-sense", LINES)]
)
def test_stored_answers_read_back_the_same(tmp_path, name, output):
    task, path = get_task(name), tmp_path / "answers.json"
    output = [record | {"ID": number} for number, record in enumerate(output)]
    predictions = task.read_output(output, "en", None, Reading())
    task.write_answers(predictions, path)
    assert task.read_output(path, "en", None, Reading()) == predictions


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        (LINES, "wrong order"),
        (ANSWERS[:1], "wrong order"),
        ([], "wrong order"),
        ([GOLD[0] | {"Sense": [], "Type": ""}], "the gold is relations.json"),
        ([GOLD[0] | {"Sense": ["EntRel"]}], "--language"),
    ],
)
def test_gold_that_cannot_serve_is_refused_with_the_reason(gold, message):
    with pytest.raises(InputError, match=message):
        blindscore.score(gold, GOLD)


def test_gold_in_a_loose_form_is_read_too():
    loose = [
        {key.lower(): value for key, value in r.items()} | {"sense": r["Sense"][0].upper()}
        for r in GOLD
    ]
    assert blindscore.score(loose, LINES) == blindscore.score(GOLD, LINES)


@st.composite
def any_file(draw, records):
    """Damaged records, damaged bytes, or noise after the start of a known format."""
    data = jsonl([draw(damaged(records[1])), records[0]]).encode()
    how = draw(st.integers(0, 5))
    if how == 4:
        cut = draw(st.integers(0, len(data)))
        return data[:cut] + draw(st.binary(max_size=3)) + data[cut + draw(st.integers(0, 9)) :]
    starts = st.sampled_from([b"", b"\x1f\x8b", b"\x1f\x8b\x08\0", b"\xff\xfe", b"[", b'{"'])
    return draw(starts) + draw(st.binary()) if how == 5 else data


@pytest.mark.slow
@settings(max_examples=250)
@given(st.data(), st.sampled_from(["conll16", "conll16-sense"]), st.booleans(), st.booleans())
def test_no_input_gives_a_traceback(tmp_path, data, task, in_gold, lenient):
    path = tmp_path / "file.json"
    clean = [record | {"ID": number} for number, record in enumerate(LINES, 10)]
    path.write_bytes(data.draw(any_file(GOLD if in_gold else clean)))
    gold, output = (path, clean) if in_gold else (GOLD, path)
    for metric in ("rules", "scorer2016"):
        for partial in {False, task == "conll16"}:
            try:
                scores = blindscore.score(
                    gold, output, task=task, metric=metric, lenient=lenient, partial=partial
                )
                said = json.dumps(scores.to_dict(), allow_nan=False)
            except InputError as error:
                said = str(error)
            assert said.encode()
