import random
import subprocess
import sys
import tracemalloc
from fractions import Fraction
from itertools import product
from math import sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from blindscore.counts import Counts, Tally
from blindscore.problems import InputError
from blindscore.significance import compare_counts, holm

FORMULAS = ["accuracy", "f1", "f1-2016"]


def summed(tallies):
    return Tally(*map(sum, zip((0, 0, 0), *tallies, strict=True)))


def counts_of(tallies, formula="f1"):
    named = tallies if isinstance(tallies, dict) else dict(enumerate(tallies))
    units = {str(name): Tally(*tally) for name, tally in named.items()}
    totals = {"all": {"main": summed(units.values())}}
    return Counts(formula=formula, main="main", totals=totals, units=units)


def answers(rights):
    return counts_of([(int(right), 1, 1) for right in rights], "accuracy")


def pair_of(a, b, **options):
    return compare_counts({"a": a, "b": b}, **options).pairs[0]


def exact_score(tallies, formula):
    correct, predicted, gold = summed(tallies)
    if formula == "accuracy":
        return Fraction(correct, gold) if gold else 0
    if formula == "f1":
        return Fraction(2 * correct, predicted + gold) if predicted + gold else 0
    precision = Fraction(correct, predicted) if predicted else Fraction(1)
    recall = Fraction(correct, gold) if gold else Fraction(1)
    return 2 * precision * recall / (precision + recall) if precision + recall else 0


def exact_p(a, b, formula):
    def distance(swaps):
        sides = [(y, x) if swap else (x, y) for x, y, swap in zip(a, b, swaps, strict=True)]
        left, right = zip(*sides, strict=True)
        return abs(exact_score(left, formula) - exact_score(right, formula))

    observed = distance([False] * len(a))
    everything = product([False, True], repeat=len(a))
    return sum(distance(swaps) >= observed for swaps in everything) / 2 ** len(a)


def within_monte_carlo_error(p, exact):
    return abs(p - exact) <= 4.5 * sqrt(exact * (1 - exact) / 9999) + 1e-4 * (exact < 1)


