import subprocess

import pytest
from msgspec.structs import asdict

from blindrun.backends.images.vm import build_vm_image
from blindrun.competition.submissions import machines
from blindrun.competition.submissions.systems import list_systems
from support.served import BOARD, ORGANIZER
from support.vms import PROGRAMS, SETTINGS, blank_disk, ssh, vm_table


def public_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


@pytest.mark.needs("qemu-img", "ssh-keygen")
def test_a_team_creates_rebuilds_and_deletes_its_vm_if_the_organizer_lets_it(served, ada, tmp_path):
    form = {"name": "box", "key": public_key(tmp_path / "key")}
    assert "Create a VM" not in ada.read("/vms")
    ada.post("/vms", 403, **form)
    served.configure("[limits]\n", f"{vm_table(per_team=1, **blank_disk(tmp_path))}\n[limits]\n")
    assert "Create a VM" in ada.read("/vms")
    page = ada.send("/vms", **form)
    assert "blindrun vm ssh box" in page
    assert "127.0.0.1" not in page
    assert "Create a VM" not in page
    assert "team may have 1 VM" in ada.send("/vms", 409, **form | {"name": "more"})

    [vm] = machines.list_vms(served.comp, ORGANIZER)
    machines.stop_vm(served.comp, ORGANIZER, "box", "It was idle.")
    assert "It was idle." in ada.read("/vms")
    assert f'action="/vms/{vm.id}/rebuild"' in ada.get("/vms").text
    assert "has a fresh disk" in ada.send(f"/vms/{vm.id}/rebuild")
    assert "No VM" in ada.send(f"/vms/{vm.id}/delete")


@pytest.mark.needs(*PROGRAMS)
def test_a_team_sets_its_key_and_starts_stops_and_submits_its_vm(served, ada, tmp_path):
    comp = served.comp
    settings = "".join(f"{key} = {value!r}\n" for key, value in SETTINGS.items())
    served.configure("[limits]\n", f"[backends.vm]\n{settings}\n[limits]\n")
    build_vm_image([])
    vm = machines.create_vm(comp, ORGANIZER, "box", "ada", public_key(tmp_path / "lost"))
    try:
        assert "box stopped Log in with blindrun vm ssh box Host key" in ada.read("/vms")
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
