"""The read-only disk that gives a guest its keys and says what to start.

It is also a NoCloud data source, so the base image and one with cloud-init start the same way.
"""

import os
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path

from blindrun.backends.common.vm_programs import run_program
from blindrun.backends.images.recipes import recipe
from blindrun.backends.vm.disks import Disk


def guest_script(name: str) -> str:
    return recipe(f"vm/{name}").read_text()


def make_seed(
    path: Path, texts: Mapping[str, str], data: Mapping[str, Path], files: Path | None = None
) -> Disk:
    """Each of `data` appears under data/, by its name there, which may have slashes.

    The content of the folder `files` appears at the top, beside the texts.
    """
    folder = path.with_suffix(".files")
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "data").mkdir(parents=True)
    if files:
        shutil.copytree(files, folder, dirs_exist_ok=True)
    texts = {
        # A new id each time, or cloud-init would skip what it runs once for an instance.
        "meta-data": f"instance-id: {secrets.token_hex(8)}\nlocal-hostname: blindrun\n",
        "user-data": guest_script("user-data"),
        "sshd_config": guest_script("sshd_config"),
        **texts,
    }
    for name, text in texts.items():
        (folder / name).touch(mode=0o600)
        (folder / name).write_text(text)
    grafts = [
        f"data/{_escaped(name)}/={_escaped(source.resolve())}" for name, source in data.items()
    ]
    run_program(
        "genisoimage",
        *("-quiet", "-input-charset", "utf-8", "-volid", "cidata", "-rock", "-D"),
        *("-uid", "0", "-gid", "0", "-graft-points", "-o", path.absolute()),
        f"/={_escaped(folder.absolute())}",
        *grafts,
    )
    shutil.rmtree(folder)
    return Disk(path)


def _escaped(name: str | Path) -> str:
    return os.fspath(name).replace("\\", "\\\\").replace("=", "\\=")
