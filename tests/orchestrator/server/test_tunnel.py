"""Logging in through a real server. A plain sshd plays the VM."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from blindrun.competition.submissions import machines
from blindrun.competition.teams.sessions import open_session
from blindrun.competition.teams.teams import disqualify, reinstate, replace_token
from blindrun.competition.teams.tokens import authenticate
from blindrun.server.auth import COOKIE
from blindrun.server.tunnel import MOST_TUNNELS
from support.command import BLINDRUN, blindrun, blindrun_json
from support.served import ORGANIZER, set_up
from support.server import serving
from support.ssh_host import new_key, ssh_machine
from support.vms import blank_disk, played_by, vm_table

pytestmark = pytest.mark.needs("qemu-img", "ssh", "scp", "sshd", "bwrap")


@pytest.fixture(scope="module")
def machine():
    with ssh_machine() as machine:
        yield machine


@pytest.fixture(scope="module")
def key(machine, tmp_path_factory):
    key = new_key(tmp_path_factory.mktemp("my 100% keys") / "key")
    (machine.home / ".ssh").mkdir()
    (machine.home / ".ssh/authorized_keys").write_text(key.with_suffix(".pub").read_text())
    return key


@pytest.fixture(scope="module")
def served(machine, key, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    served = set_up(folder)
    served.configure("[limits]\n", f"{vm_table(per_team=1, **blank_disk(folder))}\n[limits]\n")
    machines.create_vm(served.comp, ORGANIZER, "box", "ada", key.with_suffix(".pub").read_text())
    with played_by(machine, served.comp.machines / "vms/box"):
        yield served


@pytest.fixture(scope="module")
def server(served):
    with serving(served.comp.folder, "--jobs", 0) as server:
        yield server


@pytest.fixture
def ada(served, server, tmp_path):
    return server.env(served.tokens["ada"]) | {"XDG_CONFIG_HOME": str(tmp_path / "my 100% config")}


def tunnel(server, token=None, name="box", **headers):
    headers |= {"authorization": f"Bearer {token}"} if token else {}
    url = f"ws://127.0.0.1:{server.port}/api/v1/vms/{name}/tunnel"
    return connect(url, additional_headers=headers, proxy=None)


def refusal(*arguments, **options):
    with pytest.raises(InvalidStatus) as caught:
        tunnel(*arguments, **options)
    return caught.value.response.status_code, bytes(caught.value.response.body)


def test_a_command_gets_its_input_and_gives_its_output_and_status(ada, key):
    script = ("--identity", key, "--", "wc -c; exit 7")
    done = blindrun("vm", "ssh", "box", *script, env=ada, input="x" * 5_000_000, status=7)
    assert (done.stdout, done.stderr) == ("5000000\n", "")


def test_the_entry_serves_scp_holds_no_token_and_pins_the_host_key(ada, key, tmp_path):
    entry = blindrun("vm", "ssh", "box", "--identity", key, "--config", env=ada).stdout
    assert ada["BLINDRUN_TOKEN"] not in entry
    (tmp_path / "config").write_text(entry)
    (tmp_path / "file").write_bytes(os.urandom(3_000_000))

    def scp(*paths, **changes):
        # This sshd has no SFTP.
        command, env = ["scp", "-O", "-F", "config", *paths], os.environ | ada | changes
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    assert scp("file", "box:").returncode == scp("box:file", "back").returncode == 0
    assert (tmp_path / "back").read_bytes() == (tmp_path / "file").read_bytes()
    elsewhere = scp("file", "box:", BLINDRUN_SERVER="http://127.0.0.1:1")
    assert f"blindrun login {ada['BLINDRUN_SERVER']}" in elsewhere.stderr

    [pinned] = tmp_path.glob("*/blindrun/host_keys/*")
    pinned.write_text(f"blindrun-vm {key.with_suffix('.pub').read_text()}")
    assert "Host key verification failed" in scp("file", "box:").stderr


def test_only_the_teams_own_token_opens_the_tunnel(served, server):
    with tunnel(server, served.tokens["ada"]) as opened:
        assert opened.recv(30).startswith(b"SSH-2.0-")
    cookie = open_session(served.comp, authenticate(served.comp, served.tokens["ada"]))
    assert refusal(server)[0] == refusal(server, cookie=f"{COOKIE}={cookie}")[0] == 403
    assert refusal(server, served.tokens["worker"])[0] == 403
    assert refusal(server, "br_guess")[0] == 401
    status, body = refusal(server, served.tokens["bo"])
    assert (status, body.replace(b"box", b"bag")) == refusal(server, served.tokens["bo"], "bag")
    assert status == 404


def test_another_teams_vm_of_the_same_name_leads_to_its_own(served, server, key, tmp_path):
    bo = server.env(served.tokens["bo"]) | {"XDG_CONFIG_HOME": str(tmp_path)}
    made = blindrun_json("vm", "create", "box", "--key", key.with_suffix(".pub"), env=bo)
    assert (made["team"], made["ssh_command"]) == ("bo", "blindrun vm ssh box")
    assert "127.0.0.1" not in str(blindrun_json("vm", "list", env=bo))
    assert refusal(server, served.tokens["bo"])[0] == 409
    assert "is stopped" in blindrun("vm", "ssh", "box", env=bo, status=1).stderr
    assert blindrun_json("vm", "rebuild", "box", env=bo) == made
    blindrun("vm", "delete", "box", env=bo)
    assert [vm.team for vm in machines.list_vms(served.comp, ORGANIZER)] == ["ada"]


def test_a_team_has_only_so_many_tunnels(served, server):
    with ExitStack() as stack:
        for _ in range(MOST_TUNNELS):
            stack.enter_context(tunnel(server, served.tokens["organizer"]))
        assert refusal(server, served.tokens["organizer"])[0] == 409


def test_disqualifying_a_team_ends_its_tunnel(served, server):
    with tunnel(server, served.tokens["ada"]) as opened:
        opened.recv(30)
        disqualify(served.comp, ORGANIZER, "ada", "a test")
        with pytest.raises(ConnectionClosedError, match="disqualified"):
            opened.recv(30)
    assert refusal(server, served.tokens["ada"])[0] == 409
    reinstate(served.comp, ORGANIZER, "ada", "a test")


def test_revoking_the_token_ends_the_login_and_says_so(served, server, ada, key):
    command = [*BLINDRUN, "vm", "ssh", "box", "--identity", key, "--", "echo in; sleep 100"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | ada, text=True, **pipes) as login:
        assert login.stdout.readline() == "in\n"
        served.tokens["ada"] = replace_token(served.comp, ORGANIZER, "ada").token
        assert "the token has been revoked" in login.communicate(timeout=30)[1]
    assert login.returncode == 255
    assert refusal(server, ada["BLINDRUN_TOKEN"])[0] == 401


def test_a_teams_commands_import_nothing_that_windows_lacks():
    lacking = "import sys; sys.modules.update(dict.fromkeys(['fcntl', 'pwd', 'grp', 'termios']))"
    script = f"{lacking}; import blindrun.cli.vms, blindrun.client.tunnel"
    subprocess.run([sys.executable, "-c", script], check=True)
