"""Scoring programs in a competition, in the real sandbox."""

import json
import shutil
import socket

import pytest

from blindrun.competition.data.importing import update_dataset
from blindrun.competition.maintenance.backups import restore_backup, write_backup
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.rankings.rescoring import rescore
from blindrun.competition.runs.files import output_file
from blindrun.competition.runs.views import show_run
from blindrun.storage.store import Damaged
from blindscore import InputError
from support.command import blindrun
from support.own_tasks import ORGANIZER, OwnContest

pytestmark = pytest.mark.needs("bwrap")

SCRIPT = "scoring_program/scoring.py"
CONSTANT = "open('/app/output/scores.txt', 'w').write('error: {}\\nother: 7')"
QUOTES_GOLD = "import sys; sys.exit('wanted ' + open('/app/input/ref/syllables.txt').read())"

SNOOPS = """\
import json, os, socket
def reaches():
    try:
        socket.create_connection(("127.0.0.1", {port}), 2).close()
    except OSError:
        return False
    return True
found = []
for folder, below, files in os.walk("/"):
    if folder == "/":
        below[:] = set(below) - {{"usr", "proc", "dev", "etc", "lib", "bin", "sbin"}}
    found += files
open("/app/input/ref/syllables.txt", "w").write("spoilt")
json.dump({{
    "error": 0,
    "network": int(reaches()),
    "competition": int(os.path.exists({folder!r}) or "competition.sqlite" in found),
    "paths": int({folder!r} in open("/proc/self/mountinfo").read() + str(os.environ)),
    "mounted": int("mounted" in found),
    "of-a": int("of-a" in found),
    "of-b": int("of-b" in found),
}}, open("/app/output/scores.json", "w"))
"""


def test_a_program_finds_no_network_no_other_run_and_no_competition(tmp_path):
    (mount := tmp_path / "mount").mkdir()
    (mount / "mounted").touch()
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = SNOOPS.format(port=server.getsockname()[1], folder=str(tmp_path / "comp"))
        contest = OwnContest(tmp_path, files={SCRIPT: script})
        contest.configure("backends.sandbox", mounts=[str(mount)])
        for team in "ab":
            contest.enter(team, writes={f"of-{team}": "x"})
        runs = contest.run("blind")
        socket.create_connection(server.getsockname()).close()
    seen = {run.team: [key for key, on in run.scores.counts.figures.items() if on] for run in runs}
    assert seen == {"a": ["of-a"], "b": ["of-b"]}
    assert len(runs[0].scores.counts.figures) == 6
    assert all(not contest.comp.store.fault(one) for one in contest.comp.store.digests())


def test_lower_ranks_higher_with_intervals_and_a_failure_does_not_rank(tmp_path):
    contest = OwnContest(tmp_path)
    assert contest.standing().higher_is_better is False
    truth = (contest.folder / "data/blind/reference_data/syllables.txt").read_text().split()
    contest.enter("nines", writes={"syllables.txt": "9 " * len(truth)})
    contest.enter("twos", "always-two")
    contest.enter("short", writes={"syllables.txt": "2"})
    runs = {run.team: run for run in contest.run("blind")}
    standing = contest.standing()
    assert [(row.rank, row.team, row.score) for row in standing.rows] == [
        (rank, team, pytest.approx(sum(abs(guess - int(n)) for n in truth) / len(truth)))
        for rank, team, guess in ((1, "twos", 2), (2, "nines", 9))
    ]
    best = standing.rows[0]
    assert best.low < best.score < best.high
    assert best.other_metrics == {"exact": truth.count("2") / len(truth)}
    assert [pair.significant for pair in standing.comparison.pairs] == [True]
    assert [(one.team, one.status) for one in standing.unranked] == [("short", "invalid_output")]
    assert f"must have {len(truth)} counts" in str(runs["short"].problems[0])
    assert any("organizer prepared the input" in note for note in standing.notes)
    assert (output_file(contest.comp, ORGANIZER, runs["short"].id) / "syllables.txt").is_file()
    assert verify(contest.comp, ORGANIZER).faults == []


def test_a_team_reads_the_programs_words_only_on_dev_data_that_it_may_have(tmp_path):
    files = {
        f"data/{role}/reference_data/syllables.txt": f"{role}-gold" for role in ("dev", "blind")
    }
    contest = OwnContest(tmp_path, files={SCRIPT: QUOTES_GOLD, **files})
    contest.enter("a")
    [dev], [blind] = contest.run("dev"), contest.run("blind")
    assert "dev-gold" in str(dev.problems)
    assert "blind-gold" in str(blind.problems)

    def seen(run):
        return str(show_run(contest.comp, contest.team("a"), run.id))

    assert "invalid_output" in seen(dev)
    assert "-gold" not in seen(dev)
    contest.configure("rules", share_dev_data=True)
    assert "dev-gold" in seen(dev)
    assert "-gold" not in seen(blind)


