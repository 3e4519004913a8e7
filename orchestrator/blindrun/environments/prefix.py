"""Building the environment: all is downloaded first, and then installed in isolation."""

import os
import posixpath
import shutil
import stat
from pathlib import Path, PurePosixPath

from packaging.version import Version

from blindrun.backends.common.environment import Paths
from blindrun.environments import conda, download, wheels
from blindrun.environments.context import LEAST_SIZE_OF_A_FILE, BuildContext, BuildFailed, scratch
from blindrun.environments.isolation import Isolation, empty, require_bubblewrap
from blindrun.environments.lock import PREFIX, Lock, Package
from blindrun.environments.origins import Kind, origin_of, uv_program
from blindrun.storage.folders import MAX_DEPTH, plain_mode, resolved_within, walk
from blindscore.units import counted, format_size

MODIFIED = 1577836800
"""The time that the store gives every file. Bytecode is valid only for its source's time."""

_PYTHON, _UV, _WHEELS = f"{PREFIX}/bin/python", "/blindrun/uv", "/blindrun/wheels"
# Inside the prefix, so that uv can link files into place instead of copying them.
_UV_CACHE = ".uv-cache"


def build(lock: Lock, folder: Path, target: Path, context: BuildContext) -> None:
    require_bubblewrap()
    for package in lock.packages:
        if package.source != "folder":
            kind: Kind = "channel" if package.source == "conda" else "index"
            origin_of(kind, package.origin, context.settings)
    try:
        _fill(lock, folder, target, context)
    except BaseException:
        empty(target)
        raise


def _fill(lock: Lock, folder: Path, target: Path, context: BuildContext) -> None:
    chosen = [package for package in lock.packages if package.source != "conda"]
    with scratch(context) as work:
        staged = work / "wheels"
        staged.mkdir()
        staged.chmod(0o755)
        _stage(chosen, folder, staged, context)
        conda.install(tuple(p for p in lock.packages if p.source == "conda"), target, context)
        if lock.python:
            isolation = Isolation(target, {_WHEELS: staged, _UV: Path(uv_program())}, context)
            _settle(target, isolation.user, context)
            isolation.check()
            _install(chosen, lock.python, isolation)
            _add_import_paths(lock.import_paths, lock.python, isolation)
            _settle(target, isolation.user, context)
            _compile(lock.python, isolation)
    size = _settle(target, 0 if os.geteuid() == 0 else None, context)
    context.log(f"Built the environment: {format_size(size)}")


def _stage(packages: list[Package], folder: Path, staged: Path, context: BuildContext) -> None:
    spent = unpacked = 0
    for package in packages:
        file = staged / PurePosixPath(package.file).name
        if package.source == "folder":
            shutil.copyfile(wheels.in_folder(folder, package.file, package.sha256, context), file)
            file.chmod(0o644)
        else:
            os.link(_downloaded(package, spent, context), file)
        spent += file.stat().st_size
        unpacked += wheels.unpacked_size(file, file.name)
        context.check_size(unpacked, f"with {file.name} unpacked, the environment")


def _downloaded(package: Package, spent: int, context: BuildContext) -> Path:
    if (path := download.cache_path(package.sha256, context)).exists():
        return path
    origin = origin_of("index", package.origin, context.settings)
    for link in wheels.links(package.name, origin, context):
        if link.file == package.file:
            return download.cached(link.url, origin, link.file, package.sha256, context, spent)
    raise BuildFailed(f"{origin.name} no longer has {package.file}; submit the system again")


def _install(packages: list[Package], python: str, isolation: Isolation) -> None:
    """An installer starts the environment's Python, which a package's .pth file can take over."""
    if not packages:
        return
    isolation.context.log(f"Installing {counted(len(packages), 'wheel')}, with no network")
    if conda.needs_pip(python):
        command = [_PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", "--no-cache-dir"]
        command += ["--force-reinstall", "--disable-pip-version-check", "--no-warn-script-location"]
    else:
        command = [_UV, "pip", "install", "--quiet", "--offline", "--no-config", "--reinstall"]
        command += ["--python", _PYTHON, "--cache-dir", f"{PREFIX}/{_UV_CACHE}"]
        command += ["--link-mode", "hardlink"]
    command += ["--no-index", "--no-deps", "--only-binary", ":all:", "--find-links", _WHEELS]
    code, said = isolation.run([*command, *(f"{p.name}=={p.version}" for p in packages)])
    if code:
        raise BuildFailed(
            f"a wheel could not be installed: {said[-3000:]}\n"
            "Choose another version of that package, or build its wheel again"
        )
    isolation.run(["rm", "-rf", f"{PREFIX}/{_UV_CACHE}"])


def _add_import_paths(paths: tuple[str, ...], python: str, isolation: Isolation) -> None:
    if paths:
        major, minor = Version(python).release[:2]
        file = f"{PREFIX}/lib/python{major}.{minor}/site-packages/blindrun-system.pth"
        lines = "".join(f"{PurePosixPath(Paths().system, path)}\n" for path in paths)
        code, said = isolation.run(["/bin/sh", "-c", 'cat > "$0"', file], lines.encode())
        if code:
            raise BuildFailed(f"the system's folder could not be put on Python's path: {said}")


def _compile(python: str, isolation: Isolation) -> None:
    """A run cannot keep bytecode. Files that do not compile are common, and harmless."""
    isolation.context.log("Compiling bytecode")
    version = Version(python).release[:2]
    command = [_PYTHON, "-S", "-m", "compileall", "-q", "-f", "-x", "/(tests?|idlelib)/"]
    if version >= (3, 5):
        command += ["-q", "-j", str(min(len(os.sched_getaffinity(0)), 8))]
    isolation.run([*command, f"{PREFIX}/lib/python{version[0]}.{version[1]}"])


def _settle(root: Path, owner: int | None, context: BuildContext) -> int:
    """Leave only folders, plain files and links that stay inside, as the store will keep them.

    No process of a package is alive meanwhile. Returns the size.
    """
    size = 0
    links = []
    root.chmod(0o755)
    if owner is not None:
        os.chown(root, owner, owner)
    for name, status in walk(root):
        context.check()
        if name.count("/") >= MAX_DEPTH // 2:
            raise BuildFailed(f"a package nests folders too deeply, in {name[:200]}")
        path = root / name
        size += max(status.st_size, LEAST_SIZE_OF_A_FILE)
        context.check_size(size, "the environment")
        if stat.S_ISLNK(status.st_mode):
            links.append(name)
        elif stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode):
            if owner is not None:
                os.chown(path, owner, owner)
            path.chmod(plain_mode(status.st_mode))
            os.utime(path, (MODIFIED, MODIFIED))
        else:
            path.unlink()
    _settle_links(root, links, owner, context)
    return size


def _settle_links(root: Path, links: list[str], owner: int | None, context: BuildContext) -> None:
    for name in links:
        destination = os.readlink(root / name)
        if PurePosixPath(destination).is_relative_to(PREFIX):
            (root / name).unlink()
            start = posixpath.dirname(f"{PREFIX}/{name}")
            (root / name).symlink_to(posixpath.relpath(destination, start))
        if owner is not None:
            os.lchown(root / name, owner, owner)
    leaving = [
        name
        for name in links
        if not resolved_within(root, root / name)
        or posixpath.normpath(PurePosixPath(name).parent / os.readlink(root / name)).startswith(
            ("/", "..")
        )
    ]
    for name in leaving:
        (root / name).unlink()
    if leaving:
        context.log(f"Leaving out {counted(len(leaving), 'link')} that led out of the environment")
