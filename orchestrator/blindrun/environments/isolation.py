"""Running a step that may start a package's code: in bubblewrap, with no network.

Unlike a run, it writes to a real folder, since an environment can be larger than the memory.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from blindrun.backends.common.environment import SEARCH_PATH
from blindrun.backends.interface import BackendError
from blindrun.backends.sandbox import diagnosis
from blindrun.backends.sandbox.mounts import INNER_USER, file_system
from blindrun.backends.sandbox.seccomp import system_call_filter
from blindrun.backends.sandbox.settings import SandboxSettings
from blindrun.backends.sandbox.start import user_for
from blindrun.environments.context import BuildContext, run, scratch
from blindrun.environments.lock import PREFIX

_VARIABLES = {"PATH": SEARCH_PATH, "HOME": "/tmp", "LANG": "C.UTF-8", "PYTHONHASHSEED": "0"}


class Isolation:
    """Of this machine, a step sees the programs that a run sees, and `shown`, by inner path."""

    def __init__(self, prefix: Path, shown: Mapping[str, Path], context: BuildContext) -> None:
        self.prefix, self.shown, self.context = prefix, shown, context
        self.bwrap = require_bubblewrap()
        self.user = user_for(uuid.uuid4().hex) if os.geteuid() == 0 else None
        usage = run([self.bwrap, "--help"], context, variables={})[1]
        self.can_disable_userns = "--disable-userns" in usage

    def check(self) -> None:
        """Afterwards, a step that fails is not bubblewrap's fault."""
        code, said = self.run(["/bin/true"])
        if code:
            raise BackendError(f"the sandbox did not start: {said}\n  {diagnosis.remedy()}")

    def run(self, command: Sequence[str], given: bytes = b"") -> tuple[int, str]:
        with ExitStack() as stack:
            folder = stack.enter_context(scratch(self.context))
            seccomp = stack.enter_context(tempfile.TemporaryFile())
            (folder / "temp").mkdir()
            (folder / "shm").mkdir()
            writable = {PREFIX: self.prefix, "/tmp": folder / "temp", "/dev/shm": folder / "shm"}
            sources = {path: str(path) for path in (*writable.values(), *self.shown.values())}
            start = [self.bwrap]
            if self.user is not None:
                for path in writable.values():
                    os.chown(path, self.user, self.user)
                sources = {path: f"/tmp/{number}" for number, path in enumerate(sources)}
                start = self._as_user(sources, folder / "stage")
            options = self._options()
            for inside, path in writable.items():
                options += ["--bind", sources[path], inside]
            for inside, path in self.shown.items():
                options += ["--ro-bind", sources[path], inside]
            if program := system_call_filter():
                seccomp.write(program)
                seccomp.seek(0)
                options += ["--seccomp", str(seccomp.fileno())]
            stack.callback(empty, folder)
            code, said = run(
                [*start, *options, "--remount-ro", "/dev", "--remount-ro", "/", *command],
                self.context,
                variables=_VARIABLES,
                given=given,
                fills=(self.prefix, folder),
                descriptors=(seccomp.fileno(),),
            )
        if code < 0:
            raise BackendError("something outside the sandbox killed a step of the build")
        return code, said

    def _as_user(self, sources: dict[Path, str], stage: Path) -> list[str]:
        """Started by root, bubblewrap leaves a program root on the host; started by another user,
        it cannot enter our folders. So they are first mounted under /tmp, for it alone."""
        if not all(
            shutil.which(name, path=SEARCH_PATH) for name in ("unshare", "mount", "setpriv")
        ):
            raise BackendError("to build as root, install util-linux: unshare, mount and setpriv")
        stage.mkdir()
        stage.chmod(0o755)
        steps = []
        for path, staged in {**sources, Path(self.bwrap): "/tmp/bwrap"}.items():
            point = stage / Path(staged).name
            (point.mkdir if path.is_dir() else point.touch)()
            steps.append(shlex.join(["mount", "-n", "--bind", str(path), str(point)]))
        steps += [shlex.join(["mount", "-n", "--rbind", str(stage), "/tmp"]), 'exec "$@"']
        ids = [f"--reuid={self.user}", f"--regid={self.user}", "--clear-groups", "--inh-caps=-all"]
        script = " && ".join(steps)
        return ["unshare", "--mount", "sh", "-c", script, "sh", "setpriv", *ids, "/tmp/bwrap"]

    def _options(self) -> list[str]:
        options = ["--unshare-all", "--unshare-user", "--die-with-parent", "--new-session"]
        options += ["--disable-userns"] * self.can_disable_userns
        options += ["--cap-drop", "ALL", "--hostname", "blindrun"]
        options += ["--uid", str(INNER_USER), "--gid", str(INNER_USER)]
        options += ["--proc", "/proc", "--dev", "/dev", "--chdir", "/"]
        for mount in file_system(SandboxSettings()).mounts:
            options += ["--ro-bind", str(mount), str(mount)]
        for link in (*Path("/").glob("*bin"), *Path("/").glob("lib*")):
            if link.is_symlink():
                options += ["--symlink", os.readlink(link), str(link)]
        return options


def require_bubblewrap() -> str:
    if sys.platform != "linux":
        raise BackendError(
            "an environment can be built only on Linux; `submit` has the server do it"
        )
    bwrap = shutil.which("bwrap")
    if not bwrap:
        raise BackendError(diagnosis.INSTALL)
    return bwrap


def empty(folder: Path) -> None:
    """A package can nest folders more deeply than Python can delete them."""
    for command in (
        ["chmod", "-R", "u+rwX", folder],
        ["find", folder, "-mindepth", "1", "-delete"],
    ):
        subprocess.run([str(part) for part in command], capture_output=True)
