import gzip
import json
import os
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blindscore import InputError, Reading, ReadLimits
from blindscore.registry import get_task
from support.two_choice import items, json_lines, scored, tallies, written

GOLD = items([0, 1, 1, 0], first_id=7)
ANSWERS = [{"idx": idx, "label": label} for idx, label in [(10, 0), (7, 0), (9, 0), (8, 1)]]
EXPECTED = {"all": (3, 4), "cause": (1, 2), "effect": (2, 2)}
CHOICES = "10 1 0\n7 1 0\n9 1 0\n8 0 1\n"
CSV = "idx,label\n10,0\n7,0\n9,0\n8,1\n"
ITEM = '<item id="{idx}" asks-for="{question}" most-plausible-alternative="{alternative}">'
XML = "\n".join(
    [
        '<?xml version="1.0"?>\n<!DOCTYPE copa-corpus SYSTEM "copa.dtd">\n<copa-corpus>',
        *(
            ITEM.format(**item, alternative=item["label"] + 1)
            + "<p>{premise}</p><a1>{choice1}</a1><a2>{choice2}</a2></item>".format(**item)
            for item in GOLD
        ),
        "</copa-corpus>",
    ]
)


def log_of(*responses):
    return [
        {"doc_id": number, "doc": item, "filtered_resps": response}
        for number, (item, response) in enumerate(zip(GOLD, responses, strict=True))
    ]


def likelihoods(first, second):
    return [[first, "False"], [second, "False"]]


OUTPUTS = {
    "choice file": CHOICES,
    "choice file with tabs and comments": "# mine\r\n\r\n" + CHOICES.replace(" ", "\t"),
    "choice file from a spreadsheet": CHOICES.replace(" ", ";") + ";;\n",
    "JSON Lines": ANSWERS,
    "JSON with id": json_lines(ANSWERS).replace("idx", "id"),
    "JSON array": json.dumps(ANSWERS, indent=2).encode("utf-16"),
    "gzip": gzip.compress(json_lines(ANSWERS).encode()),
    "CSV": CSV,
    "CSV with answer": CSV.replace("label", "Answer"),
    "CSV with no header": CSV.removeprefix("idx,label\n"),
    "numpy's savetxt": "".join(f"{a['idx']:.18e} {a['label']:.18e}\n" for a in ANSWERS),
    "CSV from pandas": ",id,prediction\n0,10,0.0\n1,7,0.0\n2,9,0.0\n3,8,1.0\n",
    "CSV from a spreadsheet": "\ufeffMy run;\r\n;\r\nID;Label\r\n10;0\r\n;\r\n7;0\r\n9;0\r\n8;1",
    "harness log": log_of(
        likelihoods("-9.5", "-10.5"),
        likelihoods("-inf", "-1e3"),
        likelihoods("-2.0", "-2.0"),
        [[-1.0, True], [-2.0, False]],
    ),
    "harness log of generated text": log_of(["first 0"], [" Second 1."], ["First 2"], ["First 3"]),
}


@pytest.mark.parametrize("form", OUTPUTS)
def test_an_output_s_format_is_recognised_from_its_content(tmp_path, form):
    output = written(tmp_path / "output", OUTPUTS[form])
    assert tallies(scored(GOLD, output, reading=Reading(strict=True))) == EXPECTED


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="there is no path to a pipe")
@pytest.mark.parametrize("content", [CHOICES, CSV, json_lines(ANSWERS)])
def test_an_output_may_come_through_a_pipe(content):
    reader, writer = os.pipe()
    with open(reader, "rb"):
        with open(writer, "w") as pipe:
            pipe.write(content)
        assert tallies(scored(GOLD, f"/dev/fd/{reader}")) == EXPECTED


@pytest.mark.parametrize("idx", ["1,000", "1\xa0000", "１０００", "1.00E+03", "1000,0", "01000"])
def test_an_id_may_be_formatted_as_a_spreadsheet_formats_numbers(tmp_path, idx):
    output = written(tmp_path / "output", f"idx;label\n{idx};1,0\n")
    assert scored(items([1], first_id=1000), output).value == 1


