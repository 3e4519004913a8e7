import json
import zipfile

import pytest

from blindscore import InputError, Reading, score
from support.two_choice import items, json_lines, scored, tallies, written

GOLD = items([0, 1, 1, 0])
CHOSEN = [0, 1, 1, 1]
RIGHT = [1.0, 1.0, 1.0, 0.0]


def harness(response=None, doc=dict, gold=GOLD, verdict="acc", **more):
    """A log of CHOSEN. `response` turns a choice into filtered_resps."""
    return [
        {
            "doc_id": number,
            "doc": doc(item),
            "target": str(item["label"]),
            "filtered_resps": (response or likelihoods)(CHOSEN[number]),
            "filter": "none",
            verdict: RIGHT[number],
            **more,
        }
        for number, item in enumerate(gold)
    ]


def likelihoods(choice):
    return [[str(-1.0 - choice), "False"], ["-1.5", "False"]]


def inspect(epochs=1):
    """Ids start at 1, and every other sample has its choices shuffled."""
    samples = []
    for epoch in range(1, epochs + 1):
        for number, item in enumerate(GOLD):
            step, letters = (-1, "BA") if number % 2 else (1, "AB")
            answer = letters[CHOSEN[number] if epoch == 1 else 0]
            target = letters[item["label"]]
            samples.append(
                {
                    "id": number + 1,
                    "epoch": epoch,
                    "input": [{"role": "user", "content": f"{item['premise']} Why?"}],
                    "choices": [item["choice1"], item["choice2"]][::step],
                    "target": target,
                    "scores": {"choice": {"value": "IC"[answer == target], "answer": answer}},
                }
            )
    return {"version": 2, "status": "success", "eval": {"task": "copa"}, "samples": samples}


def right_items(output, **options):
    units = scored(GOLD, output, reading=Reading(**options)).counts.units
    return [tally.correct for tally in units.values()]


def as_kobest(item):
    names = {"choice1": "alternative_1", "choice2": "alternative_2"}
    return {names.get(key, key): value for key, value in item.items() if key != "idx"}


LOGS = {
    "mutual information": harness(
        lambda c: likelihoods(c) + likelihoods(1 - c), acc_mutual_info=0.0
    ),
    "acc beside acc_norm": harness(acc_norm=0.0),
    "choice names": harness(lambda c: [f"Choice{c + 1}."], verdict="other"),
    "letters": harness(lambda c: ["AB"[c]], verdict="exact_match"),
    "digits from 1": harness(lambda c: ["12"[c]], verdict="exact_match"),
    "digits as in the target": harness(lambda c: [str(c)], verdict="other"),
    "no ids": harness(doc=as_kobest),
    "another edition's ids": harness(doc=lambda item: {**item, "idx": item["idx"] + 1}),
    "labels from 1": harness(doc=lambda item: {**item, "label": str(item["label"] + 1)}),
    "a prompt in the other order": [
        {**line, "arguments": {n: {"arg_1": line["doc"][f"choice{n}"]} for n in "21"}}
        for line in harness(lambda c: likelihoods(1 - c))
    ],
}


@pytest.mark.parametrize("form", LOGS)
def test_a_harness_log_is_read_with_no_warning(form):
    assert right_items(LOGS[form], strict=True) == RIGHT


def test_a_log_without_acc_is_scored_by_its_own_metric():
    log = harness(lambda _: likelihoods(0), verdict="acc_norm")
    assert right_items(log) == RIGHT
    with pytest.raises(InputError, match="the choice by acc_norm is scored"):
        right_items(log, strict=True)


def test_a_logged_metric_is_scored_on_request():
    scores = score(GOLD, harness(acc_norm=0.0), task="copa", filter="acc_norm")
    assert scores.value == 0
    assert scores.signature.endswith("|filter:acc_norm")


def test_a_verdict_that_differs_from_ours_gets_a_warning():
    with pytest.raises(InputError, match="line 4: the log counts this as right"):
        right_items(harness(acc=1.0), strict=True)


def test_the_first_of_several_filters_is_scored_unless_another_is_named():
    log = harness(filter="strict") + harness(lambda _: ["choice1"], verdict="other", filter="loose")
    assert right_items(log) == RIGHT
    assert right_items(log, filter="loose", strict=True) == [1, 0, 0, 1]
    with pytest.raises(InputError, match="those of 'strict' are scored"):
        right_items(log, strict=True)
    with pytest.raises(InputError, match="did you mean 'loose'"):
        right_items(log, filter="lose")


