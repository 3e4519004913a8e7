"""Files as other editions and tools write them, and the evidence for a language."""

import json
import tracemalloc
import warnings

import pytest

import blindscore
from blindscore import Blinding, InputError, Reading, ReadLimits
from blindscore.registry import get_task
from support.conll_records import CONTRAST, as_gold, files_in, line, write_release

pytestmark = pytest.mark.filterwarnings("error::blindscore.InputWarning")

LINES = [line(), line((5, 6), (8, 9), (7,))]
GOLD = as_gold(LINES)
TASK = get_task("conll16")
CHINESE, THAI = "他来了但是她走了", "เขามาแต่เธอไป"


def test_a_document_on_each_line_scores_as_its_relations(shared):
    case = shared / "cases/document-per-line"
    scores = blindscore.score(case / "relations.json", case / "output.json")
    assert scores.counts.totals["all"]["parser"] == (1, 1, 1)


@pytest.mark.parametrize("task", ["conll16", "conll16-sense"])
def test_relations_take_their_documents_id_in_gold_and_output(task):
    bare = [{key: value for key, value in r.items() if key != "DocID"} for r in GOLD]
    documents = [{"docID": "d1", "relations": bare}, {"docID": "d2", "relations": []}]
    answers = [{"ID": r["ID"], **answer} for r, answer in zip(GOLD, LINES, strict=True)]
    assert blindscore.score(documents, [{"Relations": answers}], task=task).value == 1


@pytest.mark.parametrize(
    "record",
    [
        {"d1": LINES},
        {"documents": [{"docID": "d1", "relations": LINES}]},
        {"docID": "d1", "relations": LINES, "predicted": LINES[:1]},
        {"docID": "d1", "relations": {"0": LINES[0]}},
    ],
)
def test_any_other_nesting_gets_one_message(record):
    [problem] = blindscore.validate([record])
    assert (problem.severity, problem.count) == ("error", 1)
    assert "one to a line" in problem.remedy


def test_the_limit_on_records_counts_the_relations_in_a_document():
    [problem] = blindscore.validate([{"relations": LINES}], limits=ReadLimits(records=1))
    assert "more than 1 records" in str(problem)


@pytest.mark.parametrize(
    "names",
    [("pdtb-data.json", "pdtb-parses.json"), ("pdtb_trial_data.json", "pdtb_trial_parses.json")],
)
def test_the_release_of_2015_reads_with_no_warning(tmp_path, names):
    implicit = GOLD[0] | {"Connective": {"CharacterSpanList": [], "RawText": "however"}}
    source = write_release(tmp_path / "source", [implicit, GOLD[1]])
    for old, new in zip(("relations.json", "parses.json"), names, strict=True):
        (source / old).rename(source / new)
    TASK.import_dataset(source, tmp_path / "imported", None, Reading(strict=True))
    assert blindscore.score(source, LINES).value == 1


def test_the_sense_input_of_2015_is_not_taken_for_gold():
    with pytest.raises(InputError, match="may be a system's input"):
        blindscore.load_gold([GOLD[0] | {"Sense": []}])


def gold_with(senses, text):
    lines = as_gold([line(sense=sense) for sense in senses], text="")
    return [r | {key: r[key] | {"RawText": text} for key in ("Arg1", "Arg2")} for r in lines]


@pytest.mark.parametrize(
    ("senses", "text", "given", "language", "said"),
    [
        (["Expansion", "Expansion", CONTRAST], "he came", "en", "en", ""),
        (["Expansion", "Temporal"], CHINESE + " IBM", None, "zh", ""),
        (["Causation"], "", None, "zh", ""),
        (["Causation"], CHINESE, "en", "en", "most senses are Chinese"),
        ([CONTRAST, "Expansion", "Temporal"], "he came", "zh", "zh", "most senses are English"),
        (["EntRel"], CHINESE, "en", "en", "does not look English"),
        (["Expansion"], "he came", "zh", "zh", "does not look Chinese"),
        ([CONTRAST], CHINESE, None, "en", "does not look English"),
        ([CONTRAST], THAI, None, "en", "does not look English"),
        ([CONTRAST, CONTRAST, "Causation"], "he came", None, "en", "leaves out 1 relation"),
    ],
)
def test_evidence_against_the_language_is_told(senses, text, given, language, said):
    reading = Reading()
    assert TASK.load_gold(gold_with(senses, text), given, reading).language == language
    assert [said in str(problem) for problem in reading.problems] == [True] * bool(said)


@pytest.mark.parametrize("senses", [["Expansion", "Temporal"], ["Expansion"] * 2 + [CONTRAST]])
def test_english_gold_with_bare_classes_is_not_scored_as_chinese(senses):
    with pytest.raises(InputError, match="give --language"):
        blindscore.load_gold(gold_with(senses, "he came"))


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("conll16", {}),
        ("conll16", {"metric": "scorer2016"}),
        ("conll16-sense", {}),
        ("conll16-sense", {"metric": "scorer2016"}),
    ],
)
def test_a_lenient_reading_counts_unknown_labels_as_wrong_and_reports_them(task, options):
    right = [{"ID": r["ID"], **answer} for r, answer in zip(GOLD, LINES, strict=True)]
    gold = [GOLD[0] | {"Sense": [CONTRAST, "Odd"]}, GOLD[1]]
    warnings.simplefilter("ignore", blindscore.InputWarning)
    sound, odd = (
        blindscore.score(gold, output, task=task, lenient=True, **options).counts
        for output in (right, [right[0] | {"Sense": ["Odd"]}, right[1]])
    )
    assert "unknown_labels" not in sound.facts
    assert (odd.facts["unknown_labels"], odd.totals["all"][odd.main].correct) == (1, 1)


def test_altlex_connectives_are_shown_on_request_and_nothing_else_is(tmp_path):
    task = get_task("conll16-sense")
    gold = as_gold(
        [
            line(connective=(2,), text="annotated"),
            line((5,), (6, 7, 8), (6, 7), Type="AltLex", text="that is why"),
            line((11,), (12,), Type="AltLex", text="annotated"),
        ]
    )
    gold[0]["Type"] = "Implicit"
    task.import_dataset(write_release(tmp_path / "source", gold), tmp_path / "d", None, Reading())
    shown = {}
    for name, options in {"plain": {}, "off": False, "on": True}.items():
        options = {} if name == "plain" else {"altlex_connectives": options}
        task.write_input(tmp_path / "d", tmp_path / name, Blinding(hidden=True, options=options))
        shown[name] = files_in(tmp_path / name)
    assert "altlex_connectives" in task.input_options
    assert shown["off"] == shown["plain"]
    expected, lines = (
        [*map(json.loads, shown[name].pop("relations-no-senses.json").splitlines())]
        for name in ("off", "on")
    )
    expected[1]["Connective"] = gold[1]["Connective"]
    assert (lines, shown["on"]) == (expected, shown["off"])


@pytest.mark.slow
def test_an_import_never_holds_all_documents_decoded(tmp_path):
    docs = [f"d{number}" for number in range(40)]
    gold = as_gold([line(range(12), range(12, 30), DocID=doc) for doc in docs for _ in range(10)])
    source, task = write_release(tmp_path / "source", gold, docs), get_task("conll16-sense")
    size = sum((source / name).stat().st_size for name in ("parses.json", "relations.json"))
    task.load_gold(gold[:1], None, Reading())
    task.import_dataset(write_release(tmp_path / "warm", GOLD), tmp_path / "up", None, Reading())
    tracemalloc.start()
    try:
        task.import_dataset(source, tmp_path / "imported", None, Reading())
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 3.5 * size
