"""VMs and hosts as an organizer and a team meet them, from the command line."""

import os
import re
import shlex
import signal
import socket
import subprocess
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from blindrun.backends.images.vm import build_vm_image
from blindrun.backends.vm.qemu import CAGE
from blindrun.competition.folder import Competition
from blindrun.competition.submissions.machines import team_vms
from support.command import BLINDRUN, blindrun, blindrun_json
from support.images import built_base
from support.mirrors import fill_mirrors
from support.nginx import nginx_before
from support.server import serving
from support.ssh_host import new_key, ssh_machine
from support.two_choice import items, written
from support.vms import PROGRAMS, processes_in, qemus_in, reaches, ssh, vm_table
from support.waiting import until

pytestmark = pytest.mark.needs(*PROGRAMS, "sshd", "bwrap")

PARSER = 'python3 -m discourse.parse "$language" "$inputDataset" "$outputDir"'
ALWAYS_FIRST = """sed 's/.*"idx": *\\([0-9]*\\).*/{"idx": \\1, "label": 0}/' \
"$inputDataset/questions.jsonl" >"$outputDir/output.json" """


class Organizer:
    def __init__(self, folder, preset, blind, **tables):
        self.folder, self.preset = folder, preset
        self.board = {"copa": "copa-en", "conll16": "en-main-closed"}[preset]
        blindrun("init", folder, "--preset", preset)
        config = folder / "competition.toml"
        text = config.read_text().replace("cpus = 2", "cpus = 1").replace('"4 GB"', '"512 MB"')
        text += vm_table(per_team=1)
        config.write_text(text + "".join(f"\n[backends.{k}]\n{v}" for k, v in tables.items()))
        self.add_dataset("blind", blind)

    def __call__(self, *arguments, **options):
        return blindrun("-C", self.folder, *arguments, **options)

    def json(self, *arguments):
        return blindrun_json("-C", self.folder, *arguments)

    def add_dataset(self, role, path):
        self(
            "dataset", "add", role, path, "--task", self.preset, "--language", "en", "--role", role
        )

    def submit(self, team, command, *source):
        options = ("--team", team, "--board", self.board, "--command", command)
        return self("submit", "system", *options, *source)

    def scores(self):
        [board] = self.json("rank", "--board", self.board)
        return {row["team"]: row["score"] for row in board["rows"]}

    @contextmanager
    def running(self, *options):
        command = [*BLINDRUN, "-C", self.folder, "run", "--dataset", "blind", *options]
        # Tests that a shell started in the background would pass on that SIGINT is ignored.
        with subprocess.Popen(["env", "--default-signal=INT", *command]) as process:
            try:
                yield process
            finally:
                process.kill()

    def wait_for_log(self, word, process, after=None):
        """The workspace of the job that has printed the word."""

        def found():
            assert process.poll() is None
            for log in self.folder.glob("work/*/log"):
                if log.parent != after and word in _text_of(log):
                    return log.parent
            return None

        return until(found, 600)

    def assert_clean(self):
        assert processes_in(self.folder / "work") == []
        assert set((self.folder / "work").rglob("*")) <= {self.folder / "work/runners"}


def _text_of(path):
    try:
        return path.read_text(errors="replace")
    except FileNotFoundError:
        return ""


@pytest.fixture
def folder(tmp_path):
    yield tmp_path / "competition"
    for process in processes_in(tmp_path):
        process.kill()


@pytest.fixture
def machine():
    with ssh_machine() as running:
        yield running


@pytest.fixture
def parser(tmp_path):
    blindrun("example", "rule-parser", tmp_path / "parser")
    return tmp_path / "parser"


@pytest.fixture
def questions(tmp_path):
    return written(tmp_path / "copa.jsonl", items([0, 0, 1, 0]))


def add_host(organizer, machine, *options):
    keys = ("--identity", machine.identity, "--host-key", machine.host_key)
    organizer("host", "add", "box", machine.login, *keys, *options)


