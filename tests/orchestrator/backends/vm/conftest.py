import pytest

from blindrun.backends.images.vm import build_vm_image
from support.vms import processes_in


@pytest.fixture(scope="session")
def base():
    return build_vm_image([])


@pytest.fixture
def home(tmp_path):
    """Longer than a Unix socket's path may be, and with what QEMU's options treat specially."""
    folder = tmp_path / f"a,b=c 竞赛 {'long' * 30}"
    folder.mkdir(mode=0o700)
    yield folder
    for process in processes_in(folder):
        process.kill()