def test_a_subset_is_scored_only_on_request_and_is_marked():
    log = harness()[2:]
    with pytest.raises(InputError, match="2 of 4 items: was --limit used"):
        score(GOLD, log, task="copa", lenient=True)
    scores = score(GOLD, log, task="copa", subset=True)
    assert tallies(scores)["all"] == (1, 2)
    assert scores.counts.facts["subset"] == "partial, 2 of 4 items"
    assert scores.signature.endswith("|subset:2/4")
    assert score(GOLD, harness(), task="copa", subset=True) == score(GOLD, harness(), task="copa")


def test_a_broken_line_is_not_blamed_on_a_limit(tmp_path):
    log = written(tmp_path / "log", json_lines(harness())[:-4])
    with pytest.raises(InputError, match="broken JSON") as raised:
        right_items(log)
    assert "--limit" not in str(raised.value)


def test_a_task_that_cannot_score_a_subset_refuses_the_request(shared):
    with pytest.raises(InputError, match="takes neither --subset nor --filter"):
        score(shared / "data/trial-en", [], subset=True)


def test_the_gold_s_log_is_found_in_an_output_folder(tmp_path):
    model = tmp_path / "org__model"
    model.mkdir()
    written(model / "results_2026-01-01T00-00-00.json", [{"results": {}, "configs": {}}])
    with pytest.raises(InputError, match="--log_samples"):
        right_items(tmp_path)
    written(model / "samples_xcopa_et_1.jsonl", harness(doc=lambda i: {**i, "premise": "Muu."}))
    written(model / "samples_xcopa_it_1.jsonl", harness())
    assert right_items(tmp_path, strict=True) == RIGHT
    written(model / "samples_xcopa_it_2.jsonl", harness())
    with pytest.raises(InputError, match="several logs"):
        right_items(tmp_path)


def test_gold_in_a_folder_is_not_taken_for_its_output(tmp_path):
    written(tmp_path / "gold.jsonl", GOLD)
    with pytest.raises(InputError, match="a folder with no log"):
        right_items(tmp_path)
    written(tmp_path / "run.json", [inspect()])
    assert right_items(tmp_path) == RIGHT


def test_an_inspect_log_is_matched_by_its_text(tmp_path):
    log = written(tmp_path / "log.json", json.dumps(inspect(epochs=2), indent=2))
    assert right_items(log) == RIGHT
    assert right_items(log, filter="epoch-2") == [1, 0, 0, 1]
    assert scored(GOLD, log).counts.facts["protocol"] == "generated"


def test_alternatives_that_are_shuffled_within_the_prompt_are_matched_by_their_text():
    log = inspect()
    for sample in log["samples"]:
        sample["input"][0]["content"] += " A) {} B) {}".format(*sample.pop("choices"))
    assert right_items([log]) == RIGHT
    for sample, item, chosen in zip(log["samples"], GOLD, CHOSEN, strict=True):
        sample["metadata"] = {key: item[key] for key in ("choice1", "choice2")}
        sample["scores"] = {"match": {"value": "I", "answer": item[f"choice{chosen + 1}"]}}
    assert right_items([log]) == RIGHT


def test_a_scorer_of_something_else_does_not_make_an_answer_right():
    log = inspect()
    for sample in log["samples"]:
        sample["scores"] = {"format": {"value": "C"}, **sample["scores"]}
    assert right_items([log]) == RIGHT


def test_a_logged_metric_needs_the_items_label_under_either_name():
    def renamed(name):
        return harness(
            doc=lambda item: {name if key == "label" else key: item[key] for key in item},
            acc_norm=0.0,
        )

    assert right_items(renamed("answer"), filter="acc_norm") == [0] * 4
    with pytest.raises(InputError, match="the choice by acc_norm is unknown"):
        right_items(renamed("solution"), filter="acc_norm")


def test_an_eval_file_is_read_or_its_conversion_is_given(tmp_path):
    log = tmp_path / "log.eval"

    def write(method):
        with zipfile.ZipFile(log, "w", zipfile.ZIP_DEFLATED) as archive:
            for sample in inspect()["samples"]:
                archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
            archive.infolist()[0].compress_type = method

    write(zipfile.ZIP_DEFLATED)
    assert right_items(log) == RIGHT
    write(99)
    with pytest.raises(InputError, match="inspect log convert"):
        right_items(log)
    log.write_bytes(log.read_bytes()[:-30])
    with pytest.raises(InputError, match="not a whole Inspect log"):
        right_items(log)
