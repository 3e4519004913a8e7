import shutil
import subprocess
import sys

import pytest

from blindrun.jobs.hints import hints_for

REQUIREMENTS, CONDA = 'environment = "requirements.txt"', 'environment = "environment.yml"'
PYTHON = f"{sys.executable} -I -S"


def failure(folder, command, shell="sh"):
    """What the command prints on a machine with no programs on its PATH."""
    done = subprocess.run(
        [shutil.which(shell), "-c", command],
        cwd=folder,
        env={"PATH": str(folder / "nothing")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert done.returncode
    return done.stdout


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("python parse.py", ['python = "3.12" (or "2.7")']),
        ("python2 parse.py", ['python = "2.7"']),
        ("/usr/bin/python3.2 parse.py", ['python = "3.2"']),
        ("/usr/bin/env python2.7 parse.py", ['python = "2.7"']),
        ("java -jar parser.jar", ["openjdk", CONDA]),
        ("uv run parse.py", ['environment = "uv.lock"']),
        ("crfsuite tag", ["./crfsuite", "python -m", CONDA]),
        ("./run.sh", ["./run.sh", "chmod +x"]),
        (". .venv/bin/activate", ["virtual environment", REQUIREMENTS]),
        ("bin/parse", ["bin/parse", "`ignore`"]),
        (".venv/bin/python parse.py", ["virtual environment", REQUIREMENTS]),
    ],
)
def test_a_missing_program(tmp_path, shell, command, expected):
    (tmp_path / "run.sh").write_text("#!/bin/sh\n")
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/python").symlink_to(tmp_path / "another machine's")
    [hint] = hints_for("crashed", failure(tmp_path, command, shell))
    assert all(part in hint for part in expected), hint


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("from sklearn.svm import SVC", ["list scikit-learn in", REQUIREMENTS]),
        ("import yaml", ["list pyyaml in", REQUIREMENTS]),
        ("import nltk", ["list nltk in", REQUIREMENTS]),
        ("import json.fast", ["json.fast", "another version"]),
        ("print 'parsed'", ['python = "2.7"']),
        ("import cPickle", ['python = "2.7"']),
        ("xrange(3)", ['python = "2.7"']),
        ("import subprocess; subprocess.run('java')", ["openjdk"]),
        ("import importlib.metadata as m; m.version('mine')", ["mine is not installed"]),
        ("import for_a_mac", ["another Python or another machine", REQUIREMENTS]),
    ],
)
def test_a_failure_of_python(tmp_path, code, expected):
    (tmp_path / "parse.py").write_text(f"import sys; sys.path.append('.')\n{code}\n")
    (tmp_path / "for_a_mac.so").write_bytes(b"\xcf\xfa\xed\xfe" + bytes(4096))
    [hint] = hints_for("crashed", failure(tmp_path, f"{PYTHON} parse.py"))
    assert all(part in hint for part in expected), hint


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (
            "OSError: We couldn't connect to 'https://hub.example' to load this file, couldn't "
            "find it in the cached files and it looks like bert-base-uncased is not the path to a "
            "directory containing a file named config.json.",
            'models = ["bert-base-uncased"]',
        ),
        (
            '    model = AutoModel.from_pretrained("distilbert/distilgpt2")\nOSError: We couldn\'t '
            "connect to 'https://hub.example' to load the files, and couldn't find them in the "
            "cached files.",
            'models = ["distilbert/distilgpt2"]',
        ),
        ("huggingface_hub.errors.LocalEntryNotFoundError: Cannot", 'models = ["OWNER/NAME"]'),
        ("OSError: [E050] Can't find model 'en_core_web_sm'. It", "spacy-model-en_core_web_sm"),
        (
            "[nltk_data] Error loading punkt: Temporary failure in name resolution\n"
            "  Resource \x1b[93mpunkt\x1b[0m not found.\n  Please use the NLTK Downloader to",
            "-d nltk_data punkt",
        ),
        ("ImportError: No module named sklearn\n", "scikit-learn"),
        (
            "ImportError: lib/fast.cpython-39-x86_64-linux-gnu.so: undefined symbol: _PyGen_Send",
            'python = "3.9"',
        ),
        ("socket.gaierror: [Errno -3] Temporary failure in name resolution", "no network"),
    ],
)
def test_a_librarys_own_words(log, expected):
    [hint] = hints_for("crashed", log.encode())
    assert expected in hint


def test_other_failures_and_verdicts_get_none(tmp_path):
    assert hints_for("crashed", failure(tmp_path, f"{PYTHON} -c 'open(\"model.bin\")'")) == []
    log = failure(tmp_path, "java")
    assert hints_for("no_output", log)
    assert hints_for("ok", log) == hints_for("time_limit", log) == []
