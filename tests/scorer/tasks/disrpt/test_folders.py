import json
import os
import subprocess
import tomllib

import pytest

from blindscore import InputError, InputWarning, Reading, score_folders
from blindscore.registry import get_task, preset_named
from support.command import blindrun, blindrun_json
from support.disrpt import SEG, SEG_TAGS, given, imported, scored, tok, written


@pytest.fixture
def folders(tmp_path):
    """One corpus scores 1 and a larger one 0.4, so pooling them would not give 0.7."""
    for corpus, gold in (("a.rst.x", "BO"), ("b.rst.y", "BBBB")):
        written(tmp_path / f"data/{corpus}/{corpus}_test.tok", tok(SEG_TAGS, d=gold))
        written(tmp_path / f"data/{corpus}/{corpus}_dev.tok", tok(SEG_TAGS, e="BOO"))
    written(tmp_path / "data/c.pdtb.z/c.pdtb.z_test.tok", tok({"B": "Conn=B-conn"}, d="B"))
    written(tmp_path / "out/a.rst.x/output.tok", tok(SEG_TAGS, d="BO"))
    written(tmp_path / "out/b.rst.y_test.tok", tok(SEG_TAGS, d="BOOO"))
    return tmp_path / "data", tmp_path / "out"


def test_folders_give_each_corpus_and_the_unweighted_mean(folders):
    result = blindrun_json("score", *folders, "--task", SEG)
    assert (result["by_dataset"], result["mean"]) == ({"a.rst.x": 1, "b.rst.y": 0.4}, 0.7)
    assert score_folders(*folders, task=SEG).to_dict() == result
    assert "Mean of 2, unweighted: 0.7000" in blindrun("score", *folders, "--task", SEG).stdout


@pytest.mark.parametrize("fault", ["missing", "refused", "broken gold"])
def test_there_is_no_mean_over_a_part(folders, fault):
    output = folders[1] / "a.rst.x/output.tok"
    if fault == "missing":
        output.unlink()
    elif fault == "refused":
        written(output, tok(SEG_TAGS, d="B"))
    else:
        written(folders[0] / "a.rst.x/a.rst.x_test.tok", "")
    done = blindrun("score", *folders, "--task", SEG, status=1)
    assert "b.rst.y" in done.stdout
    assert "Mean" not in done.stdout
    assert "no mean without a score for a.rst.x" in done.stderr
    result = json.loads(
        blindrun("score", *folders, "--task", SEG, "--format=json", status=1).stdout
    )
    assert (result["mean"], list(result["unscored"])) == (None, ["a.rst.x"])
    with pytest.raises(InputError, match=r"a\.rst\.x"):
        score_folders(*folders, task=SEG)


def test_the_names_of_the_outputs_choose_the_split(folders, tmp_path):
    for corpus in ("a.rst.x", "b.rst.y"):
        written(tmp_path / f"dev/{corpus}_dev.tok", tok(SEG_TAGS, e="BOO"))
    assert score_folders(folders[0], tmp_path / "dev", task=SEG).mean == 1


def test_of_two_files_that_could_be_a_corpuss_output_neither_is_scored(folders):
    written(folders[1] / "a.rst.x/a.rst.x_test.tok", tok(SEG_TAGS, d="BO"))
    with pytest.raises(InputError, match=r"either of .*x_test\.tok and .*output\.tok"):
        score_folders(*folders, task=SEG)


def test_a_partial_match_is_not_blamed_on_the_outputs(folders):
    done = blindrun("score", *folders, "--task", SEG, "--partial", status=1)
    assert done.stderr == f"error: the task {SEG} has no partial match\n"


def test_a_missing_gold_folder_is_not_blamed_on_the_outputs(folders, tmp_path):
    with pytest.raises(InputError, match="absent is not a folder"):
        score_folders(tmp_path / "absent", folders[1], task=SEG)


def test_plain_and_treebanked_outputs_in_one_folder_get_a_warning(folders):
    written(folders[1] / "b.rst.y_test.conllu", tok(SEG_TAGS, d="BBBB"))
    with pytest.warns(InputWarning, match="ranked apart"):
        assert score_folders(*folders, task=SEG).mean == 0.7


@pytest.mark.slow
def test_the_samples_fill_every_board_and_the_trivial_system_scores_on_them(tmp_path):
    preset = preset_named("disrpt")
    samples = preset.write_samples(tmp_path / "samples")
    assert [board.name for board in preset.boards] == [
        *("seg-plain", "seg-treebanked", "conn-plain", "conn-treebanked", "rel")
    ]
    prints = {}
    for sample in samples:
        for name in sample.tasks:
            assert imported(name, sample.path, tmp_path / sample.name)[1] == set()
        prints[sample.name] = get_task(name).load_gold(tmp_path / sample.name, None, Reading())
    task = get_task(SEG)
    assert not any(task.overlap(prints[a], prints[b]) for a in prints for b in prints if a != b)
    for board in preset.boards:
        task = get_task(board.task)
        [example] = [one for one in task.examples() if one.name.startswith("trivial")]
        assert tomllib.loads((example.folder / "blindrun.toml").read_text())["command"]
        blind = [one for one in samples if one.role == "blind" and board.task in one.tasks]
        assert len({one.language for one in blind}) >= 2
        for sample in blind:
            run = tmp_path / board.name / sample.name
            _, key = given(board.task, tmp_path / sample.name, run / "input", **board.inputs)
            variables = {**os.environ, "inputDataset": str(run / "input"), "outputDir": str(run)}
            subprocess.run(
                example.command, shell=True, cwd=example.folder, env=variables, check=True
            )
            [output] = [run / name for name in task.output_names if (run / name).exists()]
            assert 0 < scored(board.task, tmp_path / sample.name, key, output).value < 1


def test_a_system_may_name_its_output_after_its_input():
    assert get_task("disrpt-rel").output_names_for("a.b.c") == ("output.rels", "a.b.c_test.rels")
    assert get_task("copa").output_names_for(None) == get_task("copa").output_names
    with pytest.raises(InputError, match="did you mean 'disrpt'"):
        preset_named("disrupt")
