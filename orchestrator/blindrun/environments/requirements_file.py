"""Reading pip's requirements files."""

import re
from collections.abc import Iterable, Iterator

from packaging.utils import canonicalize_name

from blindrun.environments.draft import OWN_PROJECT, Draft, at, parent
from blindrun.environments.project_file import require_path
from blindscore.problems import InputError

_MOST_FILES = 50
_SHORT = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-i": "--index-url",
    "-f": "--find-links",
}
# They say how to fetch or build, which is not the file's to decide.
_IGNORED = (
    *("--only-binary", "--no-binary", "--prefer-binary", "--require-hashes"),
    *("--trusted-host", "--use-feature"),
)
_HASH = re.compile(r"\s+--hash[=\s]\s*(\S+)")
_PATH = re.compile(
    r"(?:[\w.-]+(?P<first>\[[^]]*\])?\s*@\s*)?(?:file:(?!/))?"
    r"(?P<path>[^;\[]+?)(?:#egg=[\w.-]+)?(?P<extras>\[[^]]*\])?\s*(?:;(?P<marker>.*))?"
)


def read_requirements(draft: Draft, path: str, *, constraints: bool = False) -> None:
    if len(draft.seen) > _MOST_FILES:
        raise InputError(f"more than {_MOST_FILES} files include each other")
    if draft.is_new(path, constraints):
        for number, line in _joined(draft.text(path).split("\n")):
            with at(f"{path}, line {number}"):
                read_line(draft, line, parent(path), constraints=constraints)


def read_line(draft: Draft, line: str, base: str, *, constraints: bool = False) -> None:
    if line.startswith("-"):
        _read_option(draft, line, base)
        return
    hashes = tuple(_HASH.findall(line))
    line = _HASH.sub("", line)
    if re.fullmatch(r"[\w.-]+=[\w.+!]+=\w+|@EXPLICIT", line):
        raise InputError(
            "this is a list of conda's, not of pip's; run `conda env export -f environment.yml`, "
            "and name that as the environment"
        )
    if constraints:
        draft.constraints.append(draft.pin(line, hashes))
    elif re.match(r"[\w+]{2,}://|git\+|git@", line):
        _read_url(draft, line)
    elif _is_path(line):
        _read_path(draft, line, base)
    else:
        draft.require(line, hashes)


def _joined(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each logical line, with no comment, and the number of the line on which it starts."""
    parts: list[str] = []
    for number, line in enumerate([*lines, ""], 1):
        line = re.sub(r"(^| )#.*", "", " ".join(line.split())).strip()
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if whole := " ".join(parts).strip():
                yield number - len(parts) + 1, whole
            parts = []


def _read_option(draft: Draft, line: str, base: str) -> None:
    match = re.fullmatch(r"(--[\w-]+|-\w?)[=\s]*(.*)", line, re.DOTALL)
    assert match
    option = _SHORT.get(match[1], match[1])
    value, *more = re.split(r"\s(?=--\w)", match[2] if match[2][:2] != "--" else f" {match[2]}")
    value = re.sub(r"""^(["'])(.*?)\1""", r"\2", value.strip())
    if option in ("--requirement", "--constraint"):
        read_requirements(draft, draft.inside(value, base), constraints=option == "--constraint")
    elif option == "--editable":
        _read_editable(draft, value, base)
    elif option == "--index-url":
        draft.index = draft.index_label(value)
    elif option == "--extra-index-url":
        draft.extra_indexes.append(draft.index_label(value))
    elif option == "--find-links":
        draft.add_wheels_in(_located(draft, value, base))
    elif option == "--no-index":
        draft.no_index = True
    elif option == "--pre":
        draft.prereleases = True
    elif option not in _IGNORED:
        raise InputError(f"the option {option} is not supported; remove it")
    for rest in more:
        _read_option(draft, rest, base)


def _read_editable(draft: Draft, value: str, base: str) -> None:
    """A freeze names the user's own project by its absolute path, or by its repository."""
    is_url = re.match(r"[\w+]{2,}://|git\+", value)
    try:
        if is_url:
            _read_url(draft, value)
        else:
            _read_path(draft, value, base)
    except InputError as error:
        if (is_url or re.match(r"/|\w:", value)) and OWN_PROJECT not in str(error):
            raise InputError(f"{OWN_PROJECT}. Otherwise: {error}") from None
        raise


def _read_url(draft: Draft, url: str) -> None:
    match = re.search(r"[#&]egg=([\w.-]+)|/(\w+)-[^/]*\.whl", url)
    name = canonicalize_name(match[1] or match[2]) if match else "a package"
    draft.need_wheel(name, url)
    draft.require(name)


def _is_path(line: str) -> bool:
    location = line.split(";")[0].strip()
    return "://" not in location and bool(
        re.search(r"(^|@\s*)(file:)?\.|[/\\]|\.(whl|zip|tar\.gz)(\[.*\])?$", location)
    )


def _read_path(draft: Draft, line: str, base: str) -> None:
    match = _PATH.fullmatch(line)
    if not match:
        raise InputError(f"{line!r} is not a path")
    extras = match["extras"] or match["first"] or ""
    require_path(draft, _located(draft, match["path"], base), extras, match["marker"] or "")


def _located(draft: Draft, name: str, base: str) -> str:
    """pip starts from where it is run, which is either beside the file or the folder's top."""
    path = draft.inside(name, base) if name.startswith("..") else draft.inside(name)
    return path if draft.has(path) else draft.inside(name, base)
