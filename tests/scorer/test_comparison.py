import pytest
from scipy import stats

from blindscore import InputError, InputWarning, compare, load_gold
from blindscore.api import measure_gap
from support.two_choice import items, scored, written

GOLD = items([0, 1] * 20)


def answers(wrong=(), **extra):
    return [
        {"idx": item["idx"], "label": item["label"] ^ (item["idx"] in wrong), **extra}
        for item in GOLD
    ]


def test_outputs_are_named_by_key_path_or_place(tmp_path):
    file = written(tmp_path / "a.json", answers())
    by_key = compare(GOLD, {"mine": file, "yours": answers(range(10))}, task="copa")
    assert [(s.name, s.score) for s in by_key.systems] == [("mine", 1), ("yours", 0.75)]
    listed = compare(iter(GOLD), [file, answers(), file], task="copa")
    assert [s.name for s in listed.systems] == [str(file), "output 2", f"{file} (3)"]


@pytest.mark.parametrize(("outputs", "message"), [([GOLD], "at least two"), ("ab", "as a list")])
def test_one_output_is_no_comparison(outputs, message):
    with pytest.raises(InputError, match=message):
        compare(GOLD, outputs, task="copa")


def test_outputs_are_read_as_score_reads_them():
    gold, outputs = load_gold(GOLD, task="copa"), [answers(), [{"idx": 0}, *answers()[1:]]]
    with pytest.raises(InputError, match="--lenient"):
        compare(gold, outputs)
    with pytest.warns(InputWarning, match="counts as wrong"):
        comparison = compare(gold, outputs, lenient=True)
    assert comparison.systems[1].score == 39 / 40
    assert "lenient:yes" in comparison.signature


def test_a_gap_is_tested_item_by_item():
    gap = measure_gap(scored(GOLD, answers(range(12))), scored(GOLD[::-1], answers(range(1, 20))))
    assert (gap.a.score, gap.b.score) == (28 / 40, 21 / 40)
    assert gap.difference == pytest.approx(7 / 40)
    assert gap.p == pytest.approx(stats.binomtest(1, 9).pvalue, abs=0.007)
    assert (gap.significant, gap.note) == (True, None)


def test_a_gap_needs_the_same_items():
    with pytest.raises(InputError, match="40 and 39, of which 39 have the same id"):
        measure_gap(scored(GOLD, answers()), scored(GOLD[1:], answers()[1:]))


def test_a_gap_between_protocols_says_so():
    a, b = answers(range(10)), answers(range(10), protocol="generated")
    gap = measure_gap(scored(GOLD, a), scored(GOLD, b))
    assert gap.note == "the results mix protocols: not stated, generated"
