"""The tasks that rank by accuracy over labels also give macro-F1."""

import random

import pytest
from sklearn.metrics import f1_score

from blindscore import SENSES, score
from support.conll_records import as_gold, line
from support.disrpt import REL, rels, written

pytestmark = pytest.mark.filterwarnings("ignore::blindscore.InputWarning")


def drawn(labels):
    """The output never has the first label, and the gold never has the last."""
    draw = random.Random(3)
    gold = draw.choices(labels[:-1], k=60)
    said = [g if g != labels[0] and draw.random() < 0.6 else draw.choice(labels[1:]) for g in gold]
    return gold, said, {"macro-f1": pytest.approx(f1_score(gold, said, average="macro"))}


def test_senses():
    senses, said, expected = drawn(SENSES["en"][:6])
    gold = as_gold([line((n,), (n + 100,), sense=sense) for n, sense in enumerate(senses)])
    output = [{"ID": one["ID"], "Sense": [sense]} for one, sense in zip(gold, said, strict=True)]
    assert score(gold, output, task="conll16-sense").to_dict()["figures"] == expected
    assert not score(gold, output, task="conll16-sense", metric="scorer2016").counts.figures


def test_relations(tmp_path):
    *sides, expected = drawn(["causal", "contrast", "elaboration", "temporal", "purpose"])
    files = [
        written(
            tmp_path / f"{number}.rels",
            rels(*(("a", str(n + 1), str(n + 2), label) for n, label in enumerate(labels))),
        )
        for number, labels in enumerate(sides)
    ]
    assert score(*files, task=REL).to_dict()["figures"] == expected
