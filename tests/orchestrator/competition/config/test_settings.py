import json
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing

import jsonschema
import pytest

from blindrun.competition.config.datetimes import parse_datetime
from blindrun.competition.config.schema import config_schema
from blindrun.competition.config.settings import FORMAT_VERSION, load_config
from blindrun.competition.folder import MIGRATIONS, Competition, create_competition
from blindscore import InputError
from support.machine import PROJECT

BOARD = '[boards.b]\ntask = "conll16"\nlanguage = "en"\n'


def loaded(folder, text):
    (folder / "competition.toml").write_text(f"format = 1\n{text}")
    return load_config(folder)


def test_init_gives_eight_boards_a_sandbox_and_no_deadline_in_a_private_folder(tmp_path):
    config = create_competition(tmp_path / "c").config
    assert len(config.boards) == 8
    assert [*config.boards][::7] == ["en-main-closed", "zh-sense-open"]
    assert (config.backend, config.rules.deadline) == ("sandbox", None)
    assert (tmp_path / "c").stat().st_mode & 0o777 == 0o700


def test_init_leaves_a_folder_that_is_in_use_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        create_competition(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_newer_format_is_refused_before_its_keys_are_looked_at(tmp_path):
    (tmp_path / "competition.toml").write_text("format = 99\nnovelty = true\n")
    with pytest.raises(InputError, match="format version 99, from a newer blindrun"):
        Competition(tmp_path)


def test_a_newer_database_is_refused(tmp_path):
    path = create_competition(tmp_path).db.path
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="format version 99"):
        Competition(tmp_path)


def test_each_format_version_has_its_migration():
    assert {int(path.name[:4]) for path in MIGRATIONS} == set(range(1, FORMAT_VERSION + 1))


def test_a_failed_migration_changes_nothing(tmp_path):
    db = create_competition(tmp_path / "c").db
    script = tmp_path / f"{FORMAT_VERSION + 1:04}_next.sql"
    script.write_text("CREATE TABLE extra (x);\nALTER TABLE absent ADD y;\n")
    with pytest.raises(sqlite3.OperationalError):
        db.migrate([*MIGRATIONS, script], FORMAT_VERSION + 1)
    assert db.version() == FORMAT_VERSION
    script.write_text("CREATE TABLE extra (x);\n")
    db.migrate([*MIGRATIONS, script], FORMAT_VERSION + 1)
    assert db.version() == FORMAT_VERSION + 1


FAULTS = {
    "[rules]\ndeadlin = 1": "rules.deadlin: unknown key; did you mean 'deadline'",
    "[limit]": "did you mean 'limits'",
    '[backends.sandbox]\nmount = ["x"]': "did you mean 'mounts'",
    'backend = "sandox"': "did you mean 'sandbox'",
    "[rules]\ndev_runs_per_day = -1": "at least 0",
    '[rules]\nshare_dev_data = "no"': "true or false",
    "[limits]\ntime = 0": "time",
    '[boards.b]\nlanguage = "en"': "boards.b.task: this key is missing",
}
FAULTS_OF_MEANING = {
    '[boards.b]\ntask = "conll16"': "boards.b.language",
    '[limits]\nmemory = "lots"': "limits.memory: 'lots' is not a size",
    '[rules]\ndeadline = "2027-01-01 12:00"': "no time zone",
    "[rules]\ndeadline = 2027-01-01T12:00:00": "no time zone",
    '[rules]\nopens = "2027-02-01 UTC"\ndeadline = "2027-01-01 UTC"': "before the opening",
    BOARD + 'metric = "rule"': "did you mean 'rules'",
    BOARD.replace("conll16", "conl16"): "did you mean 'conll16'",
    BOARD.replace(".b]", '."../b"]'): "only letters",
    "[inputs.conll16-sense]\nimplicit_connective = true": "did you mean 'implicit_connectives'",
    "name = “Task”": "straight quotes",
    "[limits]\nmemory = 4 GB": "go in quotes",
}


@pytest.mark.parametrize(("text", "message"), [*FAULTS.items(), *FAULTS_OF_MEANING.items()])
def test_a_fault_is_named(tmp_path, text, message):
    with pytest.raises(InputError) as raised:
        loaded(tmp_path, text)
    assert message in str(raised.value)