@pytest.mark.parametrize(
    "files",
    [
        {SCRIPT: "import no_such_module"},
        {SCRIPT: "print 'Python 2'"},
        {SCRIPT: "open('/app/input/ref/other')"},
        {SCRIPT: "given = sys.argv[1]"},
        {SCRIPT: "raise OSError(101, 'Network is unreachable')"},
        {"scoring_program/metadata.yaml": "command: python3 other.py"},
        {"scoring_program/metadata.yaml": "command: no-such-program"},
    ],
)
def test_a_program_that_cannot_start_is_noticed_at_the_import(tmp_path, files):
    assert "cannot start" in OwnContest(tmp_path, files=files).warnings[0]


def test_a_program_that_cannot_start_is_our_fault_until_it_is_mended(tmp_path, monkeypatch):
    monkeypatch.setattr("blindrun.competition.runs.queue._RETRY_AFTER", 0)
    contest = OwnContest(tmp_path, files={SCRIPT: "import no_such_module"})
    contest.enter("a")
    [run] = contest.run("dev")
    assert run.verdict == "infrastructure_error"
    assert "no_such_module" in run.attempts[-1].outcome.detail
    assert "no_such_module" not in str(show_run(contest.comp, contest.team("a"), run.id))
    contest.write({SCRIPT: CONSTANT.format(3)})
    assert [run.score for run in contest.run("dev")] == [3]


def test_an_output_cannot_pass_its_failure_off_as_ours(tmp_path):
    script = "import sys; sys.exit(open('/app/input/res/said').read())"
    contest = OwnContest(tmp_path, files={SCRIPT: script})
    contest.enter("a", writes={"said": "ModuleNotFoundError: No module named numpy"})
    assert [run.verdict for run in contest.run("dev")] == ["invalid_output"]


def test_a_warning_of_a_missing_module_does_not_excuse_an_output(tmp_path):
    script = (
        "import os; print('plots are off: No module named x'); exit(os.listdir('../input/res'))"
    )
    contest = OwnContest(tmp_path, files={SCRIPT: script})
    contest.enter("a", writes={"wrong": "x"})
    [run] = contest.run("dev")
    assert run.verdict == "invalid_output"
    shown = blindrun("-C", contest.folder, "show", run.id).stderr
    assert "status 1\n  | plots are off: No module named x\n  | ['wrong']\n" in shown


def test_a_new_key_to_rank_by_is_never_a_teams_fault(tmp_path, monkeypatch):
    monkeypatch.setattr("blindrun.competition.runs.queue._RETRY_AFTER", 0)
    contest = OwnContest(tmp_path, files={SCRIPT: CONSTANT.format(1)})
    contest.enter("a")
    contest.run("blind")
    contest.edit('score = "error"', 'score = "loss"')
    assert verify(contest.comp, ORGANIZER).faults == []
    assert [run.verdict for run in contest.run("dev")] == ["infrastructure_error"]
    with pytest.raises(InputError, match=r"(?s)accepts no output.*no score 'loss'"):
        rescore(contest.comp, ORGANIZER)
    assert contest.scores() == {"a": 1}

    contest.write({SCRIPT: CONSTANT.format(2).replace("error", "loss")})
    contest.write({"data/blind/reference_data/more": "x"})
    updated = update_dataset(contest.comp, ORGANIZER, "blind", contest.folder / "data/blind")
    assert "`rescore` adopts" in updated.warnings[0]
    rescore(contest.comp, ORGANIZER)
    assert contest.scores() == {"a": 2}


def test_a_program_that_runs_out_of_time_gives_no_score(tmp_path):
    script = CONSTANT.format(1) + "\nimport os\nwhile os.listdir('/app/input/res'): pass"
    contest = OwnContest(tmp_path, files={SCRIPT: script})
    contest.configure("tasks.syllables.limits", time="1 s")
    contest.enter("a")
    [run] = contest.run("dev")
    assert (run.verdict, run.score) == ("invalid_output", None)


