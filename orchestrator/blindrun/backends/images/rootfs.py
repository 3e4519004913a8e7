"""The Debian root file system that the sandbox, container and VM base images share."""

import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from blindrun.backends.images.cache import build_once, cache_folder
from blindrun.backends.images.recipes import listed_packages, recipe
from blindrun.backends.interface import BackendError
from blindscore.problems import InputError

SUITE = "bookworm"

# Debian Policy 5.6.1.
_PACKAGE_NAME = re.compile(r"[a-z0-9][a-z0-9+.-]+")

_OLD_KEYRING = (
    "This machine lacks the keys that sign Debian 12, as Ubuntu 22.04 does. Install the package "
    "debian-archive-keyring of Debian 12 or later, or build the image on another machine and "
    "copy its cache."
)


def rootfs_name(packages: Iterable[str]) -> str:
    """The same for the same recipe and set of further packages."""
    parts = [platform.machine(), recipe("base/customize.sh").read_text(), *_with_base(packages)]
    return f"{SUITE}-{hashlib.sha256(' '.join(parts).encode()).hexdigest()[:12]}"


def rootfs_path(packages: Iterable[str]) -> Path:
    """Where the tar is, if it has been built."""
    return cache_folder() / f"rootfs-{rootfs_name(packages)}.tar"


def build_rootfs(packages: Iterable[str]) -> Path:
    """A tar of Debian with Python 3 and these packages. The first call downloads them."""
    wanted = _with_base(packages)
    return build_once(rootfs_path(wanted), lambda target: _bootstrap(wanted, target))


def require_rootfs(packages: Iterable[str]) -> Path:
    """The tar, which a run does not build, since that takes minutes and the network."""
    further = list(packages)
    path = rootfs_path(further)
    if not path.exists():
        options = "".join(f" --package {name}" for name in further)
        raise BackendError(
            f"the base image is not built yet; run `blindrun image build docker{options}`"
        )
    return path


def unpacked_rootfs(packages: Iterable[str]) -> Path:
    """The built tar as a folder, without devices, other owners or setuid bits."""
    archive = require_rootfs(packages)

    def unpack(target: Path) -> None:
        target.mkdir()
        options = ["--no-same-owner", "--no-same-permissions", "--exclude=./dev/*"]
        _run(["tar", "-xf", str(archive), "-C", str(target), *options])

    return build_once(archive.with_suffix(""), unpack)


def _with_base(packages: Iterable[str]) -> list[str]:
    names = {*packages, *listed_packages("base/packages.txt")}
    for name in names:
        if not _PACKAGE_NAME.fullmatch(name):
            raise InputError(f"{name!r} is not the name of a Debian package")
    return sorted(names)


def _bootstrap(packages: list[str], target: Path) -> None:
    if not shutil.which("mmdebstrap"):
        raise BackendError(
            "building a base image needs mmdebstrap; on Debian or Ubuntu run "
            "`sudo apt-get install mmdebstrap debian-archive-keyring uidmap`"
        )
    # The script goes by value: without root, the hook runs as a user who may not read our files.
    script = shlex.quote(recipe("base/customize.sh").read_text())
    _run(
        [
            "mmdebstrap",
            "--variant=apt",
            "--format=tar",
            f"--include={','.join(packages)}",
            # A build that is cut short is thrown away, so dpkg need not sync each file during it.
            "--dpkgopt=force-unsafe-io",
            '--customize-hook=rm "$1/etc/dpkg/dpkg.cfg.d/99mmdebstrap"',
            f'--customize-hook=sh -c {script} customize "$1"',
            SUITE,
            str(target),
        ]
    )


def _run(command: list[str]) -> None:
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env={**os.environ, "LC_ALL": "C"},
        umask=0o022,
    )
    if done.returncode != 0:
        lines = done.stdout.splitlines()
        errors = [line for line in lines if line.startswith("E:")][:3] or lines[-5:]
        if "NO_PUBKEY" in done.stdout:
            errors.append(_OLD_KEYRING)
        raise BackendError("\n  ".join([f"{command[0]} could not make the base image:", *errors]))
