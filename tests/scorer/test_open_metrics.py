"""Any metric gets intervals and tests. The references here score every variation from scratch."""

import json
import random
from itertools import product
from math import sqrt
from statistics import fmean, pvariance

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace
from scipy import stats
from sklearn.metrics import f1_score

from blindscore import (
    Counts,
    InputError,
    Metric,
    Scores,
    Tally,
    compare,
    macro_f1_counts,
    mean_counts,
    score,
    stated_counts,
)
from blindscore.api import measure_gap
from blindscore.checked_counts import checked_counts
from blindscore.cli import score as commands
from blindscore.counts import rounded
from blindscore.resampling.interface import Shuffles
from blindscore.significance import compare_counts, compare_means
from support.open_metrics import RMSE, Regression


def named(values):
    return {f"u{n}": value for n, value in enumerate(values)}


def plain_macro_f1(pairs):
    def f1(label):
        right = sum(a == b == label for a, b in pairs)
        return 2 * right / sum((a == label) + (b == label) for a, b in pairs)

    return fmean(map(f1, {label for pair in pairs for label in pair} - {""}))


def plain_rmse(errors):
    return sqrt(fmean(error**2 for error in errors))


def rmse_counts(errors, metric=RMSE):
    return metric.counts(named((error**2, 1) for error in errors))


def labelled(draw, size):
    """Wrong labels are the gold's, shared strays, strays that occur once, or missing."""
    gold = draw.choices("abcd", weights=[6, 3, 2, 1], k=size)
    return [
        [
            (one, draw.choice([one, one, "a", "b", "x", "", f"lone {n}"]))
            for n, one in enumerate(gold)
        ]
        for _ in range(3)
    ]


def reals(draw, size):
    return [[draw.gauss(shift, 40) for _ in range(size)] for shift in (-90, -70, -60)]


KINDS = {
    "macro-f1": (labelled, plain_macro_f1, lambda units: macro_f1_counts(named(units))),
    "mean": (reals, fmean, lambda units: mean_counts("Gain", named(units))),
    "custom": (reals, plain_rmse, rmse_counts),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_intervals_are_the_jackknifes(kind, seed):
    make, plain, counts = KINDS[kind]
    systems = make(random.Random(seed), 25)
    result = compare_counts(named(map(counts, systems)), metric=RMSE, shuffles=1)
    for units, estimate in zip(systems, result.systems, strict=True):
        rest = [plain(units[:n] + units[n + 1 :]) for n in range(25)]
        reach = stats.t.ppf(0.975, 24) * sqrt(24 * pvariance(rest))
        low = plain(units) - reach
        expected = (plain(units), low if kind == "mean" else max(0, low), plain(units) + reach)
        assert (estimate.score, estimate.low, estimate.high) == pytest.approx(expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_p_is_that_of_trying_every_swap(kind, seed):
    make, plain, counts = KINDS[kind]
    systems = make(random.Random(seed), 8)
    a, b, _ = systems
    if kind == "macro-f1" and seed == 2:  # Variants of a dataset may differ in their gold.
        b[0] = ("e", "a")
    swapped = (
        zip(
            *[(y, x) if swap else (x, y) for x, y, swap in zip(a, b, swaps, strict=True)],
            strict=True,
        )
        for swaps in product((False, True), repeat=8)
    )
    observed = abs(plain(a) - plain(b))
    exact = fmean(abs(plain(left) - plain(right)) >= observed - 1e-9 for left, right in swapped)
    p = compare_counts(named(map(counts, systems)), metric=RMSE).pairs[0].p
    assert p == pytest.approx(exact, abs=0.02)
    assert compare_counts(named(map(counts, [a, b])), metric=RMSE).pairs[0].p == p


@pytest.mark.parametrize("kind", KINDS)
def test_a_mean_over_datasets_resamples_within_each(kind):
    make, plain, counts = KINDS[kind]
    draw = random.Random(5)
    (a1, b1, _), (a2, b2, _) = make(draw, 4), make(draw, 5)

    def difference(swaps):
        pairs = [p[:: 1 - 2 * s] for *p, s in zip(a1 + a2, b1 + b2, swaps, strict=True)]
        left, right = zip(*pairs, strict=True)
        return plain(left[:4]) + plain(left[4:]) - plain(right[:4]) - plain(right[4:])

    every = [abs(difference(swaps)) for swaps in product((0, 1), repeat=9)]
    systems = {"a": named(map(counts, [a1, a2])), "b": named(map(counts, [b1, b2]))}
    (pair,) = compare_means(systems, metric=RMSE).pairs
    assert pair.difference == pytest.approx(difference([0] * 9) / 2)
    assert pair.p == pytest.approx(fmean(one >= every[0] - 1e-9 for one in every), abs=0.02)


def test_a_mean_of_zeros_and_ones_is_tested_as_accuracy_is():
    def tallied(right):
        totals = {"all": {"m": Tally(sum(right), len(right), len(right))}}
        units = named(Tally(one, 1, 1) for one in right)
        return Counts(formula="accuracy", main="m", totals=totals, units=units)

    systems = [[int(n % step > 0) for n in range(1, 41)] for step in (2, 5, 99)]
    means = compare_counts(named(mean_counts("Share", named(one)) for one in systems))
    assert means == compare_counts(named(map(tallied, systems)))


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_the_scale_of_a_metric_changes_no_test(scale):
    systems = reals(random.Random(0), 7)

    def compared(factor):
        return compare_counts(
            named(rmse_counts([e * factor for e in s]) for s in systems), metric=RMSE
        )

    plain, scaled = compared(1), compared(scale)
    assert [pair.p for pair in scaled.pairs] == [pair.p for pair in plain.pairs]
    assert scaled.systems[0].high / scale == pytest.approx(plain.systems[0].high)
    assert float(rounded(1e10 * scaled.systems[0].score)) >= 0


def test_a_system_with_many_labels_of_its_own_changes_no_other_pairs_p():
    a, b, _ = labelled(random.Random(0), 80)
    wild = [(gold, f"stray {n // 2}") for n, (gold, _) in enumerate(a)]
    counts = [macro_f1_counts(named(one)) for one in (a, b, wild)]
    two, three = (compare_counts(named(counts[:n]), shuffles=999).pairs[0] for n in (2, 3))
    assert 0.01 < two.p == three.p < 1


def test_a_vectorized_metric_gives_the_same():
    fast = replace(RMSE, score=lambda sums: np.sqrt(sums[0] / sums[1]), vectorized=True)
    counts = named(map(rmse_counts, reals(random.Random(1), 9)))
    assert compare_counts(counts, metric=fast) == compare_counts(counts, metric=RMSE)


def test_shuffles_are_the_same_in_whatever_pieces_they_come():
    whole = Shuffles("seed/", 0, 100)
    pieces = [some.swaps("abc") for some in whole.split(13)]
    assert (np.hstack(pieces) == whole.swaps("abc")).all()


def test_what_an_unbounded_interval_cannot_show_is_said():
    same = compare_counts({name: mean_counts("Gain", named([-5.5] * 8)) for name in "ab"})
    assert (same.systems[0].low, same.systems[0].high, same.pairs[0].p) == (-5.5, -5.5, 1)
    assert "no width" in same.note
    lone = compare_counts({"a": mean_counts("Gain", {"only": -5.5})})
    assert (lone.systems[0].low, lone.systems[0].high) == (None, None)
    assert "no interval" in lone.note


def test_a_metric_with_no_value_on_some_units_gets_no_interval_and_no_false_significance():
    ratio = Metric(name="Ratio", score=lambda sums: sums[0] / sums[1])
    a, b = ([(n, int(n == at)) for n in range(8)] for at in (0, 1))
    result = compare_counts(
        {"a": ratio.counts(named(a)), "b": ratio.counts(named(b))}, metric=ratio
    )
    assert (result.systems[0].low, result.pairs[0].p) == (None, 1)


@pytest.mark.parametrize(
    ("counts", "metric", "message"),
    [
        (stated_counts("BLEU", 31.2), None, "no score for each item"),
        (rmse_counts([3, 4]), None, "metric has changed"),
        (rmse_counts([3, 4]), replace(RMSE, score=sum), "metric has changed"),
    ],
)
def test_scores_that_cannot_be_resampled_are_refused(counts, metric, message):
    with pytest.raises(InputError, match=message):
        compare_counts({"a": counts, "b": counts}, metric=metric)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: RMSE.counts({"secret": (float("nan"), 1)}), "statistic is not a finite number"),
        (lambda: RMSE.counts({"secret": (1, 1), "b": (1,)}), "equally many statistics"),
        (lambda: RMSE.counts({}), "at least one unit"),
        (lambda: RMSE.counts({"secret": (1, 0)}), "score under RMSE is not a finite"),
        (lambda: mean_counts("M", {"secret": 3}, lowest=0, highest=1), "beyond its"),
        (lambda: stated_counts("M", 1, figures={"loss": float("inf")}), "loss.*not a finite"),
        (lambda: stated_counts("M", 1, higher_is_better="no"), "True or False"),
    ],
)
def test_unsound_measurements_are_the_tasks_fault(make, message):
    with pytest.raises(InputError, match=message) as raised:
        checked_counts(make(), "plug")
    assert "secret" not in str(raised.value)


