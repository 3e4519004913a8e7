import json
from collections import Counter

import pytest

from blindscore.counts import Tally
from blindscore.tasks.conll16.metrics.tallies import UNKNOWN_SENSE
from blindscore.tasks.conll16.presets import write_samples
from support.error_pages import CONTRAST, page_and_scores, relation, report_in, write_lines
from support.machine import SHARED

WORDS = ["word"] * 4 + ["two", "weeks", "after"] + ["word"] * 33
GOLD = relation(range(4), range(7, 11), [4, 5, 6], words=WORDS)
CASES = sorted(path.name for path in (SHARED / "conformance" / "conll16").glob("*")) or ["none"]


def report_of(folder, gold, output):
    files = write_lines(folder / "gold.json", gold), write_lines(folder / "output.json", output)
    return report_in(page_and_scores(*files)[0])


@pytest.mark.parametrize(
    ("predicted", "kinds"),
    [
        (relation(range(4), range(7, 11), [6]), [["correct"]]),
        (relation(range(3), range(7, 11), [6]), [["arg1"]]),
        (relation(range(4), range(7, 12), [6]), [["arg2"]]),
        (relation(range(7, 11), range(4), [6]), [["swapped"]]),
        (relation(range(7, 11), range(3), [6]), [["swapped", "arg1"]]),
        (relation(range(4), range(7, 11), [4, 5]), [["connective"]]),
        (relation(range(4), range(7, 11)), [["connective"]]),
        (relation(range(4), range(7, 11), [6], CONTRAST), [["sense"]]),
        (relation(range(3), range(7, 9), [], CONTRAST), [["arg1", "arg2", "connective", "sense"]]),
        (relation(range(20, 25), range(7, 11), [6]), [["arg1"]]),
        (relation([], range(7, 11), [6]), [["arg1"]]),
        (relation(range(7, 11), range(11, 20)), [["missed"], ["spurious"]]),
        (relation(range(4), range(7, 11), [6], doc="other"), [["missed"], ["spurious"]]),
    ],
)
def test_each_fault_is_named(predicted, kinds, tmp_path):
    assert [case["kinds"] for case in report_of(tmp_path, [GOLD], [predicted])["cases"]] == kinds


def test_the_nearer_of_two_attempts_is_paired_in_either_line_order(tmp_path):
    near, far = relation(range(3), range(7, 11), [6]), relation(range(1), range(7, 11), [6])
    for output in ([near, far], [far, near]):
        cases = report_of(tmp_path, [GOLD], output)["cases"]
        paired = {case["kinds"][0]: case["predicted"]["arg1"] for case in cases}
        assert paired == {"arg1": [[0, 2]], "spurious": [[0, 0]]}


def test_a_gain_is_what_the_score_rises_by_when_that_error_is_mended(tmp_path):
    right = relation(range(4), range(7, 11), [6])
    faulty = {
        "arg1": [relation(range(3), range(7, 11), [6])],
        "arg2": [relation(range(4), range(7, 9), [6])],
        "swapped": [relation(range(7, 11), range(4), [6])],
        "connective": [relation(range(4), range(7, 11))],
        "sense": [relation(range(4), range(7, 11), [6], CONTRAST)],
        "missed": [],
        "spurious": [right, right, right],
        "arg1 and sense": [relation(range(3), range(7, 11), [6], CONTRAST)],
    }
    gold = write_lines(tmp_path / "gold.json", [{**GOLD, "DocID": name} for name in faulty])

    def analysed(*mended):
        found = faulty | {name: [right] for name in mended}
        lines = [{**line, "DocID": name} for name in found for line in found[name]]
        return page_and_scores(gold, write_lines(tmp_path / "output.json", lines))

    page, scores = analysed()
    costs = report_in(page)["costs"]
    assert len(costs) == 7
    assert costs == sorted(costs, key=lambda cost: -cost["gain"])
    for cost in costs:
        having = [name for name in faulty if cost["kind"] in name]
        assert cost["gain"] == pytest.approx(analysed(cost["kind"])[1].value - scores.value)
        assert cost["most"] == pytest.approx(analysed(*having)[1].value - scores.value)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_counts_agree_with_the_score(name, shared):
    folder = shared / "conformance" / "conll16" / name
    gold = folder / json.loads((folder / "expected.json").read_text())["gold"]
    task = "conll16-sense" if name.startswith("sense-") else "conll16"
    page, scores = page_and_scores(gold, folder / "output.json", task)
    report, counts = report_in(page), scores.counts

    cases = [case for case in report["cases"] if case["kinds"] != ["unscored"]]
    assert all(case["kinds"] for case in cases)
    assert counts.totals["all"][counts.main] == Tally(
        correct=sum(case["kinds"] == ["correct"] for case in cases),
        predicted=sum(case["predicted"] is not None for case in cases),
        gold=sum(case["gold"] is not None for case in cases),
    )
    assert float(report["figures"][0][1][:-1]) == pytest.approx(100 * scores.value, abs=0.00501)

    diagonal, columns, rows = Counter(), Counter(), Counter()
    for gold_sense, predicted_sense, count in report["confusion"]:
        diagonal[gold_sense] += count * (gold_sense == predicted_sense)
        columns[predicted_sense] += count
        rows[gold_sense] += count
    senses = {*rows, *columns} - {"none"}
    by_sense = {sense: Tally(diagonal[sense], columns[sense], rows[sense]) for sense in senses}
    assert by_sense == {sense: tally for sense, tally in counts.labels["all"].items() if any(tally)}


def test_unknown_senses_share_the_column_that_the_score_gives_them(tmp_path):
    output = [relation([30], [31], sense=sense) for sense in ("Odd", "Odder")]
    assert ["none", UNKNOWN_SENSE, 2] in report_of(tmp_path, [GOLD], output)["confusion"]


def test_text_is_rebuilt_from_gold_whose_numbers_were_saved_as_text(tmp_path):
    tokens = [list(map(str, token)) for token in GOLD["Connective"]["TokenList"]]
    saved = {**GOLD, "Connective": {**GOLD["Connective"], "TokenList": tokens}}
    assert words_in(report_of(tmp_path, [saved], []))["d", 6] == "after"


def words_in(report):
    return {
        (document["name"], start + offset): word.strip()
        for document in report["documents"]
        for start, words in document["stretches"]
        for offset, word in enumerate(words)
    }


@pytest.mark.parametrize("dataset", ["en-dev", "zh-dev"])
def test_without_parses_every_quoted_word_is_rebuilt(dataset, tmp_path):
    write_samples(tmp_path)
    gold = tmp_path / dataset / "relations.json"
    whole = report_in(page_and_scores(gold, gold)[0])
    gold.with_name("parses.json").unlink()
    rebuilt = report_in(page_and_scores(gold, gold)[0])
    assert (whole["rebuilt"], rebuilt["rebuilt"]) == (False, True)
    assert words_in(rebuilt).items() < words_in(whole).items()
    assert words_in(rebuilt).keys() >= {
        (line["DocID"], token[2])
        for line in map(json.loads, gold.read_text().splitlines())
        for part in ("Arg1", "Arg2", "Connective")
        for token in line[part]["TokenList"]
    }