@pytest.fixture
def organizer(folder, shared):
    blindrun("image", "build", "vm")
    organizer = Organizer(folder, "conll16", shared / "data/gum-en/test")
    organizer.add_dataset("dev", shared / "data/gum-en/dev")
    (words := folder.with_name("words")).write_text("because\n")
    organizer("resource", "add", "words", words, "--language", "en")
    return organizer


@pytest.fixture
def server(organizer):
    with serving(organizer.folder, "--jobs", 0) as server:
        yield server


@pytest.fixture
def nginx(server, tmp_path):
    with nginx_before(server, tmp_path / "nginx") as nginx:
        fill_mirrors(nginx.files)
        yield nginx


def install_from_mirrors(log_in, nginx):
    script = f"""
        set -e
        cat >/tmp/mirror.pem
        echo 'deb [trusted=yes] {nginx.http}/apt ./' >/tmp/mirror.list
        only='-qq -o Dir::Etc::SourceList=/tmp/mirror.list -o Dir::Etc::SourceParts=-'
        apt-get $only update >&2
        apt-get $only install greeting >&2
        cat /usr/share/greeting
        pip install -q --cert /tmp/mirror.pem -i {nginx.https}/simple greeting \\
            --disable-pip-version-check
        python3 -c 'import greeting'
        git clone -q {nginx.http}/greeting.git /tmp/plain
        git -c http.sslCAInfo=/tmp/mirror.pem clone -q {nginx.https}/greeting.git /tmp/secure
        cat /tmp/plain/greeting /tmp/secure/greeting
    """
    done = log_in("--allow", nginx.address, "--", script, input=nginx.certificate.read_text())
    assert done.stdout.splitlines() == ["from apt", "from pip", "from git", "from git"]
    refused = log_in("--", f"curl -sS -i {nginx.http}/apt/Packages").stdout
    assert f"403 {nginx.address} is private" in refused


