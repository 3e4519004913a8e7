import json
import runpy
import tomllib
from pathlib import Path

import pytest

from blindscore import SENSES, Blinding, Reading
from blindscore.registry import get_task
from blindscore.tasks import conll16
from support.example_runs import run_example
from support.trained_examples import run_step

FOLDER = Path(conll16.__file__).with_name("examples") / "trainable"


class Release:
    """An imported dataset, and its blind input."""

    def __init__(self, task, source, folder):
        self.task, self.gold, self.input = get_task(task), folder / "gold", folder / "input"
        self.gold.mkdir(parents=True)
        self.input.mkdir()
        self.language = self.task.import_dataset(source, self.gold, None, Reading()).language
        self.key = self.task.write_input(self.gold, self.input, Blinding(hidden=True, secret=b"s"))

    def score(self, output):
        """Any warning about the output is an error."""
        gold = self.task.load_gold(self.gold, self.language, Reading())
        outline = self.task.outline(gold, self.key)
        read = self.task.read_output(output, self.language, outline, Reading(strict=True))
        return self.task.score(gold, read).value


def train_and_run(training, release, folder, **variables):
    variables |= {"task": release.task.name, "language": release.language}
    variables["modelDir"] = folder / "model"
    run_step(FOLDER, "train", trainDataset=training, **variables)
    run_step(FOLDER, "command", inputDataset=release.input, outputDir=folder / "out", **variables)
    return folder / "out/output.json"


@pytest.fixture
def small_training_set(shared, tmp_path):
    source, folder = shared / "data/gum-en/train", tmp_path / "train"
    parses = dict(list(json.loads((source / "parses.json").read_bytes()).items())[::4])
    lines = (source / "relations.json").read_bytes().splitlines(keepends=True)
    folder.mkdir()
    (folder / "raw").symlink_to(source / "raw")
    (folder / "parses.json").write_text(json.dumps(parses))
    kept = (line for line in lines if json.loads(line)["DocID"] in parses)
    (folder / "relations.json").write_bytes(b"".join(kept))
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "trivial"), [("conll16", "adjacent-sentences"), ("conll16-sense", "frequent-sense")]
)
def test_a_quarter_of_the_training_set_clearly_beats_the_trivial_example(
    task, trivial, small_training_set, shared, tmp_path
):
    dev = Release(task, shared / "data/gum-en/dev", tmp_path / "dev")
    run_example(task, trivial, "en", dev.input, tmp_path / "trivial")
    output = train_and_run(small_training_set, dev, tmp_path)
    assert dev.score(output) > dev.score(tmp_path / "trivial/output.json") + 0.15


@pytest.mark.slow
def test_two_trainings_give_one_output_whatever_the_hash_seed_and_threads(shared, tmp_path):
    dev = Release("conll16", shared / "data/trial-en", tmp_path / "dev")
    training = dev.gold
    first, second = (
        train_and_run(training, dev, tmp_path / n, PYTHONHASHSEED=n, OMP_NUM_THREADS=n).read_text()
        for n in "12"
    )
    assert first
    assert first == second


@pytest.mark.slow
def test_it_learns_chinese_connectives_with_gaps_and_arguments_without_final_marks(
    shared, tmp_path
):
    trial = Release("conll16", shared / "data/trial-zh", tmp_path / "trial")
    output = train_and_run(trial.gold, trial, tmp_path)
    assert trial.score(output) > 0
    (parse,) = json.loads((trial.input / "parses.json").read_bytes()).values()
    words = [word for sentence in parse["sentences"] for word, _ in sentence["words"]]
    relations = [json.loads(line) for line in output.read_bytes().splitlines()]
    assert ["尽管", "但"] in [[words[i] for i in r["Connective"]["TokenList"]] for r in relations]
    assert not {words[r["Arg2"]["TokenList"][-1]] for r in relations} & {"，", "。"}


@pytest.mark.slow
def test_a_training_set_with_no_connectives_and_no_trees_is_enough(shared, tmp_path):
    trial = Release("conll16-sense", shared / "data/trial-zh", tmp_path / "trial")
    assert trial.score(train_and_run(shared / "data/gcdt-zh/dev", trial, tmp_path)) > 0


def test_its_senses_are_the_tasks(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    inventory = runpy.run_module("shallow.senses")["INVENTORY"]
    assert inventory == {language: set(senses) for language, senses in SENSES.items()}


@pytest.mark.parametrize("task", ["conll16", "conll16-sense"])
def test_it_is_listed_with_the_command_of_its_own_file(task):
    [example] = [example for example in get_task(task).examples() if example.folder == FOLDER]
    assert example.command == tomllib.loads((FOLDER / "blindrun.toml").read_text())["command"]
