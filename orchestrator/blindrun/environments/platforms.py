"""The machine that a lock is for: Linux, on this machine's architecture."""

import platform

from packaging import tags
from packaging.version import Version

DEFAULT_PYTHON = "3.12"

# RHEL 9's, the oldest among the systems on which a run may find itself.
GLIBC_MINOR = 34

_OLD_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


def architecture() -> str:
    machine = platform.machine().lower()
    return {"amd64": "x86_64", "arm64": "aarch64"}.get(machine, machine)


def conda_platform() -> str:
    return "linux-64" if architecture() == "x86_64" else f"linux-{architecture()}"


def wheel_ranks(python: str) -> dict[tags.Tag, int]:
    """The wheel tags that this Python takes. The lowest rank fits best."""
    version = Version(python).release[:2]
    systems = []
    for minor in range(GLIBC_MINOR, 4, -1):
        systems.append(f"manylinux_2_{minor}")
        if minor in _OLD_MANYLINUX:
            systems.append(_OLD_MANYLINUX[minor])
    platforms = [f"{system}_{architecture()}" for system in (*systems, "linux")]
    interpreter = f"cp{version[0]}{version[1]}"
    abi = interpreter + ("mu" if version < (3,) else "m" if version < (3, 8) else "")
    ordered = [
        *tags.cpython_tags(version, [abi], platforms),
        *tags.compatible_tags(version, interpreter, platforms),
    ]
    return {tag: rank for rank, tag in enumerate(ordered)}


def marker_values(python: str) -> dict[str, str]:
    """A version such as 3.12 stands for its last patch release."""
    major, minor, patch = (*Version(python).release, 99, 99)[:3]
    return {
        "implementation_name": "cpython",
        "implementation_version": f"{major}.{minor}.{patch}",
        "os_name": "posix",
        "platform_machine": architecture(),
        "platform_python_implementation": "CPython",
        "platform_system": "Linux",
        "python_full_version": f"{major}.{minor}.{patch}",
        "python_version": f"{major}.{minor}",
        "sys_platform": "linux",
    }