def random_system(rng, golds, formula, skill=0.5):
    tallies = []
    for gold in golds:
        predicted = gold if formula == "accuracy" else rng.randint(gold // 2, gold + 3)
        correct = sum(rng.random() < skill for _ in range(min(gold, predicted)))
        tallies.append((correct, predicted, gold))
    return counts_of(tallies, formula)


small_tallies = st.tuples(*[st.integers(0, 3)] * 3)


@pytest.mark.slow
@pytest.mark.parametrize("formula", FORMULAS)
@settings(max_examples=60)
@given(units=st.lists(st.tuples(small_tallies, small_tallies), min_size=1, max_size=6))
def test_small_cases_agree_with_exact_enumeration(formula, units):
    a, b = zip(*units, strict=True)
    p = pair_of(counts_of(a, formula), counts_of(b, formula)).p
    assert within_monte_carlo_error(p, exact_p(a, b, formula))


@pytest.mark.slow
@pytest.mark.parametrize("formula", FORMULAS)
def test_a_true_null_is_rejected_about_one_time_in_twenty(formula):
    rng = random.Random(formula)
    p_values = []
    for seed in range(60):
        golds = [rng.randint(20, 60) for _ in range(25)]
        systems = {str(n): random_system(rng, golds, formula) for n in range(20)}
        pairs = compare_counts(systems, shuffles=999, seed=seed).pairs
        # Ten pairs that share no system, so that the trials are independent.
        p_values += [pair.p for pair in pairs if int(pair.a) + int(pair.b) == 19]
    assert len(p_values) == 600
    assert 0.025 <= sum(p <= 0.05 for p in p_values) / 600 <= 0.075
    assert 0.42 <= sum(p <= 0.5 for p in p_values) / 600 <= 0.56


def test_accuracy_agrees_with_the_sign_test():
    a = answers([1] * 40 + [0] * 25 + [1] * 300)
    b = answers([0] * 40 + [1] * 25 + [1] * 300)
    assert within_monte_carlo_error(pair_of(a, b).p, stats.binomtest(40, 65).pvalue)


@pytest.mark.parametrize("formula", FORMULAS)
def test_identical_systems_give_p_of_one(formula):
    system = random_system(random.Random(1), [7, 13, 29, 31, 3, 11, 17], formula)
    pair = pair_of(system, system)
    assert (pair.difference, pair.p, pair.p_adjusted, pair.significant) == (0, 1, 1, False)


def test_rounding_does_not_break_a_tie():
    # One item apart is as close as these can get, though 0.3 - 0.2 < 0.4 - 0.3 in doubles.
    a = answers([1, 1, 1, 1, 0, 0, 0, 0, 0, 0])
    b = answers([0, 0, 0, 0, 1, 1, 1, 0, 0, 0])
    assert pair_of(a, b).p == 1


def test_a_difference_too_small_for_a_tolerance_is_not_a_tie():
    big = 10**12
    a = [(big, 2 * big, 2 * big)] + [(1, 1, 1)] * 4
    b = [(big, 2 * big, 2 * big)] + [(0, 1, 1)] * 4
    assert within_monte_carlo_error(pair_of(counts_of(a), counts_of(b)).p, 2 / 16)


def test_the_smallest_p_counts_the_observed_split():
    assert pair_of(answers([1] * 60), answers([0] * 60), shuffles=99).p == 1 / 100


def test_more_shuffles_than_one_batch_are_all_counted():
    p = pair_of(answers([1, 1, 1]), answers([0, 0, 0]), shuffles=25_003).p
    assert within_monte_carlo_error(p, 1 / 4)


def test_other_systems_and_order_change_no_interval_and_no_raw_p():
    rng = random.Random(2)
    a, b, *others = (random_system(rng, range(5, 25), "f1") for _ in range(8))
    b = counts_of(dict(reversed(b.units.items())) | {"only b": (0, 4, 0)})
    stray = counts_of({"00": (0, 9, 0), **others[0].units})
    alone = compare_counts({"a": a, "b": b})
    crowd = compare_counts(
        {"stray": stray, "b": b, **{str(n): s for n, s in enumerate(others)}, "a": a}
    )
    assert set(alone.systems) <= set(crowd.systems)
    (turned,) = (pair for pair in crowd.pairs if (pair.a, pair.b) == ("b", "a"))
    assert (turned.p, turned.difference) == (alone.pairs[0].p, -alone.pairs[0].difference)


def test_a_missing_unit_counts_as_zeros():
    rest = {f"d{n}": (n % 3, 4, 5) for n in range(9)}
    other = counts_of(dict.fromkeys(rest, (2, 3, 5)) | {"extra": (0, 6, 0)})
    spelled_out = counts_of(rest | {"extra": (0, 0, 0)})
    assert compare_counts({"a": counts_of(rest), "b": other}) == compare_counts(
        {"a": spelled_out, "b": other}
    )


def test_the_seed_decides_the_result():
    rng = random.Random(3)
    systems = {name: random_system(rng, range(5, 25), "f1") for name in "ab"}
    first, again, other = (compare_counts(systems, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first.pairs != other.pairs
    assert first.systems == other.systems


def interval_of(counts):
    (estimate,) = compare_counts({"a": counts}).systems
    return [estimate.low, estimate.high]


def test_an_accuracy_interval_is_student_s_for_a_mean():
    rights = [1] * 327 + [0] * 173
    expected = stats.ttest_1samp(rights, 0).confidence_interval()
    assert interval_of(answers(rights)) == pytest.approx(list(expected))


@pytest.mark.parametrize("formula", FORMULAS)
def test_an_interval_follows_from_the_scores_without_each_unit(formula):
    system = random_system(random.Random(4), range(15, 23), formula)
    tallies = list(system.units.values())
    whole = exact_score(tallies, formula)
    rest = (exact_score(tallies[:n] + tallies[n + 1 :], formula) for n in range(8))
    error = stats.sem([float(8 * whole - 7 * score) for score in rest])
    assert interval_of(system) == pytest.approx(stats.t.interval(0.95, 7, float(whole), error))


def test_intervals_from_six_documents_cover_the_truth():
    rng = np.random.default_rng(0)
    gold = rng.integers(15, 60, (1500, 6))
    correct = rng.binomial(gold, rng.beta(8, 12, gold.shape))
    samples = np.stack([correct, gold, gold], axis=2).tolist()
    intervals = [interval_of(counts_of(sample)) for sample in samples]
    assert 0.93 <= np.mean([low <= 0.4 <= high for low, high in intervals]) <= 0.97


@pytest.mark.parametrize("right", [0, 40])
def test_all_right_or_all_wrong_gets_the_exact_binomial_interval(right):
    expected = stats.binomtest(right, 40).proportion_ci()
    assert interval_of(answers(n < right for n in range(40))) == pytest.approx(list(expected))


def test_documents_that_score_alike_do_not_give_a_point():
    low, high = interval_of(counts_of([(n, 3 * n, 3 * n) for n in range(1, 8)]))
    assert 0 < low < 0.3 < 0.4 < high < 1


@pytest.mark.parametrize("tallies", [[(3, 9, 9)], [(3, 9, 9), (6, 9, 9)]])
def test_one_or_two_documents_say_nothing_and_the_note_says_so(tallies):
    assert interval_of(counts_of(tallies)) == [0, 1]
    note = compare_counts({"a": counts_of(tallies)}, unit="document").note
    assert note == "intervals from fewer than 6 documents are unreliable"


def test_a_2016_score_above_one_lies_inside_its_interval():
    low, high = interval_of(counts_of([(n, 5, 5) for n in range(6, 12)], "f1-2016"))
    assert low < 1.7 < high


@pytest.mark.parametrize(
    ("right", "units", "margin"), [(1, 40, 0.1), (30, 40, None), (470, 500, None), (495, 500, 0.02)]
)
def test_a_score_near_an_end_gets_a_note(right, units, margin):
    note = compare_counts({"a": answers(n < right for n in range(units))}).note
    assert note == (margin and f"intervals may be too narrow for scores within {margin} of 0 or 1")


def test_chosen_pairs_keep_their_raw_p_and_are_corrected_among_themselves():
    rng = random.Random(6)
    systems = {str(n): random_system(rng, range(5, 25), "f1", 0.4 + n / 20) for n in range(5)}
    every, some = compare_counts(systems), compare_counts(systems, pairs=[(0, 1), (0, 4)])
    assert (every.every_pair, some.every_pair) == (True, False)
    assert [pair.p for pair in some.pairs] == [every.pairs[0].p, every.pairs[3].p]
    assert some.pairs[1].p_adjusted == 2 * some.pairs[1].p


def test_only_a_pair_with_a_small_p_gets_every_batch_of_shuffles():
    systems = {str(right): answers(n < right for n in range(40)) for right in (35, 32, 5)}
    stopped = compare_counts(systems, shuffles=29_999, enough=20).pairs
    assert stopped[0].p == compare_counts(systems, shuffles=10_000).pairs[0].p
    assert stopped[0].p != compare_counts(systems, shuffles=29_999).pairs[0].p
    assert stopped[1].p == 1 / 30_000


def test_holm_steps_down_and_stays_monotone():
    raw = [Fraction(n, 1000) for n in (10, 40, 30, 5, 600, 700)]
    assert holm(raw) == [Fraction(n, 1000) for n in (50, 120, 120, 30, 1000, 1000)]


@pytest.mark.parametrize(
    ("systems", "units", "shuffles", "note"),
    [
        (2, 5, 9999, "too few units to reach significance at 0.05: that takes 6 documents"),
        (2, 6, 9999, None),
        (3, 6, 9999, "too few units to reach significance at 0.05 over 3 pairs: that takes 7"),
        (3, 7, 9999, None),
        (2, 30, 18, "too few shuffles to reach significance at 0.05: that takes 19"),
        (2, 30, 19, None),
    ],
)
def test_says_when_significance_is_out_of_reach(systems, units, shuffles, note):
    counts = {str(n): counts_of([(n + 1, 5, 5)] * units) for n in range(systems)}
    comparison = compare_counts(counts, unit="document", shuffles=shuffles)
    assert comparison.note is None if note is None else comparison.note.startswith(note)
    assert [pair.significant for pair in comparison.pairs] == [note is None] * len(comparison.pairs)


def test_no_systems_and_no_units_give_a_result():
    assert compare_counts({}).systems == ()
    empty = compare_counts({"a": counts_of([]), "b": counts_of([])})
    assert (empty.systems[0].high, empty.pairs[0].p) == (0, 1)


def test_different_metrics_are_refused():
    with pytest.raises(InputError, match="different metrics"):
        pair_of(counts_of([(1, 1, 1)], "f1"), answers([1]))


def test_memory_does_not_grow_with_units_times_shuffles():
    rng = random.Random(5)
    systems = {name: answers(rng.random() < 0.6 for _ in range(4000)) for name in "ab"}
    tracemalloc.start()
    compare_counts(systems)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4000 * 9999 * 8 / 5


@pytest.mark.parametrize(("module", "heavy"), [("comparison", "numpy"), ("significance", "scipy")])
def test_importing_leaves_out_heavy_libraries(module, heavy):
    code = f"import sys, blindscore.{module}; sys.exit({heavy!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
