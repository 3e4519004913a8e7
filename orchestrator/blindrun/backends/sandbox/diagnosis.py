"""Why a sandbox cannot start here, or enforces less than it could, and what to do about it."""

from pathlib import Path

from blindrun.backends.sandbox.seccomp import system_call_filter
from blindrun.backends.sandbox.start import Machine

INSTALL = (
    "the sandbox needs bubblewrap: run `sudo apt-get install bubblewrap` or "
    "`sudo dnf install bubblewrap`"
)

# A kernel setting, the value that stops user namespaces, one that allows them, and the culprit.
_SWITCHES = (
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0", "AppArmor (Ubuntu 24.04 and later)"),
    ("kernel.unprivileged_userns_clone", "0", "1", "This kernel"),
    ("user.max_user_namespaces", "0", "15000", "This kernel"),
)


def remedy(root: Path = Path("/")) -> str:
    """For a sandbox that failed to start on the machine whose files are under `root`."""
    for name, blocking, allowing, culprit in _SWITCHES:
        setting = root / "proc/sys" / name.replace(".", "/")
        if setting.exists() and setting.read_text().strip() == blocking:
            return (
                f"{culprit} restricts user namespaces. Allow them with `sudo sysctl "
                f"{name}={allowing}`, and put that setting in /etc/sysctl.d/ to keep it."
            )
    if (root / ".dockerenv").exists() or (root / "run/.containerenv").exists():
        return "This is a container, where a sandbox needs `--privileged`."
    return "It needs Linux with user namespaces."


def advice(machine: Machine, method: str) -> tuple[str, ...]:
    lines = []
    controllers = machine.parents.folders
    if machine.parents.unified and "cpu" not in controllers:
        lines.append(
            "A hard limit on CPUs needs the cpu controller. For a systemd user session, run `sudo "
            "systemctl edit user@.service`, set `Delegate=cpu memory pids` under [Service], and "
            "log in again."
        )
    elif not {"memory", "cpu"} <= controllers.keys():
        lines.append(
            "Hard limits on memory and CPUs need cgroups: run as root, or with cgroup v2 under "
            "`systemd-run --user --scope -p Delegate=yes blindrun ...`."
        )
    if method == "copy":
        lines.append(
            "A system's folder may be copied into memory for each run. As root, or from Linux "
            "6.6 on, it is an overlay."
        )
    if system_call_filter() is None:
        lines.append("System calls are filtered only on x86-64 and ARM64.")
        if not machine.can_disable_userns:
            lines.append("bubblewrap 0.8 or later would keep systems from making user namespaces.")
    return tuple(lines)
