"""What a plug-in counts is checked before anything ranks by it."""

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from blindscore import Counts, InputError, Reading, Scores, Tally
from blindscore.tasks.conll16.tasks import ParsingTask
from support.conll_records import as_gold, line

SOUND = Counts(
    formula="f1",
    main="m",
    totals={"all": {"m": Tally(3, 4, 5)}},
    units={"1": Tally(1, 2, 2), "2": Tally(2, 2, 3)},
    facts={"share": 0.5, "lines": 1},
)


class Counting(ParsingTask):
    name = "plug"

    def count(self, gold, predictions, metric, cutoff):
        return predictions


class OwnScore:
    def score(self, gold, predictions, metric=None, **options):
        return Scores(task="plug", language="en", metric="m", signature="", counts=predictions)


class Overriding(OwnScore, Counting):
    pass


def scored(task, counts):
    return task().score(task().load_gold(as_gold([line()]), None, Reading()), counts).counts


def only(tally, **changes):
    return replace(SOUND, totals={"all": {"m": tally}}, units={"secret": tally}, **changes)


@pytest.mark.parametrize("task", [Counting, Overriding])
@pytest.mark.parametrize(
    ("counts", "field"),
    [
        ({"formula": "f1"}, "in place of Counts"),
        (replace(SOUND, formula="macro-f1"), "Counts.formula"),
        (replace(SOUND, main="other"), "Counts.main"),
        (replace(SOUND, totals={"every": SOUND.totals["all"]}), "Counts.main"),
        (replace(SOUND, units={}), "Counts.units do not add up"),
        (replace(SOUND, units={"1": Tally(3, 4, 4)}), "Counts.units do not add up"),
        (replace(SOUND, units=list(SOUND.units.values())), "Counts.units is a list"),
        (replace(SOUND, units={1: (1, 2, 2), "1": (2, 2, 3)}), "Counts.units needs distinct"),
        (replace(SOUND, units={"a": (4, 4, 5), "b": (-1, 0, 0)}), "Counts.units.*`correct`"),
        (only(Tally(0.5, 1, 1)), "Counts.totals.*`correct`"),
        (only(Tally(1, float("nan"), 1)), "`predicted`"),
        (only(Tally(1, 1, float("inf"))), "`gold`"),
        (only(Tally(1, 1, 2**70)), "`gold`"),
        (only(Tally("1", 1, 1)), "`correct`"),
        (only((1, 1)), "not Tally"),
        (only(Tally(2, 1, 2)), "above its `predicted`"),
        (only(Tally(2, 2, 1), formula="accuracy"), "above its `gold`"),
        (replace(SOUND, labels={"all": {"a": Tally(2, 1, 1)}}), "Counts.labels"),
        (replace(SOUND, facts={"loss": float("nan")}), r"Counts.facts\['loss'\]"),
        (replace(SOUND, facts={"seen": [1]}), r"Counts.facts\['seen'\]"),
    ],
)
def test_unsound_counts_are_refused_by_task_and_field(task, counts, field):
    with pytest.raises(InputError, match=f"the task plug has a fault.*{field}") as raised:
        scored(task, counts)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("task", [Counting, Overriding])
def test_harmless_types_become_plain_ones_that_can_be_stored(task):
    loose = replace(
        SOUND,
        totals={np.str_("all"): {"m": np.array([3.0, 4, 5])}},
        units={1: (np.True_, np.int64(2), 2.0), np.int32(2): [2, 2, 3]},
        facts={"share": np.float32(0.5), "lines": np.int64(1)},
    )
    assert msgspec.json.encode(scored(task, loose)) == msgspec.json.encode(SOUND)


def test_the_formula_of_2016_may_count_more_correct_than_predicted():
    counts = only(Tally(2, 1, 1), formula="f1-2016")
    assert scored(Counting, counts) == counts
