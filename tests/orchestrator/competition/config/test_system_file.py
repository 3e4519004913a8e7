import json
import os

import pytest
from jsonschema import validate

from blindrun.competition.config.schema import system_schema
from blindrun.competition.config.system_file import describe_system
from blindrun.jobs.system_file import SystemFile
from blindscore import InputError
from support.machine import PROJECT


def described(folder, text, **options):
    (folder / "blindrun.toml").write_text(text)
    return describe_system(folder, SystemFile(**options))


def test_an_option_wins_over_its_key(tmp_path):
    found = described(tmp_path, 'command = "a"\npython = "3.9"\nmodels = ["m"]', python="3.12")
    assert (found.command, found.python, found.models) == ("a", "3.12", ("m",))


def test_only_a_folder_with_the_file_loses_its_git_and_caches(tmp_path):
    assert not describe_system(tmp_path, SystemFile()).ignores()(".git/")
    ignores = described(tmp_path, f'ignore = ["notebooks/", "{"*a" * 30}*b"]').ignores()
    assert all(map(ignores, [".git/", "lib/__pycache__/", ".env", "notebooks/"]))
    assert not any(map(ignores, ["parse.py", "a" * 250, os.fsdecode(b"\xff")]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('enviroment = "requirements.txt"', "did you mean 'environment'"),
        ("python = 3.10", "in quotes"),
        ('ignore = ["[z-a]"]', "ignore: bad character range"),
    ],
)
def test_a_slip_is_named_with_no_path_of_the_server(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        described(tmp_path, text).ignores()
    assert str(tmp_path) not in str(refusal.value)


def test_the_published_schema_is_current():
    published = json.loads((PROJECT / "schemas/blindrun.schema.json").read_text())
    assert published == system_schema()
    validate({"command": "true", "models": ["lab/tiny"]}, published)