def test_an_edit_moves_no_score_until_rescore_and_then_all(tmp_path):
    contest = OwnContest(tmp_path, files={SCRIPT: CONSTANT.format(1)})
    contest.enter("a")
    [first] = contest.run("blind")
    assert not any("rescore" in note for note in contest.standing().notes)

    contest.write({SCRIPT: "import no_such_module"})
    with pytest.raises(InputError, match="cannot start"):
        rescore(contest.comp, ORGANIZER)
    contest.write({SCRIPT: CONSTANT.format(2)})
    contest.enter("b")
    contest.run("blind", team="b")
    standing = contest.standing()
    assert contest.scores() == {"a": 1, "b": 1}
    assert any("has changed" in note and "rescore" in note for note in standing.notes)
    assert (standing.comparison, standing.rows[0].low) == (None, None)
    assert any("interval" in note for note in standing.notes)

    assert len(rescore(contest.comp, ORGANIZER).rescored) == 2
    assert contest.scores() == {"a": 2, "b": 2}
    assert show_run(contest.comp, ORGANIZER, first.id).scores.signature != first.scores.signature
    assert not any("rescore" in note for note in contest.standing().notes)
    assert verify(contest.comp, ORGANIZER).faults == []
    assert rescore(contest.comp, ORGANIZER).rescored == []


def test_a_backup_holds_the_program_frozen_and_to_edit(tmp_path):
    contest = OwnContest(tmp_path)
    contest.enter("a")
    contest.run("blind")
    write_backup(contest.comp, ORGANIZER, tmp_path / "backup.tar")
    restored = restore_backup(tmp_path / "backup.tar", tmp_path / "restored")
    assert (restored.folder / SCRIPT).read_text() == (contest.folder / SCRIPT).read_text()
    shutil.rmtree(restored.folder / "scoring_program")
    checked = verify(restored, ORGANIZER)
    assert (checked.scores, checked.faults, checked.notes) == (1, [], [])
    assert rescore(restored, ORGANIZER).rescored == []


def test_a_damaged_program_is_never_a_teams_verdict(tmp_path):
    contest = OwnContest(tmp_path)
    contest.enter("a")
    contest.run("blind")
    before = contest.scores()
    [stored] = contest.comp.store.objects.glob("*/scoring.py")
    stored.write_text("raise SystemExit(1)")
    (contest.folder / "scoring_program").rename(tmp_path / "away")
    with pytest.raises(Damaged, match="scoring program"):
        rescore(contest.comp, ORGANIZER)
    (tmp_path / "away").rename(contest.folder / "scoring_program")
    assert rescore(contest.comp, ORGANIZER).rescored == []
    assert contest.scores() == before


def test_a_python_2_program_runs_in_an_environment_of_its_own(tmp_path):
    files = {
        SCRIPT: "import six, sys\nprint >> open(sys.argv[2] + '/scores.txt', 'w'), 'error:', 7 / 2",
        "scoring_program/metadata.yaml": "command: python $program/scoring.py $input $output",
        "requirements.txt": "six\n",
    }
    edit = ('# python = "3.12"', 'python = "2.7"\nenvironment = "requirements.txt"')
    contest = OwnContest(tmp_path, files=files, edit=edit)
    contest.enter("a")
    assert [run.score for run in contest.run("blind")] == [3]


def test_runs_are_still_listed_once_their_task_is_no_longer_declared(tmp_path):
    contest = OwnContest(tmp_path, "labels")
    contest.enter("a", "keywords")
    [run] = contest.run("dev")
    settings = (contest.folder / "competition.toml").read_text()
    contest.edit(settings[settings.index("[tasks.stance]") :], "")
    assert show_run(contest.comp, ORGANIZER, run.id).score == run.score > 0
    assert verify(contest.comp, ORGANIZER).faults == []


def test_showing_another_column_makes_the_runs_stale(tmp_path):
    items = [{"id": n, "text": f"text {n}", "topic": "t", "stance": "none"} for n in range(4)]
    table = "id,text,topic,stance\n" + "".join(",".join(map(str, i.values())) + "\n" for i in items)
    contest = OwnContest(tmp_path, "labels", files={"data/dev.csv": table, "data/blind.csv": table})
    contest.enter("a", "keywords")
    [run] = contest.run("blind")
    contest.edit('show = ["text"]', 'show = ["text", "topic"]')
    assert contest.scores() == {"a": run.score}
    assert any("dataset update" in note for note in contest.standing().notes)
    with pytest.raises(InputError, match="dataset update"):
        contest.run("blind")
    for role in ("dev", "blind"):
        update_dataset(contest.comp, ORGANIZER, role, contest.folder / f"data/{role}.csv")
    assert show_run(contest.comp, ORGANIZER, run.id).stale
    [again] = contest.run("blind")
    given = contest.comp.store.path(again.attempts[0].digests["input"]) / "input.jsonl"
    assert json.loads(given.read_text().splitlines()[0])["topic"] == "t"
    assert verify(contest.comp, ORGANIZER).faults == []
