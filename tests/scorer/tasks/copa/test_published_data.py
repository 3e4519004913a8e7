import csv
import json
from math import sqrt

import pytest

from blindscore import InputError, Reading, compare
from blindscore.registry import get_task
from support.two_choice import scored, tallies, written

STANDARD, COLLOQUIAL = "copal-id/test_copal.csv", "copal-id/test_copal_colloquial.csv"


@pytest.fixture(scope="module")
def data(shared):
    return shared / "data"


def rows_of(path, **options):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, **options))


def gold_of(path, task="copa"):
    return get_task(task).load_gold(path, None, Reading(strict=True))


@pytest.mark.parametrize("gold", ["datasets/copa-test.xml", "results/gold.test"])
@pytest.mark.parametrize(
    ("system", "accuracy"),
    [
        ("PMIgutenbergW5", 0.588),
        ("task7-UTDHLT-bigram_pmi", 0.618),
        ("task7-UTDHLT-svm_combined", 0.634),
        ("PMIstory_1M_W25", 0.652),
        ("PMIstory_10M_W25", 0.654),
    ],
)
def test_published_accuracies_are_reproduced(data, gold, system, accuracy):
    output = data / "copa/results" / f"{system}.test"
    assert scored(data / "copa" / gold, output, reading=Reading(strict=True)).value == accuracy


@pytest.mark.slow
def test_all_27_p_values_lie_within_monte_carlo_error_of_the_exact_ones(data):
    results, rows = data / "copa/results", rows_of(data / "copa/java-pvalues.tsv", delimiter="\t")
    assert len(rows) == 27
    for row in rows:
        outputs = [results / row["system_1"], results / row["system_2"]]
        comparison = compare(results / row["gold"], outputs, task="copa")
        assert [s.score for s in comparison.systems] == [float(row["acc_1"]), float(row["acc_2"])]
        exact = float(row["exact_two_sided_p"])
        # Three standard errors, and one step for the observed split, which always counts.
        assert abs(comparison.pairs[0].p - exact) <= 3 * sqrt(exact * (1 - exact) / 9999) + 1e-4


def test_cause_and_effect_are_scored_only_where_the_gold_tells_them_apart(data):
    output = data / "copa/results/gold.test"
    assert tallies(scored(data / "copa/datasets/copa-test.xml", output)) == {
        "all": (500, 500),
        "cause": (250, 250),
        "effect": (250, 250),
    }
    assert tallies(scored(output, output)) == {"all": (500, 500)}


def test_superglue_s_items_are_the_xml_s_under_ids_one_lower(data):
    xml = {item.id: item for item in gold_of(data / "copa/datasets/copa-dev.xml").items}
    train = gold_of(data / "copa-jsonl/superglue/train.jsonl").items
    assert len(train) == 32
    for item in train:
        twin = xml[str(int(item.id) + 1)]
        assert (item.label, item.text.wording) == (twin.label, twin.text.wording)


def test_an_unlabelled_split_is_no_gold(data):
    with pytest.raises(InputError, match="unlabelled split"):
        gold_of(data / "copa-jsonl/superglue/unlabeled.jsonl")


def test_xcopa_s_language_comes_from_its_file_name(data):
    gold = gold_of(data / "copa-jsonl/xcopa/val.zh.jsonl")
    assert (gold.language, len(gold.items)) == ("zh", 100)


def test_a_harness_log_scores_as_the_harness_scored_it(data):
    log = data / "lm-eval-samples/samples_copa_first3.jsonl"
    records = [json.loads(line) for line in log.read_text().splitlines()]
    counts = scored([record["doc"] for record in records], log).counts
    assert [tally.correct for tally in counts.units.values()] == [r["acc"] for r in records]
    assert counts.facts["protocol"] == "log-likelihood"


@pytest.mark.parametrize(
    ("file", "variant", "human"), [(STANDARD, "standard", 0.95), (COLLOQUIAL, "colloquial", 0.9562)]
)
def test_copal_id_has_its_published_counts_and_human_figure(data, file, variant, human):
    answers = [{"idx": int(r["idx"]), "label": int(r["label"])} for r in rows_of(data / file)]
    scores = scored(data / file, reversed(answers), "copal-id", Reading(strict=True))
    sizes = {"all": 559, "cause": 279, "effect": 280}
    sizes |= {"terminology": 367, "culture": 282, "language": 107}
    assert tallies(scores) == {scope: (size, size) for scope, size in sizes.items()}
    assert scores.counts.facts == {
        "protocol": "not stated",
        "chance": 0.5,
        "human": human,
        "variant": variant,
    }


def test_a_log_is_keyed_by_idx_past_the_gap_at_381(data):
    log = [
        {"doc_id": number, "doc": row, "filtered_resps": [["-1"], ["-2"]]}
        for number, row in enumerate(rows_of(data / STANDARD))
    ]
    for record in log:
        if record["doc"]["label"] == "1":
            record["filtered_resps"].reverse()
    scores = scored(data / STANDARD, log, "copal-id")
    assert scores.value == 1
    assert {"381", "559"} & set(scores.counts.units) == {"559"}


def test_answers_keyed_by_row_number_are_refused(data):
    answers = [{"idx": number, "label": 0} for number in range(559)]
    with pytest.raises(InputError, match=r"(?s)381 is unknown.*row numbers.*559 is missing"):
        scored(data / STANDARD, answers, "copal-id")


def test_a_part_of_copal_id_has_no_human_figure(data):
    part = rows_of(data / STANDARD)[:100]
    assert set(scored(part, part, "copal-id").counts.facts) == {"protocol", "chance"}


@pytest.mark.parametrize("size", [559, 60])
@pytest.mark.parametrize(("file", "variant"), [(STANDARD, "standard"), (COLLOQUIAL, "colloquial")])
def test_import_recognises_the_variant_under_any_name(data, tmp_path, file, variant, size):
    source = written(tmp_path / "data.jsonl", rows_of(data / file)[:size])
    summary = get_task("copal-id").import_dataset(source, tmp_path, None, Reading())
    assert (summary.language, summary.variant) == ("id", variant)


def test_the_two_variants_are_never_pooled(data, tmp_path):
    with pytest.raises(InputError, match=r"several datasets.*never pooled"):
        gold_of(data / "copal-id", "copal-id")
    joined = (data / STANDARD).read_bytes() + b"\n" + (data / COLLOQUIAL).read_bytes()
    with pytest.raises(InputError, match="id 0 is repeated"):
        gold_of(written(tmp_path / "both.csv", joined), "copal-id")


@pytest.mark.parametrize(
    ("hidden", "dev", "how"),
    [
        (COLLOQUIAL, STANDARD, "same ids and the same labels on 559 items"),
        ("copa-jsonl/xcopa/val.zh.jsonl", "copa-jsonl/xcopa/val.id.jsonl", "same ids"),
        ("copa-jsonl/xcopa/val.zh.jsonl", "copa/datasets/copa-dev.xml", "100 labels in the same"),
        ("copa/datasets/copa-dev.xml", "copa-jsonl/superglue/train.jsonl", "text of 32 items"),
        ("copa/datasets/copa-test.xml", "copa/datasets/copa-dev.xml", None),
        (STANDARD, "copa-jsonl/xcopa/val.id.jsonl", None),
    ],
)
def test_a_variant_translation_or_copy_of_a_hidden_set_is_noticed(data, hidden, dev, how):
    found = get_task("copa").overlap(gold_of(data / hidden), gold_of(data / dev))
    assert found is None if how is None else how in found
