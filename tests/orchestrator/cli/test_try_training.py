import json

import pytest

from blindrun.competition.data.importing import add_dataset
from blindrun.competition.runs.files import read_log
from blindscore.registry import preset_named
from support.command import blindrun, blindrun_json
from support.contest import BOARD, ORGANIZER

LOOK = 'env | grep -E "Dataset=|Dir=|^corpus=|^language=" | sort; ls $inputDataset'
TRAIN = f"{LOOK}; ls $trainDataset/*; cp answers.json $modelDir"
ANSWER = f"{LOOK}; touch $modelDir/x; cp $modelDir/answers.json $outputDir/output.json"


@pytest.fixture
def folder(contest, tmp_path, monkeypatch):
    monkeypatch.setenv("BLINDRUN_CACHE", str(tmp_path / "cache"))
    folder = contest.system()
    toml = f"command = {json.dumps(ANSWER)}\ntrain = {json.dumps(TRAIN)}\nignore = ['*.toml']"
    (folder / "blindrun.toml").write_text(toml)
    return folder


@pytest.mark.parametrize("count", [1, 2])
def test_both_steps_see_what_they_see_in_the_competition(contest, folder, count):
    contest.configure("rules", share_dev_data=count == 2)
    sets = list(contest.sources.values())[:count]
    sets = [path.rename(path.with_name(f"train{number}")) for number, path in enumerate(sets)]
    for path in sets:
        add_dataset(contest.comp, ORGANIZER, path.name, path, tasks=("conll16",), role="train")
    contest.submit("a", folder=folder, command=ANSWER)
    [run] = contest.run("dev")
    logs = b"".join(read_log(contest.comp, ORGANIZER, one) for one in (run.trained_by, run.id))
    before, model = contest.files(), contest.root / "model"
    options = ["--folder", folder, "--board", BOARD, "--save-model", model]
    options += [f"--train-data={path}" for path in sets]
    result = blindrun_json("-C", contest.folder, "try", sets[0], *options, status=None)
    assert (result["training"]["verdict"], result["verdict"]) == ("ok", run.verdict)
    assert result["log"] == logs.decode()
    assert ("devDataset=" in result["log"]) == (count == 2)
    assert [path.name for path in model.iterdir()] == ["answers.json"]
    assert contest.files() == before


def test_it_says_what_is_missing_and_applies_the_boards_terms_of_training(contest, folder):
    dev = contest.sources["dev"]

    def tried(*options):
        command = ("-C", contest.folder, "try", dev, "--folder", folder, "--board", BOARD)
        return blindrun(*command, *options, status=1)

    assert "--train-data DATASET" in tried().stderr
    contest.configure("training.limits", time=1)
    [line] = tried("--train-data", dev, "--train", "sleep 60").stdout.splitlines()
    assert line.startswith("training: time_limit")
    contest.configure(f"boards.{BOARD}", training="required", source_size="1 kB")
    assert "at most 1 kB" in tried("--train-data", dev).stderr


@pytest.mark.needs("bwrap")
def test_a_corpus_is_named_and_has_a_folder_in_the_training_data(tmp_path, monkeypatch):
    monkeypatch.setenv("BLINDRUN_CACHE", str(tmp_path / "cache"))
    preset_named("disrpt").write_samples(tmp_path)
    (tmp_path / "system").mkdir()
    corpus = "eng.rst.sample"
    train, dev = (tmp_path / corpus / f"{corpus}_{split}.rels" for split in ("train", "dev"))
    options = ["--task", "disrpt-rel", "--folder", tmp_path / "system", "--train-data", train]
    options += ["--train", f"ls $trainDataset; cp $devDataset/{corpus}/*.rels $modelDir/seen"]
    options += ["--command", "cp $modelDir/seen $outputDir/${corpus}_test.rels"]
    result = blindrun_json("try", dev, *options)
    assert result["log"] == f"{corpus}\n"
    assert result["outcome"]["output_name"] == f"{corpus}_test.rels"
