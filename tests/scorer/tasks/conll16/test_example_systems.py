import json

import pytest

from blindscore.problems import Reading
from blindscore.registry import get_task
from blindscore.task import Blinding
from blindscore.tasks.conll16.examples.rule_based.discourse import chinese, english
from blindscore.tasks.conll16.examples.rule_based.discourse.documents import read_document
from blindscore.tasks.conll16.presets import write_samples
from support.example_runs import run_example

RIVALS = [
    ("conll16", "adjacent-sentences", "rule-parser"),
    ("conll16-sense", "frequent-sense", "sense-classifier"),
]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    write_samples(folder)
    return folder


def blind_scores(task_name, names, release, folder):
    """Each system's score from a blind input. Any warning about its output is an error."""
    task = get_task(task_name)
    dataset, shown = folder / "dataset", folder / "input"
    dataset.mkdir()
    shown.mkdir()
    language = task.import_dataset(release, dataset, None, Reading()).language
    key = task.write_input(dataset, shown, Blinding(hidden=True, secret=b"secret"))
    gold = task.load_gold(dataset, language, Reading())
    for name in names:
        done = run_example(task_name, name, language, shown, folder / name)
        assert (done.returncode, done.stderr) == (0, "")
        output = folder / name / "output.json"
        read = task.read_output(output, language, task.outline(gold, key), Reading(strict=True))
        yield task.score(gold, read).value


@pytest.mark.slow
@pytest.mark.parametrize("dataset", ["en-dev", "en-blind", "zh-dev", "zh-blind"])
@pytest.mark.parametrize(("task", "baseline", "system"), RIVALS)
def test_rules_clearly_beat_the_baseline_and_are_imperfect(
    task, baseline, system, dataset, samples, tmp_path
):
    low, high = blind_scores(task, [baseline, system], samples / dataset, tmp_path)
    assert 0 < low < high - 0.15
    assert high < 0.8


@pytest.mark.slow
@pytest.mark.parametrize("dataset", ["gum-en/dev", "gcdt-zh/dev", "trial-en", "trial-zh"])
@pytest.mark.parametrize(("task", "baseline", "system"), RIVALS)
def test_rules_beat_the_baseline_on_real_text(task, baseline, system, dataset, shared, tmp_path):
    low, high = blind_scores(task, [baseline, system], shared / "data" / dataset, tmp_path)
    assert 0 < low < high


def test_the_parser_does_not_depend_on_the_hash_seed(samples, tmp_path):
    outputs = set()
    for seed in "12":
        run_example(
            "conll16", "rule-parser", "en", samples / "en-blind", tmp_path, PYTHONHASHSEED=seed
        )
        outputs.add((tmp_path / "output.json").read_bytes())
    assert len(outputs) == 1


def test_the_failing_example_crashes_for_want_of_the_gold(tmp_path):
    done = run_example("conll16", "failing", "en", tmp_path, tmp_path / "output")
    assert done.returncode == 1
    assert "relations.json" in done.stderr


def sentence(tree, tagged):
    words = [word.split("/") for word in tagged.split()]
    return {"parsetree": tree, "words": [[word, {"PartOfSpeech": tag}] for word, tag in words]}


def links(language, *sentences):
    found = language.find_links(read_document(list(sentences)))
    return [(link.arg1, link.connective, link.arg2) for link in found]


@pytest.mark.parametrize(("subject", "arg2"), [("NP", [3, 4]), ("NP-SBJ", [3, 4, 5])])
def test_arguments_keep_punctuation_only_where_trees_have_function_tags(subject, arg2):
    tree = (
        f"( (S ({subject} (PRP We)) (VP (VBD left) (SBAR (IN because) "
        "(S (NP (PRP it)) (VP (VBD rained))))) (. .)) )"
    )
    tagged = "We/PRP left/VBD because/IN it/PRP rained/VBD ./."
    assert links(english, sentence(tree, tagged)) == [([0, 1], [2], arg2)]


def test_a_word_that_joins_nouns_is_no_connective():
    tree = "( (S (NP (NNS Cats) (CC and) (NNS dogs)) (VP (VBP play))) )"
    assert links(english, sentence(tree, "Cats/NNS and/CC dogs/NNS play/VBP")) == []


@pytest.mark.parametrize("tree", ["(())\n", "", "( (IP (VV 下雨)) )", "((("])
def test_chinese_clauses_are_found_without_a_usable_tree(tree):
    tagged = "虽然/CS 下雨/VV ，/PU 但是/AD 比赛/NN 继续/VV 。/PU"
    assert links(chinese, sentence(tree, tagged)) == [([1], [0, 3], [4, 5])]


@pytest.mark.parametrize("name", ["adjacent-sentences", "rule-parser"])
def test_empty_documents_and_sentences_give_no_relation(name, tmp_path):
    parses = {"a": {"sentences": []}, "b": {"sentences": [sentence("(())", "")] * 2}}
    (tmp_path / "parses.json").write_text(json.dumps(parses))
    assert run_example("conll16", name, "en", tmp_path, tmp_path).returncode == 0
    assert (tmp_path / "output.json").read_bytes() == b""
