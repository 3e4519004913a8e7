import numpy as np
import pytest

import blindscore
from support.conll_records import as_gold, jsonl, line

LINES = [line(range(10), (11, 12)), line((15,), (17,), (16,))]


def test_paths_records_and_loaded_gold_score_alike(tmp_path):
    gold, output = tmp_path / "relations.json", tmp_path / "output.json"
    gold.write_text(jsonl(as_gold(LINES)))
    output.write_text(jsonl(LINES[:1]))
    scores = blindscore.score(str(gold), output)
    assert scores.value == 2 / 3
    assert blindscore.score(as_gold(LINES), iter(LINES[:1])) == scores
    loaded = blindscore.load_gold(gold)
    gold.unlink()
    assert [blindscore.score(loaded, output) for _ in range(2)] == [scores, scores]


def test_arrays_and_ranges_serve_as_token_lists():
    spans = {"Arg1": {"TokenList": np.arange(10)}, "Arg2": {"TokenList": range(11, 13)}}
    assert blindscore.score(as_gold(LINES[:1]), [LINES[0] | spans]).value == 1


def test_a_cutoff_implies_partial_match_and_is_signed():
    gold, output = as_gold(LINES[:1]), [line(range(6), (11, 12))]
    assert blindscore.score(gold, output).value == 0
    assert blindscore.score(gold, output, partial=True).value == 1
    assert blindscore.score(gold, output, cutoff=0.75).value == 1
    strict = blindscore.score(gold, output, cutoff=0.7500001)
    assert (strict.value, strict.signature.split("|")[3]) == (0, "match:partial-0.7500001")


def test_warnings_reach_the_caller():
    with pytest.warns(blindscore.InputWarning, match="repeats the relation on line 1"):
        blindscore.score(as_gold(LINES), LINES * 2)


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        (LINES[0], {}, "a list of dicts, not dict"),
        ([{"DocID": object()}], {}, "no JSON form"),
        (LINES, {"task": "conll16-sense"}, "loaded for conll16"),
        (LINES, {"cutoff": 0}, "above 0"),
        (LINES, {"metric": "rule"}, "did you mean 'rules'"),
        (LINES, {"limits": blindscore.ReadLimits(records=1)}, "more than 1 records"),
    ],
)
def test_a_wrong_argument_is_an_input_error(output, options, message):
    with pytest.raises(blindscore.InputError, match=message):
        blindscore.score(blindscore.load_gold(as_gold(LINES)), output, **options)


def test_validate_returns_even_an_unreadable_file_as_a_problem(tmp_path):
    (problem,) = blindscore.validate(tmp_path / "absent.json")
    assert problem.severity == "error"
    assert "no such file" in str(problem)


def test_every_exported_sense_is_valid_in_its_language():
    assert {code: len(senses) for code, senses in blindscore.SENSES.items()} == {"en": 15, "zh": 10}
    for language, senses in blindscore.SENSES.items():
        for sense in senses:
            problems = blindscore.validate([line(sense=sense)], language=language)
            assert not [problem for problem in problems if problem.severity == "error"]
