"""What a team finds in its VM. bubblewrap stands in for the guest, with this machine's /usr."""

import json
import shutil
import subprocess
import sysconfig

import pytest

from blindrun.backends.common.environment import environment
from blindrun.backends.common.vm_programs import run_program
from blindrun.backends.vm.backend import PATHS
from blindrun.backends.vm.view import Vm
from blindrun.competition.data.datasets import find_dataset
from blindrun.competition.data.importing import add_dataset
from blindrun.competition.data.inputs import input_folder
from blindrun.competition.data.resources import add_resource
from blindrun.competition.records.licences import set_licence
from blindrun.competition.runs import queue
from blindrun.competition.submissions.vm_contents import dev_folders, provisions_for
from blindrun.storage.folders import tree_digest
from blindscore.counts import rounded
from support.contest import (
    BOARD,
    COPY_ANSWERS,
    ORGANIZER,
    UnsandboxedContest,
    as_prediction,
    write_lines,
)

pytestmark = pytest.mark.needs("bwrap", "unshare", "ip", "mke2fs", "debugfs", "/usr/bin/python3")

SEED = "/run/blindrun/seed"
PRINT_SUFFIX = "import sysconfig; print(sysconfig.get_config_var('EXT_SUFFIX'))"


class Guest:
    """Laid out as start-development.sh does it, from what the organizer's `vm start` provides."""

    def __init__(self, contest, name="guest"):
        self.root, comp = contest.root / name, contest.comp
        self.seed, self.home, self.data = (self.root / one for one in ("seed", "home", "data"))
        contest.team("alpha")
        fields = dict.fromkeys(
            ("ssh_command", "fingerprint", "known_hosts", "id", "host_key", "notice"), ""
        )
        vm = Vm(name="box", team="alpha", running=False, port=0, **fields)
        with provisions_for(comp, ORGANIZER, vm) as provisions:
            shutil.copytree(provisions.files, self.seed)
        for name, folder in dev_folders(comp, ORGANIZER, "alpha").items():
            shutil.copytree(folder, self.data / name)
        if disk := provisions.resources:
            (self.data / "resources").mkdir()
            run_program("debugfs", "-R", f"rdump / {self.data / 'resources'}", disk.path)
        self.home.mkdir()
        write_lines(self.home / "answers.json", map(as_prediction, contest.gold("dev")[:5]))

    def rehearse(self, command, *options, status=0):
        system = [f"/{name}" for name in ("usr", "bin", "sbin", "lib", "lib64", "etc")]
        done = subprocess.run(
            [
                *("bwrap", "--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"),
                *(word for path in system for word in ("--ro-bind-try", path, path)),
                *("--bind", "/proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
                *("--ro-bind", self.seed, SEED, "--bind", self.data, "/data"),
                *("--bind", self.home, "/root", f"{SEED}/tools/blindrun-try"),
                *("--board", BOARD, "--command", command, *options),
            ],
            env={"PATH": "/usr/bin", "https_proxy": "http://127.0.0.1:3128"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done
        return done.stdout + done.stderr

    def change_plan(self, **changes):
        path = self.seed / "tools/plan.json"
        path.write_text(json.dumps([one | changes for one in json.loads(path.read_text())]))


@pytest.fixture
def contest(tmp_path):
    return UnsandboxedContest(tmp_path)


@pytest.fixture
def can_score():
    theirs = subprocess.check_output(["/usr/bin/python3", "-c", PRINT_SUFFIX], text=True)
    if theirs.strip() != sysconfig.get_config_var("EXT_SUFFIX"):
        pytest.skip("/usr/bin/python3 cannot load this Python's msgspec")


def add_words(contest, name, licence=None):
    (contest.root / name).write_text(f"{name}\n")
    add_resource(contest.comp, ORGANIZER, name, contest.root / name, language="en", licence=licence)


def test_a_rehearsal_has_a_run_s_variables_and_files_and_no_network(contest):
    add_words(contest, "words")
    guest = Guest(contest)
    command = """
        cat /proc/$$/environ >environ; ls /blindrun/input >input; cat "$resources/words" >words
        pwd; grep -c : /proc/net/dev; find /data /run/blindrun -mindepth 1
        touch "$inputDataset/new" "$resources/new"; (sleep 600 &)
    """
    said = guest.rehearse(command, status=1).splitlines()
    assert said[1:3] == ["/root", "1"]
    assert said[3].startswith("no_output: it wrote no output.json")
    assert sum("Read-only file system" in line for line in said) == 2
    assert (guest.home / "words").read_text() == "words\n"

    contest.submit("alpha")
    contest.queue("dev")
    [run] = queue.ready_runs(contest.comp)
    assignment = queue.claim(contest.comp, run, "job", isolated=True)
    job = assignment.job(contest.comp.store.path, contest.root)
    variables = [f"{name}={value}" for name, value in environment(job, PATHS["vm"]).items()]
    assert (guest.home / "environ").read_text().split("\0") == [*variables, ""]
    assert set((guest.home / "input").read_text().split()) == {p.name for p in job.input.iterdir()}


@pytest.mark.usefixtures("can_score")
def test_a_rehearsal_gives_the_score_of_a_dev_run_if_the_labels_are_shared(contest):
    guest = Guest(contest, "without")
    assert "not scored here, because the organizer does not share" in guest.rehearse(COPY_ANSWERS)
    assert list(guest.root.rglob("relations.json")) == list(guest.root.rglob("*blind.*")) == []
    assert "invalid_output" in guest.rehearse('echo { >"$outputDir/output.json"', status=1)

    contest.configure("rules", share_dev_data=True)
    guest = Guest(contest)
    contest.submit("alpha", folder=guest.home)
    contest.run("dev")
    [row] = contest.standing(dataset="dev").rows
    assert 0 < row.score < 1
    assert f"Score: {rounded(row.score)} (task:conll16" in guest.rehearse(COPY_ANSWERS)
    assert "invalid_output" in guest.rehearse('echo { >"$outputDir/output.json"', status=1)


def test_a_rehearsal_says_why_a_run_would_fail_or_why_it_cannot_score(contest):
    guest = Guest(contest)
    assert "crashed: it exited with status 3" in guest.rehearse("exit 3", status=1)
    assert "only dev" in guest.rehearse("true", "--dataset", "blind", status=2)

    # As on a host with another version of Python.
    for compiled in guest.seed.glob("tools/compiled/msgspec/*.so"):
        compiled.rename(compiled.with_name("_core.cpython-399-x86_64-linux-gnu.so"))
    if subprocess.run(
        ["/usr/bin/python3", "-Ic", "import msgspec"], capture_output=True
    ).returncode:
        assert "neither checked nor scored: the scorer needs" in guest.rehearse(COPY_ANSWERS)

    guest.change_plan(output_size=10)
    assert "output_limit" in guest.rehearse(COPY_ANSWERS, status=1)
    guest.change_plan(seconds=0.2)
    assert "time_limit" in guest.rehearse("sleep 600", status=1)


def test_a_vm_holds_licensed_data_only_once_its_team_has_the_licence(contest):
    contest.configure("rules", share_dev_data=True)
    add_words(contest, "free")
    add_words(contest, "bought", licence="LDC")
    options = {"tasks": ("conll16",), "role": "dev", "licence": "LDC"}
    add_dataset(contest.comp, ORGANIZER, "wsj", contest.sources["dev"], **options)

    def found(guest):
        plan = json.loads((guest.seed / "tools/plan.json").read_text())
        names = [*guest.data.iterdir(), *guest.data.glob("resources/en/*")]
        return {path.name for path in names}, {one["dataset"] for one in plan}

    assert found(Guest(contest, "without")) == ({"dev", "resources", "free"}, {"dev"})
    set_licence(contest.comp.db, contest.team("alpha").team_id, "ldc", held=True)
    assert found(Guest(contest)) == ({"dev", "wsj", "resources", "free", "bought"}, {"dev", "wsj"})


def test_a_board_with_its_own_switches_is_rehearsed_on_its_own_input(contest):
    contest.configure("boards.given", task="conll16-sense", language="en")
    contest.configure("boards.given.inputs", implicit_connectives=True)
    guest, comp = Guest(contest), contest.comp
    guest.rehearse('cp -r "$inputDataset" seen', "--board", "given", status=1)
    own = input_folder(comp, find_dataset(comp, "dev"), "conll16-sense", "given")
    assert tree_digest(guest.home / "seen") == tree_digest(own)
    assert tree_digest(guest.data / "dev/conll16-sense") != tree_digest(own)


def test_the_login_message_names_the_commands_in_ten_lines(contest):
    lines = (Guest(contest).seed / "motd").read_text().splitlines()
    assert len(lines) <= 10
    assert any("blindrun submit NAME --vm box --board en-main-" in line for line in lines)
