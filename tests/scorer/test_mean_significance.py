from fractions import Fraction
from itertools import product
from math import sqrt
from statistics import variance

import pytest
from scipy.stats import t

from blindscore import InputError
from blindscore.counts import Counts, Tally
from blindscore.significance import compare_means

A = {
    "x": [(3, 4, 5)],
    "y": [(1, 2, 4), (5, 6, 6), (2, 2, 3)],
    "z": [(9, 9, 9), (4, 8, 7), (1, 1, 2)],
}
B = {
    "x": [(1, 4, 5)],
    "y": [(2, 5, 4), (3, 3, 6), (0, 1, 3)],
    "z": [(6, 9, 9), (6, 7, 7), (0, 3, 2)],
}


def counted(sets, formula="f1"):
    """Unit names repeat between the datasets."""
    return {
        name: Counts(
            formula=formula,
            main="m",
            totals={"all": {"m": Tally(*map(sum, zip(*units, strict=True)))}},
            units={str(number): Tally(*unit) for number, unit in enumerate(units)},
        )
        for name, units in sets.items()
    }


def test_p_agrees_with_trying_every_swap():
    def f1(units):
        return Fraction(2 * sum(u[0] for u in units), sum(u[1] + u[2] for u in units))

    def differences(a, b):
        swapped = product(*([pair, pair[::-1]] for pair in zip(a, b, strict=True)))
        return [f1([p[0] for p in pairs]) - f1([p[1] for p in pairs]) for pairs in swapped]

    every = [abs(sum(parts)) for parts in product(*(differences(A[n], B[n]) for n in A))]
    exact = sum(one >= every[0] for one in every) / len(every)
    [pair] = compare_means({"a": counted(A), "b": counted(B)}, shuffles=99_999).pairs
    assert pair.difference == pytest.approx(float(every[0] / 3))
    assert pair.p == pytest.approx(exact, abs=0.004)
    assert compare_means({"a": counted(A), "b": counted(A)}).pairs[0].p == 1


def test_for_accuracy_the_interval_is_welchs():
    marks = {"x": [1, 0] * 6, "y": [1, 0, 0] * 10}
    sets = {name: [(mark, 1, 1) for mark in own] for name, own in marks.items()}
    [estimate] = compare_means({"a": counted(sets, "accuracy")}).systems
    x, y = (variance(own) / len(own) for own in marks.values())
    reach = t.ppf(0.975, (x + y) ** 2 / (x**2 / 11 + y**2 / 29)) * sqrt(x + y) / 2
    assert (estimate.low, estimate.high) == pytest.approx((5 / 12 - reach, 5 / 12 + reach))


def test_a_dataset_of_one_unit_may_have_any_score():
    rest = {"y": [(1, 2, 2), (1, 2, 3)] * 10}
    [alone] = compare_means({"a": counted(rest)}).systems
    both = compare_means({"a": counted(rest | {"x": A["x"]})})
    [mean] = both.systems
    assert (mean.low, mean.high) == pytest.approx((alone.low / 2, (alone.high + 1) / 2))
    assert "one item" in both.note


def test_means_over_different_datasets_are_not_compared():
    with pytest.raises(InputError, match="different datasets"):
        compare_means({"a": counted(A), "b": counted({"x": B["x"]})})
