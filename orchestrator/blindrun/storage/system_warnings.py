"""What in a system's folder is likely to fail when it runs, or was not meant to be handed in."""

import json
import os
import posixpath
import re
import stat
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from blindrun.storage.folders import link_leaves, walk

_SHOWN = 3
_TOKEN_FILES = re.compile(
    r"(^|/)(\.env(\.(?!example|sample|template)\w+)?|[._]netrc|\.pypirc|\.git-credentials"
    r"|kaggle\.json|\.aws/credentials|\.?huggingface/(token|stored_tokens)|blindrun/login\.json)$"
)
_KEY_FILES = re.compile(r"(^|/)id_(rsa|dsa|ecdsa|ed25519)[\w-]*$|\.(pem|key|ppk)$")
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY-----|PuTTY-User-Key-File")

_LINKS = "links that point outside the folder were not followed, and may dangle"
_BROKEN = "links point to files that are missing, or that are left out as a cache or by `ignore`"
_CRLF = (
    "scripts have Windows line ends (CRLF), so neither sh nor a #! line can run them; "
    "save them with Unix line ends (LF)"
)
_HISTORY = "the folder holds a repository's whole history"
_SECRETS = "the folder holds private keys or tokens, which the organizer could read"
_VENVS = "a virtual environment needs the Python that made it, which a run may not have"


def system_warnings(folder: Path) -> tuple[str, ...]:
    entries = list(walk(folder))
    venvs = [
        posixpath.dirname(name)
        for name, _ in entries
        if name.endswith("/pyvenv.cfg") and _dangles(folder, posixpath.dirname(name))
    ]
    found: defaultdict[str, list[str]] = defaultdict(list)
    within_venvs = tuple(f"{venv}/" for venv in venvs)
    for name, status in entries:
        if not name.startswith(within_venvs) and (what := _trouble(folder, name, status)):
            found[what].append(name)
    found[_BROKEN] = [one for one in _broken(folder, entries) if not one.startswith(within_venvs)]
    warnings = [f"{what}: {_some(found[what])}" for what in (_LINKS, _BROKEN, _CRLF) if found[what]]
    warnings += [ignore_warning(what, found[what]) for what in (_HISTORY, _SECRETS) if found[what]]
    if venvs:
        warnings.append(
            f'{ignore_warning(_VENVS, venvs)}, and environment = "requirements.txt" to have '
            "its packages installed"
        )
    return tuple(warnings)


def ignore_warning(what: str, names: list[str]) -> str:
    """With the line that leaves them out."""
    patterns = ["/" + re.sub(r"([*?\[\\])", r"\\\1", name) for name in names[:_SHOWN]]
    line = f"ignore = {json.dumps(patterns, ensure_ascii=False)}".encode(errors="replace").decode()
    return f"{what}: {_some(names)}. To leave that out, put {line} in blindrun.toml"


def _some(names: list[str]) -> str:
    more = len(names) - _SHOWN
    text = ", ".join(names[:_SHOWN]) + (f" and {more} more" if more > 0 else "")
    return text.encode(errors="backslashreplace").decode()


def _trouble(folder: Path, name: str, status: os.stat_result) -> str | None:
    if stat.S_ISLNK(status.st_mode):
        return _LINKS if link_leaves(folder, name) else None
    if not stat.S_ISREG(status.st_mode):
        return _HISTORY if posixpath.basename(name) == ".git" else None
    if _TOKEN_FILES.search(name):
        return _SECRETS
    if _KEY_FILES.search(name) and _PRIVATE_KEY.search(_start(folder / name)):
        return _SECRETS
    is_shell = name.endswith((".sh", ".bash"))
    if is_shell or status.st_mode & 0o100:
        line, end, _ = _start(folder / name).partition(b"\n")
        if end and line.endswith(b"\r") and (is_shell or line.startswith(b"#!")):
            return _CRLF
    return None


def _broken(folder: Path, entries: list[tuple[str, os.stat_result]]) -> Iterator[str]:
    """The links to a path within the folder that is not there. None is followed."""
    names = {".", *(name for name, _ in entries)}
    links = {name for name, status in entries if stat.S_ISLNK(status.st_mode)}
    for link in sorted(links):
        target = PurePosixPath(link).parent / os.readlink(folder / link)
        through_link = any(posixpath.normpath(one) in links for one in target.parents)
        if not (posixpath.normpath(target) in names or through_link or link_leaves(folder, link)):
            yield link


def _dangles(folder: Path, venv: str) -> bool:
    """Told without following a link, which could lead anywhere on this machine."""
    programs = folder / venv / "bin"
    if programs.is_symlink() or not programs.is_dir():
        return True
    pythons = [one for one in os.listdir(programs) if one.startswith("python")]
    links = [f"{venv}/bin/{one}" for one in pythons if (programs / one).is_symlink()]
    return not pythons or any(link_leaves(folder, link) for link in links)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16_384)