def test_gold_is_the_same_in_every_format_and_in_a_folder(tmp_path):
    table = "\n".join(["Title", ";".join(GOLD[0]).upper()])
    table += "".join("\n" + ";".join(map(str, item.values())) for item in GOLD)
    (tmp_path / "release/inner/__MACOSX").mkdir(parents=True)
    written(tmp_path / "release/inner/__MACOSX/._copa.xml", "litter")
    sources = [
        written(tmp_path / "gold.csv", table),
        written(tmp_path / "gold.jsonl", GOLD[::-1]),
        written(tmp_path / "release/inner/copa.xml", XML.encode("utf-16")),
        tmp_path / "release",
    ]
    load = get_task("copa").load_gold
    assert {load(s, None, Reading(strict=True)) for s in sources} == {load(GOLD, None, Reading())}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CHOICES.replace("9 1 0\n", ""), "the answer to the id 9 is missing"),
        (CHOICES + "07 0 1\n", "line 5, idx: the id 7 is repeated from line 2"),
        (CHOICES + "99 0 1\n", "line 5, idx: the id 99 is unknown"),
        (CHOICES.replace("9 1 0", "9 1 1"), "line 3: '1 1' chooses both alternatives"),
        (CHOICES.replace("9 1 0", "9 0 0"), "line 3: '0 0' chooses neither alternative"),
        (CHOICES.replace("9 1 0", "9 0.7 0.3"), "line 3: '0.7 0.3' is not a choice"),
        (CHOICES.replace("9 1 0", "9 1"), "line 3: '9 1' is not \"ID 1 0\""),
        ("idx,label\n7,1\n8,2\n9,2\n10,1\n", "line 3, label: the labels look 1-based"),
        (CSV.replace("8,1", "8,2"), "line 5, label: is 2"),
        (CSV.replace("8,1", "8,"), "line 5, label: is missing"),
        ("0 1 0\n1 1 0\n2 1 0\n3 1 0\n", "run from 0 to 3, and the data's from 7 to 10"),
        (CSV.replace("label", "score"), "there is no column 'label', only 'idx', 'score'"),
        ([*ANSWERS[:3], {"idx": 8, "label": True}], "line 4, label: true is not 0 or 1"),
        ([*ANSWERS[:3], {"idx": 8.5, "label": 1}], "line 4, idx: 8.5 is not an id"),
        ([*ANSWERS[:3], {"label": 1}], "line 4, idx: is missing"),
        ("id,label,answer\n7,0,0\n8,1,1\n9,1,0\n10,0,0\n", "line 4: has a label, and an answer"),
        (json_lines(ANSWERS)[:-4], "line 4: broken JSON"),
        (log_of(*[likelihoods("nan", "-1")] * 4), "is not two log-likelihoods"),
        (log_of(*[["A"]] * 4), "the generated text 'A' is neither alternative"),
        ("0\n1\n1\n0\n", "is in no known format"),
        ("", "is empty"),
        (XML, "Give the gold first"),
    ],
)
def test_a_bad_output_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError) as raised:
        scored(GOLD, written(tmp_path / "output", content))
    assert message in str(raised.value)


def test_all_faults_are_found_in_one_pass(tmp_path):
    with pytest.raises(InputError) as raised:
        scored(GOLD, written(tmp_path / "output", "7 1 1\n8 0 0\n8 1 0\n11 1 0\n"))
    assert {problem.kind: problem.count for problem in raised.value.problems} == {
        "chooses both alternatives": 1,
        "chooses neither alternative": 1,
        "repeated id": 1,
        "unknown id": 1,
        "missing id": 2,
    }


def test_lenient_counts_no_choice_as_wrong_but_never_rescues_1_based_labels(tmp_path):
    undecided = written(tmp_path / "a", "7 1 1\n8 0 0\n9 0 1\n10 1 0\n")
    assert scored(GOLD, undecided, reading=Reading(lenient=True)).value == 0.5
    one_based = written(tmp_path / "b", "idx,label\n7,0\n8,2\n9,2\n10,1\n")
    with pytest.raises(InputError, match="1-based"):
        scored(GOLD, one_based, reading=Reading(lenient=True))


@pytest.mark.parametrize(
    ("output", "kind"),
    [
        ([{**a, "label": 1 - a["label"], "prediction": a["label"]} for a in ANSWERS], "prediction"),
        ([{**a, "label": str(a["label"])} for a in ANSWERS], "label as text"),
        ([{**a, "premise": "Of another variant"} for a in ANSWERS], "other premise"),
        ([{**a, "protocol": "guessed"} for a in ANSWERS], "unknown protocol"),
        ("id first second\n" + CHOICES, "title"),
    ],
)
def test_a_doubtful_output_is_scored_with_a_warning(tmp_path, output, kind):
    reading = Reading()
    assert tallies(scored(GOLD, written(tmp_path / "output", output), reading=reading)) == EXPECTED
    (problem,) = reading.problems
    assert kind in problem.kind


def test_labels_that_are_all_1_get_a_warning():
    reading = Reading()
    assert scored(items([0, 1] * 5), items([1] * 10), reading=reading).value == 0.5
    assert "1-based" in str(reading.problems[0])


