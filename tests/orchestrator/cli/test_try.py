import json

import pytest

from blindrun.competition.data.inputs import export_input
from blindrun.competition.data.resources import add_resource
from blindscore.registry import get_task, preset_named
from support.command import blindrun, blindrun_json
from support.contest import BOARD, ORGANIZER

pytestmark = pytest.mark.needs("bwrap")

[PARSER] = [example for example in get_task("conll16").examples() if example.name == "rule-parser"]


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    samples = preset_named("conll16").write_samples(tmp_path_factory.mktemp("samples"))
    return next(s.path for s in samples if (s.language, s.role) == ("en", "dev"))


def tried(dev, command, *options, status=1):
    arguments = ["try", dev, "--folder", PARSER.folder, "--command", command, *options]
    return blindrun_json(*arguments, status=status)


def test_it_gives_the_log_and_the_scores_that_score_gives(dev, tmp_path):
    saved = tmp_path / "output.json"
    result = tried(dev, f"echo hello; {PARSER.command}", "--save-output", saved, status=0)
    assert (result["verdict"], result["backend"]) == ("ok", "sandbox")
    assert result["log"].startswith("hello\n")
    assert result["scores"] == blindrun_json("score", dev, saved)["scores"]
    assert result["scores"]["all"]["parser"]["correct"] > 0


def test_the_system_gets_the_blind_input_and_not_the_gold(dev):
    result = tried(dev, f"ls $inputDataset; cat {dev}/relations.json")
    assert result["verdict"] == "crashed"
    assert "parses.json" in result["log"]
    assert "Sense" not in result["log"]
    assert "Sense" in tried(dev, f"cat {dev}/relations.json", "--backend", "process")["log"]


def test_an_invalid_output_gets_its_messages(dev):
    line = json.dumps({"DocID": "d", "Type": "Implicit", "Sense": ["EntRell"]})
    command = f"echo '{line}' > $outputDir/output.json"
    done = blindrun("try", dev, "--folder", PARSER.folder, "--command", command, status=1)
    assert done.stdout.startswith("invalid_output")
    assert "error: output.json, line 1" in done.stderr
    assert "did you mean 'EntRel'" in done.stderr


def test_limits_apply(dev):
    assert tried(dev, "sleep 60", "--time-limit", "1")["verdict"] == "time_limit"


def test_a_log_cannot_drive_the_terminal(dev):
    done = blindrun(
        "try", dev, "--folder", PARSER.folder, "--command", r"printf '\033]0;x'", status=1
    )
    assert "\\x1b]0;x" in done.stderr
    assert "\x1b" not in done.stderr


def test_a_log_cannot_pass_for_our_own_lines(dev):
    command = r"printf '1\r\033[31mwarning: forged'"
    done = blindrun("try", dev, "--folder", PARSER.folder, "--command", command, status=1)
    assert "| 1\n| warning: forged\n" in done.stderr


def test_with_a_competition_its_settings_and_resources_apply(contest):
    def rehearse(command, *options):
        system = ("--folder", PARSER.folder, "--command", command)
        arguments = ("-C", contest.folder, "try", contest.sources["dev"], *system, *options)
        return blindrun(*arguments, "--format=json", status=None)

    (words := contest.root / "words").write_text("a resource\n")
    add_resource(contest.comp, ORGANIZER, "words", words, language="en")
    contest.configure("inputs.conll16-sense", implicit_connectives=True)
    export_input(contest.comp, ORGANIZER, "dev", "conll16-sense", real := contest.root / "real")
    look = "cat $resources/words $inputDataset/relations*.json"
    log = json.loads(rehearse(look, "--task", "conll16-sense").stdout)["log"]
    assert log == "a resource\n" + "".join(p.read_text() for p in sorted(real.glob("relations*")))

    contest.configure(f"boards.{BOARD}", metric="scorer2016")
    assert "add --board" in rehearse("true").stderr
    assert json.loads(rehearse(PARSER.command, "--board", BOARD).stdout)["metric"] == "scorer2016"
    contest.configure("reading", records=3)
    assert "records" in rehearse("true", "--board", BOARD).stderr