@pytest.fixture
def files(tmp_path):
    arrays = {"gold": [0] * 8, "near": [1, -2] * 4, "far": [30, 40] * 4}
    for name, numbers in arrays.items():
        (tmp_path / name).write_text(json.dumps(numbers))
    return [tmp_path / name for name in arrays]


def test_a_task_that_no_package_registers_is_scored_and_compared(files):
    gold, near, far = files
    task = Regression()
    scores = score(gold, near, task=task)
    assert msgspec.json.decode(msgspec.json.encode(scores), type=Scores) == scores
    printed = scores.to_dict()
    assert printed["scores"] == {"all": {"rmse": {"value": sqrt(2.5)}}}
    assert (printed["higher_is_better"], printed["figures"]) == (False, {"bias": -4})
    result = compare(gold, [near, far], task=task)
    assert (result.higher_is_better, result.pairs[0].significant) == (False, True)
    gap = measure_gap(scores, score(gold, far, task=task), metric=RMSE)
    assert (gap.p, gap.higher_is_better) == (result.pairs[0].p, False)


def test_the_command_shows_the_direction_and_the_figures(files, monkeypatch):
    monkeypatch.setattr("blindscore.registry._load", lambda name: Regression())
    shown = CliRunner().invoke(commands.score, [*map(str, files[:2])], catch_exceptions=False)
    assert shown.stdout.startswith(
        "RMSE: 1.5811 (lower is better)\nbias (does not rank): -4.0000\n"
    )


def test_a_metric_that_its_task_does_not_list_is_the_tasks_fault(files):
    task = Regression()
    task.open_metrics = {}
    with pytest.raises(InputError, match="`open_metrics` must map 'rmse'"):
        score(*files[:2], task=task)


def test_the_plain_macro_f1_here_is_scikit_learns():
    for pairs in labelled(random.Random(0), 30):
        labels = sorted({label for pair in pairs for label in pair} - {""})
        expected = f1_score(*zip(*pairs, strict=True), labels=labels, average="macro")
        assert plain_macro_f1(pairs) == pytest.approx(expected)
