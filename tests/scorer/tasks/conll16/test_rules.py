"""Properties of `rules`, and its agreement with a search of every pairing."""

from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import blindscore
from blindscore.counts import figures
from blindscore.registry import get_task
from blindscore.tasks.conll16.analysis.diagnosis import NONE, diagnose_parsing
from support.conll_records import (
    CONTRAST,
    REASON,
    RESULT,
    UNSCORABLE,
    as_gold,
    gold_lines,
    line,
    output_lines,
)

pytestmark = pytest.mark.filterwarnings("ignore::blindscore.InputWarning")

cutoffs = st.sampled_from([None, None, 0.5, 0.8])
HEADS = {"even if": 1, "If only": 0, "just days before": 2}


def counts(gold, output, **options):
    return blindscore.score(as_gold(gold), output, language="en", **options).counts


def ratios(result):
    tallies = [
        t for rows in (result.totals, result.labels) for r in rows.values() for t in r.values()
    ]
    return [
        figures(t, result.formula)[name] for t in tallies for name in ("precision", "recall", "f1")
    ]


@given(gold_lines, cutoffs, st.integers(0, 1))
def test_gold_cut_to_one_valid_sense_scores_1_in_each_scope_that_has_any(gold, cutoff, pick):
    def valid_sense(record):
        valid = [sense for sense in record["Sense"] if sense != UNSCORABLE] or [RESULT]
        return valid[pick % len(valid)]

    output = [record | {"Sense": [valid_sense(record)]} for record in gold]
    for row in counts(gold, output, cutoff=cutoff).totals.values():
        for correct, predicted, wanted in row.values():
            assert correct == predicted == wanted


@given(gold_lines, output_lines, cutoffs, st.randoms(use_true_random=False))
def test_line_order_changes_nothing(gold, output, cutoff, random):
    shuffled = [random.sample(side, len(side)) for side in (gold, output)]
    assert counts(*shuffled, cutoff=cutoff) == counts(gold, output, cutoff=cutoff)


@given(gold_lines, output_lines, cutoffs, st.sampled_from([CONTRAST, RESULT]), st.booleans())
def test_a_line_that_pairs_with_no_gold_never_raises_f1(gold, output, cutoff, sense, explicit):
    junk = line((20, 21), (23,), (22,) if explicit else (), sense)
    before, after = (counts(gold, o, cutoff=cutoff).totals for o in (output, [*output, junk]))
    for scope, row in after.items():
        for name, tally in row.items():
            assert figures(tally, "f1")["f1"] <= figures(before[scope][name], "f1")["f1"]


@given(gold_lines, output_lines, cutoffs)
def test_no_figure_exceeds_1_and_the_parts_add_up(gold, output, cutoff):
    result = counts(gold, output, cutoff=cutoff)
    assert all(0 <= ratio <= 1 for ratio in ratios(result))
    scopes = [result.totals[scope]["parser"] for scope in ("explicit", "non_explicit")]
    for parts in (scopes, result.units.values(), result.labels["all"].values()):
        assert (
            tuple(sum(part[i] for part in parts) for i in range(3))
            == result.totals["all"]["parser"]
        )


def test_control_scorer2016_breaks_those_properties():
    def old(*output):
        return counts([line()], output, metric="scorer2016")

    right, wrong, junk = line(), line(sense=REASON), line((20,), (22,), sense=RESULT)
    assert old(right, wrong) != old(wrong, right)
    assert max(ratios(old(right, junk))) > 1
    assert old(wrong, junk).totals["all"]["parser"].correct == 1
    assert [row["parser"].correct for row in old(line(connective=[2])).totals.values()] == [1, 1, 0]
    assert counts([right, wrong], [right, wrong], metric="scorer2016").units == {"d1": (1, 2, 2)}


@given(gold_lines, output_lines)
def test_a_cutoff_of_1_is_the_exact_metric(gold, output):
    assert counts(gold, output, cutoff=1) == counts(gold, output)


def most_pairs(gold, output, may_pair):
    if not gold:
        return 0
    taken = (
        1 + most_pairs(gold[1:], output[:j] + output[j + 1 :], may_pair)
        for j, p in enumerate(output)
        if gold[0]["DocID"] == p["DocID"] and may_pair(gold[0], p)
    )
    return max([most_pairs(gold[1:], output, may_pair), *taken])


