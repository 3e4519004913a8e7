import subprocess

import pytest
from msgspec.structs import asdict

from blindrun.backends.images.vm import build_vm_image
from blindrun.competition.submissions import machines
from blindrun.competition.submissions.systems import list_systems
from support.served import BOARD, ORGANIZER
from support.vms import PROGRAMS, SETTINGS, ssh


def public_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


@pytest.mark.needs(*PROGRAMS)
def test_a_team_sets_its_key_and_starts_stops_and_submits_its_vm(served, ada, tmp_path):
    comp = served.comp
    settings = "".join(f"{key} = {value!r}\n" for key, value in SETTINGS.items())
    served.configure("[limits]\n", f"[backends.vm]\n{settings}\n[limits]\n")
    build_vm_image([])
    vm = machines.create_vm(comp, ORGANIZER, "box", "ada", public_key(tmp_path / "lost"))
    try:
        assert f"box stopped Log in with {vm.ssh_command}" in ada.read("/vms")
        assert ">no key</textarea>" in ada.post("/vms/box/key", 400, **{"key-box": "no key"}).text
        ada.post("/vms/box/key", **{"key-box": public_key(tmp_path / "new")})
        assert "box running" in ada.send("/vms/box/start")
        assert ssh(asdict(vm), tmp_path / "new", "ls /data") == "dev\n"
        assert "box stopped" in ada.send("/vms/box/stop")
        assert 'name="machine" value="box"' in ada.get("/submit").text
        ada.post("/submit", name="mine", kind="vm", machine="box", boards=BOARD, command="true")
        assert [system.kind for system in list_systems(comp, ORGANIZER)] == ["vm"]
    finally:
        machines.delete_vm(comp, ORGANIZER, "box")
