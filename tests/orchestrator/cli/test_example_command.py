import shlex
from collections import defaultdict

from click.testing import CliRunner

from blindrun.cli.examples import example
from blindrun.competition.config.system_file import describe_system
from blindrun.jobs.system_file import SystemFile
from blindscore.registry import get_task, task_names
from blindscore.task import Example
from blindscore.tasks.conll16.presets import write_samples
from support.command import blindrun, blindrun_json
from support.example_runs import run_example


def test_the_list_has_the_examples_of_every_task():
    listed = {(task, row["name"]) for row in blindrun_json("example") for task in row["tasks"]}
    assert listed == {(task, e.name) for task in task_names() for e in get_task(task).examples()}
    assert "next (baseline)" in blindrun("example").stdout


def test_a_name_means_one_folder_and_command_in_every_task():
    examples = {example for task in task_names() for example in get_task(task).examples()}
    assert len({(e.name, e.folder, e.command) for e in examples}) == len({e.name for e in examples})


def test_a_copy_runs_by_itself_and_comes_with_its_try_command(tmp_path):
    write_samples(tmp_path)
    copy = tmp_path / "new" / "my parser's folder"
    printed = shlex.split(blindrun("example", "rule-parser", copy).stdout)
    assert printed == ["blindrun", "try", "DATASET", "--task", "conll16", "--folder", str(copy)]
    command = describe_system(copy, SystemFile()).command
    assert command == 'python3 -m discourse.parse "$language" "$inputDataset" "$outputDir"'
    assert not list(copy.rglob("__pycache__"))
    run_example("conll16", "rule-parser", "en", tmp_path / "en-dev", tmp_path, folder=copy)
    assert "Explicit" in (tmp_path / "output.json").read_text()


def test_a_folder_with_files_in_it_is_left_alone(tmp_path):
    (tmp_path / "adjacent.py").write_text("mine")
    assert "already exists" in blindrun("example", "adjacent-sentences", tmp_path, status=1).stderr
    assert (tmp_path / "adjacent.py").read_text() == "mine"


def test_a_misspelled_name_gets_a_suggestion(tmp_path):
    done = blindrun("example", "rule_parser", cwd=tmp_path, status=1)
    assert "did you mean 'rule-parser'" in done.stderr


def test_an_example_that_shares_its_folder_gets_its_own_command(tmp_path):
    command = blindrun_json("example", "sense-classifier", tmp_path)["command"]
    assert "discourse.classify" in command
    assert describe_system(tmp_path, SystemFile()).command == command


def test_every_examples_folder_describes_itself():
    commands = defaultdict(set)
    for one in (e for task in task_names() for e in get_task(task).examples()):
        commands[one.folder].add(one.command)
    for folder, known in commands.items():
        assert describe_system(folder, SystemFile()).command in known


def test_an_example_with_no_description_gets_one(tmp_path, monkeypatch):
    (tmp_path / "bare").mkdir()
    command = """sh -c 'echo "é 😀" \\\n > "$outputDir/output.json"'"""
    bare = Example(name="bare", folder=tmp_path / "bare", command=command, about="")
    monkeypatch.setattr(type(get_task("copa")), "examples", lambda _task: (bare,))
    assert CliRunner().invoke(example, ["bare", str(tmp_path / "copy")]).exit_code == 0
    assert describe_system(tmp_path / "copy", SystemFile()).command == command