@given(gold_lines, output_lines, cutoffs)
def test_counts_equal_those_of_a_search_of_every_pairing(gold, output, cutoff):
    def near(g, p, keys=("Arg1", "Arg2")):
        spans = [(set(g[key]["TokenList"]), set(p[key]["TokenList"])) for key in keys]
        least = Fraction(str(cutoff or 1))
        return all(2 * len(a & b) >= least * (len(a) + len(b)) for a, b in spans)

    def connective(g, p):
        whole, given = g["Connective"]["TokenList"], set(p["Connective"]["TokenList"])
        return set(whole[HEADS[g["text"]] :][:1] or whole) <= given <= set(whole)

    def correct(g, p):
        alike = near(g, p) and g["Type"] == p["Type"]
        return (
            alike
            and g["Sense"][0] != UNSCORABLE
            and p["Sense"][0] in g["Sense"]
            and connective(g, p)
        )

    def excused(g, p):
        return correct(g, p) or (
            near(g, p) and g["Type"] == p["Type"] and g["Sense"][0] == UNSCORABLE
        )

    totals = counts(gold, output, cutoff=cutoff).totals["all"]
    right = most_pairs(gold, output, correct)
    predicted = len(output) - (most_pairs(gold, output, excused) - right)
    assert totals["parser"] == (right, predicted, sum(g["Sense"][0] != UNSCORABLE for g in gold))
    assert totals["args"].correct == most_pairs(gold, output, near)
    assert totals["arg1"].correct == most_pairs(gold, output, lambda g, p: near(g, p, ["Arg1"]))
    explicit = [[r for r in side if r["Type"] == "Explicit"] for side in (gold, output)]
    assert totals["connective"].correct == most_pairs(*explicit, connective)


@pytest.mark.parametrize(
    ("text", "tokens", "given", "by_rules", "in_2016"),
    [
        ("two weeks after", [5, 6, 7], [6, 7], 1, 1),
        ("two weeks after", [5, 6, 7], [5, 6], 0, 0),
        ("Two  WEEKS after", [5, 6, 7], [7], 1, 0),
        ("days after", [5, 6], [6], 1, 0),
        ("typically, if", [5, 6, 7], [7], 1, 0),
        ("typically, if", [5, 6, 7], [6], 0, 1),
        ("typically, if", [5, 7], [7], 1, 1),
        ("and/or", [5, 6, 7], [5], 0, 1),
        ("two weeks after", [5, 6], [6], 0, 0),
    ],
)
def test_the_head_rule(text, tokens, given, by_rules, in_2016):
    gold, output = [line(connective=tokens, text=text)], [line(connective=given)]
    for metric, expected in (("rules", by_rules), ("scorer2016", in_2016)):
        assert counts(gold, output, metric=metric).totals["all"]["connective"].correct == expected


def test_only_a_wrong_sense_on_equal_arguments_is_off_the_confusion_matrix_diagonal():
    gold = [line(), line((5,), (7,), (6,)), line((9,), (10,), Sense=[CONTRAST, REASON])]
    output = [line(sense=RESULT), line((5,), (7,), (8,)), line((9,), (10,), sense=REASON)]
    task, reading = get_task("conll16"), blindscore.Reading()
    sides = (
        task.load_gold(as_gold(gold), "en", reading),
        task.read_output(output, "en", None, reading),
    )
    [cases] = diagnose_parsing(*sides).values()
    assert Counter(cell for case in cases for cell in case.cells) == {
        (CONTRAST, RESULT): 1,
        (CONTRAST, NONE): 1,
        (NONE, CONTRAST): 1,
        (REASON, REASON): 1,
    }
    assert counts(gold, output).labels["all"] == {
        REASON: (1, 1, 1),
        RESULT: (0, 1, 0),
        CONTRAST: (0, 1, 2),
    }


@pytest.mark.parametrize("metric", ["rules", "scorer2016"])
@pytest.mark.parametrize("cutoff", [None, 0.7])
def test_counts_hold_no_text_of_the_output(metric, cutoff):
    output = [line(), line(DocID="secret-1"), line(DocID="secret-2", sense="secret")]
    result = counts([line(), line(DocID="d2")], output, lenient=True, metric=metric, cutoff=cutoff)
    assert result.units == {"d1": (1, 1, 1), "d2": (0, 0, 1), "(unknown documents)": (0, 2, 0)}
    assert "secret" not in repr(result)


@pytest.mark.parametrize("metric", ["rules", "scorer2016"])
def test_an_unknown_sense_is_wrong_even_if_it_is_the_golds_second(metric):
    gold, output = [line(Sense=[CONTRAST, UNSCORABLE])], [line(sense=UNSCORABLE)]
    assert counts(gold, output, lenient=True, metric=metric).totals["all"]["parser"].correct == 0
