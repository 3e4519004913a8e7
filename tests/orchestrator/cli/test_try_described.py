"""`try` with a blindrun.toml, and with a board's terms."""

import json
import re
import shutil

import pytest

from blindrun.competition.data.resources import add_resource
from blindscore.registry import preset_named
from support.command import blindrun, blindrun_json
from support.package_index import PackageIndex
from support.served import ANSWER, BOARD, ORGANIZER, set_up
from support.server import serving

pytestmark = pytest.mark.needs("bwrap")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BLINDRUN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def served(tmp_path):
    return set_up(tmp_path)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "system"
    (folder / ".git").mkdir(parents=True)
    for name in ("notes.txt", "big.bin", ".git/HEAD"):
        (folder / name).write_text("x")
    (folder / "answer.py").write_text(ANSWER)
    return folder


def tried(folder, *options, before=(), **run):
    dev = folder.parent / "dev.jsonl"
    return blindrun(*before, "try", dev, "--folder", folder, *options, "--format=json", **run)


def log_of(folder, *options, **run):
    return json.loads(tried(folder, "--task=copa", *options, **run).stdout)["log"]


def add_settings(served, text):
    """In place of the table [builds]."""
    file = served.comp.folder / "competition.toml"
    others = re.sub(r"(?ms)^\[builds\].*?(?=^\[|\Z)", "", file.read_text())
    file.write_text(f"{others}\n{text}\n")


def test_the_file_describes_a_folder_or_its_zip_and_an_option_wins(served, folder):
    assert "give --command" in tried(folder, "--task=copa", status=1).stderr
    assert ".git" in log_of(folder, "--command", "ls -A", status=1).split()
    toml = 'command = "ls -A; python3 answer.py"\nignore = ["*.bin"]\n'
    (folder / "blindrun.toml").write_text(toml)
    listed = "answer.py\nblindrun.toml\nnotes.txt\nanswered\n"
    assert log_of(folder) == listed
    shutil.make_archive(folder, "zip", folder.parent, folder.name)
    assert log_of(folder.with_suffix(".zip")) == listed
    overridden = log_of(folder, "--command", "ls -A", "--ignore", "*.txt", status=1)
    assert overridden == "answer.py\nbig.bin\nblindrun.toml\n"


def test_an_edit_is_run_and_a_runs_own_writes_are_not_kept(served, folder):
    command = ("--command", "cat notes.txt; echo spoilt > notes.txt")
    assert log_of(folder, *command, status=1) == log_of(folder, *command, status=1) == "x"
    (folder / "notes.txt").write_text("y")
    assert log_of(folder, *command, status=1) == "y"


def test_following_a_hint_mends_the_run_and_the_second_try_fetches_nothing(served, folder, cache):
    command = "python3 -m tagger && cat $HF_HUB_CACHE/*/*/*/config.json && python3 answer.py"
    (folder / "blindrun.toml").write_text(f"command = '{command}'\n")
    with PackageIndex() as index:
        index.add_wheel("tagger", files={"tagger.py": "print('tagging')"})
        index.add_model("lab/tiny", {"config.json": "{}", "model.safetensors": "weights"})
        add_settings(served, index.toml())
        run = {"before": ("-C", served.comp.folder)}
        [hint] = json.loads(tried(folder, status=1, **run).stdout)["hints"]
        line = 'environment = "requirements.txt"'
        assert "list tagger in requirements.txt" in hint
        assert line in hint
        (folder / "requirements.txt").write_text("tagger\n")
        with (folder / "blindrun.toml").open("a") as file:
            file.write(f'{line}\nmodels = ["lab/tiny"]\n')

        first = tried(folder, **run)
        assert json.loads(first.stdout)["log"] == "tagging\n{}answered\n"
        assert "build| " in first.stderr
        index.requests.clear()
        (folder / "notes.txt").write_text("edited")
        assert "build| " not in tried(folder, **run).stderr
        assert index.requests == []

        [installed] = cache.glob("builds/store/objects/**/tagger.py")
        installed.write_text("print('damaged')")
        assert log_of(folder, **run).startswith("tagging\n")
        (folder / "requirements.txt").write_text("unheard-of\n")
        assert "unheard-of" in tried(folder, status=1, **run).stderr


def test_without_bubblewrap_it_says_what_can_be_done(served, folder):
    options = ("--task=copa", "--command=true", "--python=3.12")
    said = " ".join(tried(folder, *options, env={"PATH": "/nowhere"}, status=1).stderr.split())
    assert "cannot build the system's environment" in said
    assert "`submit` the system" in said


def test_a_board_on_a_server_gives_its_terms_and_none_of_the_organizers_secrets(served, folder):
    (words := folder.parent / "words").write_text("a resource\n")
    add_resource(served.comp, ORGANIZER, "words", words, language="en")
    add_settings(
        served,
        f"""
        [boards.{BOARD}.limits]
        time = 1
        gpus = 9
        [backends.sandbox]
        base_image = true
        packages = ["never-built"]
        mounts = ["/srv/secret-tools"]
        [builds]
        indexes = ["http://me:secret@127.0.0.1:9/simple", "/srv/secret-wheels"]
        mirrors = {{ conda-forge = "http://127.0.0.1:9/secret-mirror" }}
        """,
    )
    with serving(served.comp.folder, "--jobs", 0) as server:
        answer = server.client(served.tokens["ada"]).get("/api/v1/boards")
        assert "secret" not in answer.text
        assert answer.json()[0]["builds"]["indexes"] == ["http://127.0.0.1:9/simple"]
        assert server.client(served.tokens["worker"]).get("/api/v1/boards").status_code == 403
        run = {"env": server.env(served.tokens["ada"]), "status": 1}
        done = tried(folder, "--board", BOARD, "--command", "echo $task $language; sleep 60", **run)
        misspelled = tried(folder, "--board", "copa-eng", "--command", "true", **run)
    assert done.stdout, done.stderr
    result, said = json.loads(done.stdout), " ".join(done.stderr.split())
    assert (result["verdict"], result["log"]) == ("time_limit", "copa en\n")
    assert "from the base image with never-built on the board, and from this machine's" in said
    for difference in ("no GPU", "1 folder of the organizer's", "$resources holds words"):
        assert difference in said
    assert f"did you mean '{BOARD}'" in misspelled.stderr


def test_it_keeps_the_input_and_says_what_blinding_took(served, folder, tmp_path):
    options = ("--task=copa", "--command=true", "--save-input", tmp_path / "input")
    told = json.loads(tried(folder, *options, status=1).stdout)["blinding"]
    assert told[-2].endswith("became questions.jsonl, where label is removed")
    assert told[-1] == "on hidden data, questions.jsonl also loses its order and its ids"
    first = json.loads((tmp_path / "input/questions.jsonl").read_text().splitlines()[0])
    assert sorted(first) == ["choice1", "choice2", "idx", "premise", "question"]
    assert "new or empty folder" in tried(folder, *options, status=1).stderr


def test_it_names_the_files_and_keys_that_a_conll_input_lacks(folder, tmp_path):
    dev = preset_named("conll16").write_samples(tmp_path)[0].path

    def told(task):
        options = ("--folder", folder, "--command=true", "--task", task)
        return "\n".join(blindrun_json("try", dev, *options, status=1)["blinding"])

    main, sense = told("conll16"), told("conll16-sense")
    assert "relations.json: left out" in main
    assert "hidden" not in main
    assert "relations.json became relations-no-senses.json" in sense
    assert all(word in sense for word in ("Sense", "Type", "Connective (", "emptied", "its ids"))
