import json
import os
import runpy
import shutil
import subprocess
import tomllib

import pytest

from blindscore import Blinding, Reading
from blindscore.registry import get_task
from support.two_choice import scored, written

EXAMPLES = {example.name: example for example in get_task("copa").examples()}
PROMPTS = runpy.run_path(str(EXAMPLES["log-likelihood"].folder / "prompts.py"))


def run(example, folder, questions, output):
    places = {"inputDataset": str(questions), "outputDir": str(output), "language": "en"}
    return subprocess.run(
        ["sh", "-c", example.command],
        cwd=folder,
        env={**os.environ, **places, "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["copa", "copal-id"])
def test_each_board_has_samples_that_the_examples_answer(tmp_path, name):
    task = get_task(name)
    preset, golds = task.preset(), {"dev": [], "blind": []}
    samples = preset.write_samples(tmp_path / "samples")
    assert {(s.variant, s.language, s.role) for s in samples} == {
        (board.variant, board.language, role) for board in preset.boards for role in golds
    }
    for sample in samples:
        summary = task.import_dataset(sample.path, tmp_path, None, Reading(strict=True))
        assert (summary.language, summary.variant) == (sample.language, sample.variant)
        golds[sample.role].append(task.load_gold(tmp_path, None, Reading()))
        task.write_input(tmp_path, tmp_path, Blinding())
        values = {}
        for example in (example for example in task.examples() if example.in_demo):
            assert run(example, example.folder, tmp_path, tmp_path).returncode == 0
            output = tmp_path / "output.json"
            values[example.name] = scored(sample.path, output, name, Reading(strict=True)).value
        assert values["always-first"] == 0.5
    assert not any(task.overlap(hidden, dev) for hidden in golds["blind"] for dev in golds["dev"])


def test_word_association_learns_from_a_corpus_in_its_folder(tmp_path):
    example = EXAMPLES["word-association"]
    folder = shutil.copytree(example.folder, tmp_path / "system")
    item = {"idx": 0, "premise": "Rain fell.", "choice1": "Dust rose.", "choice2": "Puddles grew."}
    written(tmp_path / "questions.jsonl", [item])

    def label():
        assert run(example, folder, tmp_path, tmp_path).returncode == 0
        return json.loads((tmp_path / "output.json").read_text())["label"]

    assert label() == 0
    (folder / "corpus").mkdir()
    written(folder / "corpus/a.txt", "Rain leaves puddles.\n" + "The sun is warm.\n" * 9)
    assert label() == 1


def test_the_language_model_is_the_one_that_its_description_names():
    example = EXAMPLES["log-likelihood"]
    described = tomllib.loads((example.folder / "blindrun.toml").read_text())
    assert described["models"] == [runpy.run_path(str(example.folder / "choose.py"))["MODEL"]]
    assert (example.folder / described["environment"]).is_file()
    assert not example.in_demo


@pytest.mark.parametrize(
    ("premise", "question", "language", "expected"),
    [
        ("Kompornya mati.", "cause", "id", "Kompornya mati karena"),
        ("Gue lari2 ", "effect", "id", "Gue lari2 maka"),
        ('Dia bilang "gak"', "effect", "id", 'Dia bilang "gak" maka'),
        ("It rained !", "effect", "en", "It rained therefore"),
    ],
)
def test_only_real_punctuation_leaves_a_premise(premise, question, language, expected):
    assert PROMPTS["context"](premise, question, language) == expected


def test_no_colloquial_premise_loses_a_letter(shared):
    file = shared / "data/copal-id/test_copal_colloquial.csv"
    texts = [item.text for item in get_task("copal-id").load_gold(file, None, Reading()).items]
    bare = [text.premise.strip() for text in texts if text.premise.strip()[-1].isalnum()]
    assert len(bare) == 440
    assert all(PROMPTS["context"](p, "cause", "id") == f"{p} karena" for p in bare)


@pytest.mark.parametrize(
    ("alternative", "expected"),
    [("It fell.", " it fell."), ("I'm late.", " I'm late."), ("TV is on.", " TV is on.")],
)
def test_an_alternative_continues_the_sentence(alternative, expected):
    assert PROMPTS["continuation"](alternative, "en") == expected
