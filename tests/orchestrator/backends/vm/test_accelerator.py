import pytest

from blindrun.backends.vm import accelerator
from blindrun.backends.vm.image import Image, base_image
from blindrun.backends.vm.settings import VmSettings
from support.vms import PROGRAMS

pytestmark = [pytest.mark.needs(*PROGRAMS), pytest.mark.usefixtures("base")]


def test_the_trial_boot_knows_an_accelerator_that_works():
    assert accelerator.boots(base_image(VmSettings()), "tcg", "nobody", 400, lambda: None)


def test_a_kvm_that_boots_nothing_gives_way_to_emulation_unless_it_is_demanded(
    tmp_path, monkeypatch
):
    image = Image(disk=base_image(VmSettings()).disk, boot=tmp_path, origin="")
    for name in ("kernel", "initrd"):
        (tmp_path / name).write_bytes(bytes(8192))
    monkeypatch.setenv("BLINDRUN_CACHE", str(tmp_path / "cache"))
    assert accelerator.choose_accelerator(VmSettings(), image) == "tcg"
    assert accelerator.choose_accelerator(VmSettings(accelerator="kvm"), image) == "kvm"