@pytest.mark.parametrize(
    ("output", "protocol"),
    [
        (ANSWERS, "not stated"),
        ([{**a, "protocol": "generated"} for a in ANSWERS], "generated"),
        ([{"protocol": "LogLikelihood"}, *ANSWERS], "log-likelihood"),
        ("# protocol: generated\n" + CHOICES, "generated"),
        ("idx,label,protocol\n7,0,generated\n8,0,\n9,0,\n10,0,\n", "generated"),
        ([{"protocol": "generated"}, {"protocol": "log-likelihood"}, *ANSWERS], "not stated"),
        (OUTPUTS["harness log"], "log-likelihood"),
        (OUTPUTS["harness log of generated text"], "generated"),
    ],
)
def test_the_protocol_is_recorded_and_survives_storing(tmp_path, output, protocol):
    task = get_task("copa")
    answers = task.read_output(written(tmp_path / "output", output), None, None, Reading())
    task.write_answers(answers, tmp_path / "stored")
    assert task.read_output(tmp_path / "stored", None, None, Reading(strict=True)) == answers
    assert scored(GOLD, tmp_path / "stored").counts.facts == {"protocol": protocol, "chance": 0.5}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (items([1, 2, 2, 0], first_id=7), "the labels look 1-based"),
        (items([-1] * 4, first_id=7), "unlabelled split"),
        ([{**item, "question": "efect"} for item in GOLD], "did you mean 'effect'"),
        ([{**item, "Culture": 3} for item in GOLD], "culture: 3 is not 0 or 1"),
        (OUTPUTS["harness log"], "holds a system's answers, not gold"),
        (XML.replace('alternative="1"', 'alternative="0"'), "'0' is not 1 or 2"),
        (XML[:-30], "line 7: broken XML"),
        ("<html></html>", "holds no items"),
    ],
)
def test_bad_gold_is_refused_even_when_lenient(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        scored(written(tmp_path / "gold", content), ANSWERS, "copal-id", Reading(lenient=True))


def test_xml_never_loads_a_dtd(tmp_path):
    dtd = written(tmp_path / "copa.dtd", '<!ATTLIST item asks-for CDATA "cause"> <!broken')
    text = XML.replace("copa.dtd", dtd.as_uri()).replace(' asks-for="cause"', "")
    assert "cause" not in tallies(scored(written(tmp_path / "gold.xml", text), ANSWERS))


@pytest.mark.parametrize(
    ("subset", "old", "new"),
    [
        ('[<!ENTITY e SYSTEM "secret.txt">]', "Premise 0", "&e;"),
        ('[<!ENTITY e "ha"><!ENTITY f "&e;&e;">]', "Premise 0", "&f;"),
        ('[<!ENTITY % e SYSTEM "secret.txt"> %e;]', "", ""),
        ("", "Premise 0", "&e;"),
        ("", 'id="7"', 'id="7&e;"'),
    ],
)
def test_xml_never_loads_an_entity(tmp_path, subset, old, new):
    written(tmp_path / "secret.txt", "secret")
    text = XML.replace('"copa.dtd"', f'"copa.dtd" {subset}').replace(old, new)
    with pytest.raises(InputError, match="entities are never loaded"):
        scored(written(tmp_path / "gold.xml", text), ANSWERS)


def test_xml_s_own_escapes_are_read(tmp_path):
    text = XML.replace("Premise 0", "A &amp; &#233; <![CDATA[&e;]]><!-- &e; -->")
    gold = get_task("copa").load_gold(written(tmp_path / "gold.xml", text), None, Reading())
    assert gold.items[0].text.premise == "A & é &e;."


@pytest.mark.parametrize("content", [XML, CHOICES, CSV, ANSWERS])
def test_the_number_of_items_is_limited(tmp_path, content):
    gold, load = written(tmp_path / "gold", content), get_task("copa").load_gold
    assert len(load(gold, None, Reading(limits=ReadLimits(records=4))).items) == 4
    with pytest.raises(InputError, match="more than 3"):
        load(gold, None, Reading(limits=ReadLimits(records=3)))


VALID = [XML, CHOICES, CSV, json_lines(GOLD), json_lines(OUTPUTS["harness log"])]
DAMAGE = st.binary(max_size=4) | st.sampled_from(
    [s.encode() for s in [*'\n\0,;"<>&[]{}#²', "null", "[]", "{}", "1e999", "9" * 5000, "sep=\n"]]
)


@pytest.mark.slow
@settings(max_examples=400)
@given(
    text=st.sampled_from(VALID),
    edits=st.lists(st.tuples(st.integers(0, 900), st.integers(0, 9), DAMAGE), max_size=4),
    lenient=st.booleans(),
)
def test_no_file_gives_a_traceback(tmp_path, text, edits, lenient):
    data = text.encode()
    for at, length, damage in edits:
        at %= len(data) + 1
        data = data[:at] + damage + data[at + length :]
    path = written(tmp_path / "damaged", data)
    for gold, output in [(path, ANSWERS), (GOLD, path)]:
        with suppress(InputError):
            assert 0 <= scored(gold, output, "copal-id", Reading(lenient=lenient)).value <= 1