@pytest.mark.needs("nginx", "openssl", "git", "dpkg-deb", "scp")
@pytest.mark.timeout(1800)
def test_a_participant_s_vm_scores_as_the_sandbox_does_and_learns_nothing(
    organizer, server, nginx, parser, shared, tmp_path
):
    folder, corpus, key = organizer.folder, shared / "data/gum-en", new_key(tmp_path / "key")
    organizer("team", "add", "control")
    [token] = re.findall(r"br_\S+", organizer("team", "add", "alpha").stdout)
    env = {"SSL_CERT_FILE": str(nginx.certificate), "XDG_CONFIG_HOME": str(tmp_path / "config")}
    team = partial(blindrun, env=env, cwd=tmp_path)
    log_in = partial(team, "vm", "ssh", "box", "--identity", key)

    team("login", nginx.url, "--token", token)
    team("vm", "create", "box", "--key", key.with_suffix(".pub"))
    assert "127.0.0.1" not in team("vm", "start", "box").stdout
    assert "ssh -p" in organizer("vm", "start", "box").stdout
    [vm] = organizer.json("vm", "list")
    # At fixed addresses, QEMU translates each program's code only once.
    ssh(vm, key, "sysctl kernel.randomize_va_space=0")
    install_from_mirrors(log_in, nginx)

    (tmp_path / "ssh_config").write_text(log_in("--config").stdout)
    copy = ["scp", "-F", tmp_path / "ssh_config", "-r", parser, "box:app"]
    subprocess.run(copy, env=os.environ | env, check=True)
    terminal = ["ssh", "-F", tmp_path / "ssh_config", "-tt", "box", "echo in; sleep 60"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(terminal, env=os.environ | env, **pipes) as login:
        assert login.stdout.readline().strip() == b"in"
        team_vms(Competition(folder)).announce(vm["id"], "It's idle.")
        assert b"blindrun: It's idle." in (line.strip() for line in login.stdout)
        login.terminate()
    seen = ssh(vm, key, "find /data -name '*.json'")
    assert "/data/dev/conll16/parses.json" in seen.split()
    assert "relations.json" not in seen
    entry = ("--board", organizer.board, "--command")
    parse = f"python3 -m greeting && cd app && {PARSER}"
    look = 'cat "$resources/words"; ls /data; grep -c : /proc/net/dev; ! env | grep -i _proxy'
    tried = shlex.join(["blindrun-try", *entry, f"{look} && {parse}"])
    rehearsal = log_in("--", f"{tried} && cat /etc/motd").stdout
    assert rehearsal.splitlines()[1:3] == ["because", "1"]
    assert "blindrun submit NAME --vm box" in rehearsal
    assert "from pip" in rehearsal
    assert "Its form is valid" in rehearsal
    hoard = 'for to in /root /var/tmp /etc; do cp -r "$inputDataset/raw" $to/hoard; done; sync'
    no_proxy = "! env | grep -i _proxy && ! apt-config dump | grep -i 'Proxy .*3128'"
    command = f"{hoard}; echo started; {no_proxy} && {parse}"
    team("submit", "system", "--vm", "box", *entry, command)
    ssh(vm, key, "rm -r app")

    with organizer.running() as run, socket.create_server(("127.0.0.1", 0)) as listener:
        workspace = organizer.wait_for_log("started", run)
        # Only the orchestrator ends the run's VM, so this holds the run for as long as we look.
        run.send_signal(signal.SIGSTOP)
        [qemu] = qemus_in(workspace)
        assert qemu.net_connections("inet") == []
        assert "-netdev" not in qemu.cmdline()
        log_in("--", "test ! -e /blindrun/input && test ! -e app")
        for name in (workspace.name, "1"):
            tunnel = team("vm", "tunnel", name, "--server", nginx.url, status=1)
            assert "there is no VM" in tunnel.stderr
        assert reaches(vm, key, [("10.0.3.2", listener.getsockname()[1])]) == []
        [own] = qemus_in(folder / "machines")
        listening = [one.laddr for one in own.net_connections() if one.status == "LISTEN"]
        assert listening == [("127.0.0.1", vm["port"])]
        for process in (qemu, own):
            assert 0 not in process.uids()
            assert "Seccomp:\t2" in Path(f"/proc/{process.pid}/status").read_text()
            assert os.geteuid() or os.readlink(f"/proc/{process.pid}/root").endswith(CAGE)
        run.send_signal(signal.SIGCONT)
        assert run.wait(900) == 0
    server.stop()
    organizer.assert_clean()

    organizer.submit("control", PARSER, "--folder", parser)
    organizer("run", "--dataset", "blind")
    scores = organizer.scores()
    assert scores["alpha"] == scores["control"] > 0

    left = ssh(vm, key, "find /root /var/tmp /etc /data -name hoard; ls /data; sync")
    assert left == "dev\nresources\n"
    own.kill()
    server.start()
    until(lambda: organizer("audit").stdout.count("started VM") == 3, 600)
    assert log_in("--", "cat /usr/share/greeting").stdout == "from apt\n"
    team("vm", "stop", "box")
    blind_text = max(min((corpus / "test/raw").iterdir()).read_bytes().splitlines(), key=len)[:60]
    dev_text = max(min((corpus / "dev/raw").iterdir()).read_bytes().splitlines(), key=len)[:60]
    for text, status in ((blind_text, 1), (dev_text, 0)):
        search = ["grep", "-rqF", "-D", "skip", "-e", text, folder / "machines"]
        assert subprocess.run(search, env={"LC_ALL": "C"}).returncode == status
    team("vm", "delete", "box")
    assert organizer.json("vm", "list") == []
    organizer("verify")


@pytest.mark.timeout(1800)
def test_the_example_parser_scores_the_same_on_every_backend(
    folder, machine, parser, shared, docker_engine
):
    built_base(docker_engine)
    build_vm_image([])
    commands = machine.toml("seal", "restore")
    gold = shared / "data/gum-en/test"
    organizer = Organizer(folder, "conll16", gold, ssh=f'host = "box"\n{commands}')
    add_host(organizer, machine)
    backends = ["sandbox", "docker", "vm", "ssh"]
    for backend in backends:
        organizer("team", "add", backend)
        organizer.submit(backend, PARSER, "--folder", parser)
        organizer("run", "--dataset", "blind", "--backend", backend)
    scores = organizer.scores()
    assert scores == dict.fromkeys(backends, scores["sandbox"])
    assert scores["sandbox"] > 0
    attempts = [organizer.json("show", run["id"])["attempts"] for run in organizer.json("runs")]
    assert len({attempt["digests"]["output"] for [attempt] in attempts}) == 1
    assert len({attempt["outcome"]["runtime"] for [attempt] in attempts}) == len(backends)


def test_a_blind_copa_run_outlasts_a_vm_that_dies_and_a_killed_orchestrator(
    folder, questions, tmp_path
):
    build_vm_image([])
    organizer = Organizer(folder, "copa", questions)
    (tmp_path / "system").mkdir()
    (tmp_path / "system/answer.sh").write_text(f"echo asleep; sleep 4; {ALWAYS_FIRST}")
    organizer("team", "add", "alpha")
    organizer.submit("alpha", "sh answer.sh", "--folder", tmp_path / "system")

    with organizer.running("--backend", "vm") as run:
        first = organizer.wait_for_log("asleep", run)
        qemus_in(first)[0].terminate()
        second = organizer.wait_for_log("asleep", run, after=first)
    until(lambda: not processes_in(second))
    assert list(second.glob("vm/*.qcow2"))

    organizer("run", "--dataset", "blind", "--backend", "vm")
    [run] = organizer.json("runs")
    assert run["verdict"] == "ok"
    attempts = organizer.json("show", run["id"])["attempts"]
    assert len(attempts) == 3
    assert "the VM died" in attempts[0]["outcome"]["detail"]
    assert organizer.scores() == {"alpha": 0.75}
    organizer.assert_clean()


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGINT])
def test_a_blind_copa_run_on_a_host_is_restored_and_resumed_after_a_fault(
    folder, machine, questions, fault
):
    organizer = Organizer(folder, "copa", questions, ssh=machine.toml("seal", "restore"))
    organizer("team", "add", "alpha")
    add_host(organizer, machine, "--team", "alpha")
    command = f"cp -r $inputDataset hoard; echo asleep; test -e go || sleep 120; {ALWAYS_FIRST}"
    assert "not frozen" in organizer.submit("alpha", command, "--host", "box").stderr
    with organizer.running() as run:
        organizer.wait_for_log("asleep", run)
        assert machine.files_with("Premise")
        run.send_signal(fault)
        run.wait(120)

    (machine.home / "go").touch()
    organizer("run", "--dataset", "blind")
    assert organizer.scores() == {"alpha": 0.75}
    assert machine.history() == ["seal", "restore"] * 2
    assert not machine.files_with("Premise")
    organizer.assert_clean()


def test_the_organizer_hears_of_a_quarantine_and_runs_wait_until_it_is_lifted(
    folder, machine, questions, tmp_path
):
    organizer = Organizer(folder, "copa", questions, ssh=machine.toml("seal", "restore"))
    organizer.add_dataset("dev", written(tmp_path / "dev.jsonl", items([1, 0], first_id=10)))
    organizer("team", "add", "alpha")
    add_host(organizer, machine, "--team", "alpha")
    organizer.submit("alpha", ALWAYS_FIRST, "--host", "box")
    machine.failing("restore").touch()
    assert "quarantined" in organizer("run", "--dataset", "blind").stderr
    assert "the provider is down" in organizer("host", "list").stderr
    assert "quarantined" in organizer("run", "--dataset", "dev", status=1).stderr

    organizer("host", "restore", "box", status=1)
    machine.failing("restore").unlink()
    organizer("host", "restore", "box")
    organizer("run", "--dataset", "dev")
    assert [run["verdict"] for run in organizer.json("runs")] == ["ok", "ok"]
    organizer("host", "remove", "box")
    assert organizer.json("host", "list") == []
