"""A team hands in its VM or its host from afar, and no other team sees or names them."""

import pytest

from blindrun.backends.images.vm import build_vm_image
from blindrun.competition.submissions import machines
from blindrun.competition.submissions.systems import list_systems
from blindrun.server.app import create_app
from support.command import blindrun, blindrun_json
from support.page_reader import Reader
from support.served import ANSWER, BOARD, COMMAND, ORGANIZER, set_up
from support.server import serving
from support.ssh_host import new_key, ssh_machine
from support.vms import PROGRAMS

pytestmark = pytest.mark.needs(*PROGRAMS, "sshd", "bwrap")

ENTRY = ("--board", BOARD, "--command", COMMAND)
ADAS = {"vm": "quince", "host": "medlar"}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    served, key = set_up(folder), new_key(folder / "key").with_suffix(".pub").read_text()
    build_vm_image([])
    machines.create_vm(served.comp, ORGANIZER, ADAS["vm"], "ada", key)
    with ssh_machine() as host:
        (host.home / "answer.py").write_text(ANSWER)
        identity = host.identity.read_text()
        machines.add_host(
            served.comp, ORGANIZER, ADAS["host"], host.login, team="ada", identity=identity
        )
        yield served


@pytest.fixture(scope="module")
def server(served):
    with serving(served.comp.folder) as server:
        yield server


def reader(served, team):
    return Reader(create_app(served.comp), served.tokens[team])


@pytest.mark.parametrize("kind", ADAS)
def test_a_team_submits_its_machine_by_command_and_by_page(served, server, kind):
    ada = server.env(served.tokens["ada"])
    sent = blindrun_json("submit", f"typed-{kind}", f"--{kind}", ADAS[kind], *ENTRY, env=ada)
    assert sent["kind"] == kind

    fields = {"kind": kind, "machine": ADAS[kind], "boards": BOARD, "command": COMMAND}
    page = reader(served, "ada").send("/submit", name=f"clicked-{kind}", **fields)
    assert f"Submitted clicked-{kind}@1" in page
    assert ("not frozen" in page) == (kind == "host")


def test_the_server_runs_a_system_on_its_teams_host(served, server):
    ada = server.env(served.tokens["ada"])
    blindrun("submit", "installed", "--host", ADAS["host"], *ENTRY, env=ada)
    [run] = blindrun_json("run", "--dataset", "dev", env=ada)
    assert (run["system"], run["verdict"], run["score"]) == ("installed", "ok", 5 / 7)


@pytest.mark.parametrize("kind", ADAS)
def test_another_team_cannot_submit_them(served, server, kind):
    bo = server.env(served.tokens["bo"])
    refused = blindrun("submit", "taken", f"--{kind}", ADAS[kind], *ENTRY, env=bo, status=1)
    assert f"the team has no {kind} '{ADAS[kind]}'" in refused.stderr.replace("VM", "vm")
    assert "bo" not in {system.team for system in list_systems(served.comp, ORGANIZER)}


def test_another_team_neither_sees_them_nor_controls_the_vm(served, tmp_path):
    ada, bo, vm = reader(served, "ada"), reader(served, "bo"), ADAS["vm"]
    for page, names in (("/vms", [vm]), ("/submit", ADAS.values())):
        for name in names:
            assert name in ada.get(page).text
            assert name not in bo.get(page).text

    before = machines.list_vms(served.comp, ORGANIZER)
    key = {f"key-{vm}": new_key(tmp_path / "key").with_suffix(".pub").read_text()}
    for action in ("key", "start", "stop"):
        assert "no VM" in bo.send(f"/vms/{vm}/{action}", 404, **key)
    assert machines.list_vms(served.comp, ORGANIZER) == before