def test_all_faults_are_named_in_one_pass(tmp_path):
    text = """nme = "x"
    rules = {deadline = 2027-01-01T12:00:00Z, opens = "soon", hidden_attempts = 2.0}
    limits = {memory = "lots", time = 0}
    backends.sandbox.mounts = [3]
    [boards.b]"""
    with pytest.raises(InputError) as raised:
        loaded(tmp_path, text)
    found = [(p.field, p.message) for problem in raised.value.problems for p in problem.places]
    assert [(key, message.partition("; write")[0]) for key, message in sorted(found)] == [
        ("backends.sandbox.mounts", "this must be text in quotes, not '3'"),
        ("boards.b.task", "this key is missing"),
        ("limits.memory", "'lots' is not a size"),
        ("limits.time", "it must be more than 0, not 0"),
        ("nme", "unknown key; did you mean 'name'?"),
        ("rules.hidden_attempts", "this must be a whole number, not '2.0'"),
        ("rules.opens", "'soon' is not a date and time"),
    ]


def test_sound_settings_are_read_without_importing_jsonschema(tmp_path):
    create_competition(tmp_path)
    program = (
        "import sys, pathlib; from blindrun.competition.config.settings import load_config\n"
        "load_config(pathlib.Path(sys.argv[1])); assert 'jsonschema' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)


def test_settings_in_a_legacy_encoding_are_refused(tmp_path):
    (tmp_path / "competition.toml").write_bytes('format = 1\nname = "评测"'.encode("gbk"))
    with pytest.raises(InputError, match=r"line 2: .*UTF-8"):
        load_config(tmp_path)


def test_a_boards_limits_are_laid_over_the_competitions(tmp_path):
    text = f'[limits]\ntime = "2 min"\nmemory = "1G"\n{BOARD}[boards.b.limits]\nmemory = "2 GiB"'
    limits = loaded(tmp_path, text).boards["b"].limits
    assert (limits.time, limits.memory) == (120, 2 * 1024**3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    clean = create_competition(tmp_path, name="评测").config
    path = tmp_path / "competition.toml"
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert load_config(tmp_path) == clean


def test_an_open_competition_follows_edits_and_outlasts_a_broken_one(tmp_path):
    comp, path = create_competition(tmp_path), tmp_path / "competition.toml"
    path.write_text(path.read_text().replace("dev_runs_per_day = 50", "dev_runs_per_day = 7"))
    assert comp.config.rules.dev_runs_per_day == 7
    path.write_text("[[[")
    assert comp.config.rules.dev_runs_per_day == 7


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("2016-04-24 23:59 AoE", "2016-04-25T11:59:59"),
        ("2016-04-24 aoe", "2016-04-25T11:59:59"),
        ("2016-04-24T23:59:00-12:00", "2016-04-25T11:59:00"),
        ("2016-04-24 23:59 (UTC-12)", "2016-04-25T11:59:59"),
        ("2016-04-24 12:00:00 Europe/Berlin", "2016-04-24T10:00:00"),
        ("2016-01-24 12:00:00 Europe/Berlin", "2016-01-24T11:00:00"),
    ],
)
def test_a_deadline_is_read_in_its_zone(text, utc):
    assert parse_datetime(text, end=True) == parse_datetime(f"{utc}Z")


@pytest.mark.parametrize(
    "text",
    ["2016-04-24 12:00 CST", "04/05/2016 UTC", "2016-02-30 UTC", "2016-10-30 02:30 Europe/Berlin"],
)
def test_a_datetime_in_doubt_is_refused(text):
    with pytest.raises(ValueError, match=r"is not a|change of the clocks"):
        parse_datetime(text)


def test_the_published_schema_is_current_and_agrees_with_the_reader(tmp_path):
    schema = json.loads((PROJECT / "schemas/competition.schema.json").read_text())
    assert schema == config_schema(), "run `make schemas`"
    validator = jsonschema.Draft202012Validator(schema)
    for preset in ("conll16", "copa", "copal-id"):
        create_competition(tmp_path / preset, preset)
        validator.validate(tomllib.loads((tmp_path / preset / "competition.toml").read_text()))
    assert not [text for text in FAULTS if validator.is_valid(tomllib.loads(f"format=1\n{text}"))]
