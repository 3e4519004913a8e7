"""What a sandbox needs of this machine to use its own NVIDIA GPUs, and no others."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from blindrun.backends.common.gpus import device_folder
from blindrun.backends.interface import BackendError, Gpu

DRIVER_FOLDER = "/blindrun/driver"

# A line of `ldconfig -p` for a 64-bit library that comes with the driver, not with CUDA's toolkit.
_DRIVER_LIBRARY = re.compile(
    r"^\s*(lib(?:cuda|cudadebugger|nvcuvid|nvoptix|nvidia-[\w-]+)\.so[\d.]*) \(.*64.*\) => (.+)$",
    re.MULTILINE,
)


def device_files(gpus: tuple[Gpu, ...]) -> dict[str, Path]:
    """By their paths in the sandbox."""
    folder = device_folder()
    names = ["nvidiactl", "nvidia-uvm", *(f"nvidia{gpu.minor}" for gpu in gpus)]
    for name in names:
        if not (folder / name).exists():
            raise BackendError(
                f"a run with a GPU needs {folder / name}, which is missing; "
                "`nvidia-smi` and `nvidia-modprobe -u -c 0` make the driver's device files"
            )
    if (folder / "nvidia-uvm-tools").exists():
        names.append("nvidia-uvm-tools")
    return {f"/dev/{name}": folder / name for name in names}


def module_folders() -> dict[str, Path]:
    """cuInit looks for the driver's modules. The rest of /sys would show the host."""
    return {str(path): path for path in sorted(Path("/sys/module").glob("nvidia*"))}


def driver_libraries() -> dict[str, Path]:
    """They must match the kernel's module, so a base image cannot bring its own."""
    ldconfig = shutil.which("ldconfig", path=f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin")
    listing = subprocess.run([ldconfig, "-p"], capture_output=True).stdout if ldconfig else b""
    # The loader takes the first of a name.
    found = dict(reversed(_DRIVER_LIBRARY.findall(os.fsdecode(listing))))
    if "libcuda.so.1" not in found:
        raise BackendError("`ldconfig -p` lists no libcuda.so.1; install NVIDIA's driver in full")
    return {f"{DRIVER_FOLDER}/{name}": Path(path) for name, path in found.items()}
