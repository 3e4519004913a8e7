import json
from contextlib import ExitStack

import pytest
from click.testing import CliRunner

from blindrun.cli.main import cli
from blindrun.competition.data.importing import add_dataset
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.submissions.snapshot import Origin
from blindrun.competition.submissions.submit import submit
from support.contest import BOARD as ENGLISH
from support.served import ANSWER, BOARD, COMMAND, ORGANIZER, set_up
from support.server import serving

pytestmark = pytest.mark.needs("bwrap")


def invoke(*arguments, status=0, **options):
    done = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False, **options)
    assert done.exit_code == status, done.output
    return done


@pytest.mark.parametrize("remote", [False, True])
def test_run_takes_several_datasets_or_a_role_and_checks_them_first(tmp_path, remote):
    served = set_up(tmp_path)
    comp, gold = served.comp, tmp_path / "dev.jsonl"
    add_dataset(comp, ORGANIZER, "more", gold, tasks=("copa",), role="dev", language="en")
    (system := tmp_path / "system").mkdir()
    (system / "answer.py").write_text(ANSWER)
    entry = EntryRequest(boards=(BOARD,), command=COMMAND)
    submit(comp, ORGANIZER, "guess", "ada", Origin("folder", str(system)), entry)
    served.configure("dev_runs_per_day = 50", "dev_runs_per_day = 3")

    with ExitStack() as stack:
        env = stack.enter_context(serving(comp.folder)).env(served.tokens["ada"]) if remote else {}

        def ask(arguments, status=0):
            where = () if remote else ("-C", comp.folder)
            return invoke(*where, *arguments.split(), "--format=json", status=status, env=env)

        def ran(done):
            return [(run["dataset"], run["verdict"]) for run in json.loads(done.stdout)]

        assert "did you mean 'more'" in ask("run --dataset dev --dataset mor", 1).stderr
        assert "no test dataset" in ask("run --role test", 1).stderr
        assert "--dataset or --role" in ask("run", 2).stderr
        assert ran(ask("runs")) == []
        both = [("dev", "ok"), ("more", "ok")]
        assert ran(ask("run --dataset dev --dataset more --dataset dev")) == both
        again = ask("run --role dev --again", status=int(remote))
        # A team's quota runs out after the first.
        assert ran(again) == (both[:1] if remote else both)
        assert ("nothing was queued on more" in again.stderr) == remote


def test_boards_and_a_system_narrow_the_datasets_of_a_role(contest):
    [chinese] = (path for path in (contest.root / "samples").iterdir() if path.name == "zh-dev")
    add_dataset(contest.comp, ORGANIZER, "zh", chinese, tasks=("conll16",), role="dev")
    contest.submit("a", "both", boards=(ENGLISH, "zh-main-open"))
    contest.submit("b", "english")
    run = ("-C", contest.folder, "run", "--dry-run", "--format=json")

    def planned(options):
        plan = json.loads(invoke(*run, *options.split()).stdout)
        return sorted((one["dataset"], one["team"]) for one in plan)

    everything = [("dev", "a"), ("dev", "b"), ("zh", "a")]
    assert planned("--role dev") == everything
    assert (
        planned(f"--dataset dev --dataset zh --board {ENGLISH} --board zh-main-open") == everything
    )
    assert planned("--role dev --board zh-main-open") == [("zh", "a")]
    assert planned("--role dev --system b/english") == [("dev", "b")]
    assert "did you mean" in invoke(*run, "--role=dev", "--board=zh-main-opn", status=1).stderr
    misfit = invoke(*run, "--dataset=dev", "--dataset=zh", "--board", ENGLISH, status=1)
    assert "'zh' does not fit" in misfit.stderr
