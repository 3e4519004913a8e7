"""Device files, a driver and an nvidia-smi for a machine that has no GPU."""

import os

from blindrun.backends.interface import Gpu

# No minor number is its GPU's index.
GPUS = (
    Gpu(uuid="GPU-aaaa1111-0000-0000-0000-000000000000", minor=3),
    Gpu(uuid="GPU-bbbb2222-0000-0000-0000-000000000000", minor=0),
)


def install_gpus(root, monkeypatch):
    """For this process and those that it starts. Gives the path of nvidia-smi."""
    devices, program = root / "devices", root / "programs" / "nvidia-smi"
    devices.mkdir()
    program.parent.mkdir()
    for suffix in ("ctl", "-uvm", "-uvm-tools", *(gpu.minor for gpu in GPUS)):
        (devices / f"nvidia{suffix}").touch()
    entries = "".join(
        f'<gpu id="00000000:0{index}:00.0"><uuid>{gpu.uuid}</uuid>'
        f"<minor_number>{gpu.minor}</minor_number></gpu>"
        for index, gpu in enumerate(GPUS)
    )
    program.write_text(
        '#!/bin/sh\n[ "$*" = "-q -x" ] || exit 2\ncat <<END\n<?xml version="1.0" ?>\n'
        '<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">\n'
        f"<nvidia_smi_log>{entries}</nvidia_smi_log>\nEND\n"
    )
    program.chmod(0o755)
    library, ldconfig = devices / "libcuda.so.1", program.with_name("ldconfig")
    library.touch()
    ldconfig.write_text(f"#!/bin/sh\necho '\tlibcuda.so.1 (libc6,x86-64) => {library}'\n")
    ldconfig.chmod(0o755)
    monkeypatch.setenv("BLINDRUN_DEVICES", str(devices))
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return program
