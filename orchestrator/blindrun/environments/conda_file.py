"""Reading conda's environment.yml."""

import re

import msgspec
from msgspec import Struct

from blindrun.environments.draft import Draft, at, parent
from blindrun.environments.origins import allowed, label_for
from blindrun.environments.requirements_file import read_line
from blindscore.problems import InputError

# No brackets, slashes or colons, by which a spec could name a URL, a file or another channel.
_SPEC = re.compile(r"(\w[\w.+-]*)\s*((?:[=<>!~\s][\w.*+!=<>~,| -]*)?)", re.ASCII)
# How `conda env export --from-history` writes a range.
_RANGE = re.compile(r"""\[version=["']([^"']*)["']\]$""")


class _Pip(Struct, forbid_unknown_fields=True):
    pip: list[str] | str


class _File(Struct):
    """A key with nothing under it reads as empty text."""

    dependencies: list[str | _Pip]
    channels: list[str] | str = ""
    prefix: str | None = None
    variables: dict[str, str] | str = ""


def read_conda_file(draft: Draft, path: str) -> None:
    text = draft.text(path)
    with at(path):
        file = _parsed(text)
        for channel in _listed(file.channels):
            if channel != "nodefaults":
                draft.channels += _channel(draft, channel)
        for entry in file.dependencies:
            if isinstance(entry, str):
                _read_spec(draft, entry)
            else:
                for line in _listed(entry.pip):
                    read_line(draft, line.strip(), parent(path))
    with_builds = [re.fullmatch(r"[^=]+=[^=]+=[^=]+", spec) for spec in draft.conda]
    draft.exported = all("=" in spec for spec in draft.conda) and (
        file.prefix is not None or all(with_builds)
    )
    if file.variables:
        draft.notes.append(f"The variables in {path} are not set: set them in the command")


def _listed(value: list[str] | str) -> list[str]:
    return [item for item in ([value] if isinstance(value, str) else value) if item]


def _parsed(text: str) -> _File:
    import yaml  # type: ignore[import-untyped, unused-ignore]

    try:
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            raise InputError("YAML aliases are not read; write each entry out")
        # This loader makes nothing but text, lists and tables.
        return msgspec.convert(yaml.load(text, yaml.BaseLoader), _File)
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
        said = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise InputError(f"this is not a conda environment file: {said}") from None


def _channel(draft: Draft, name: str) -> list[str]:
    """To conda, `defaults` is whichever channels an installation has set as its default."""
    if name == "defaults" and name not in draft.settings.channels:
        first = allowed("channel", draft.settings)[:1]
        draft.notes += [f"Taking {origin.name} for the channel defaults" for origin in first]
        return [origin.label for origin in first]
    return [label_for("channel", name, draft.settings)]


def _read_spec(draft: Draft, text: str) -> None:
    channel, _, spec = text.strip().rpartition("::")
    if channel:
        draft.channels += _channel(draft, re.sub(r"/(noarch|(linux|osx|win)-\w+)$", "", channel))
    if not (match := _SPEC.fullmatch(_RANGE.sub(r" \1", spec))):
        raise InputError(
            f"{text[:200]!r} is not a package of a channel; write, for example, numpy=2.1"
        )
    name, version = match[1].lower(), match[2].strip()
    if name == "python":
        if not version and draft.python:
            return
        if version and draft.python:
            draft.notes.append(f"Taking {spec} from the file, in place of Python {draft.python}")
        draft.python = None
    draft.conda.append(name + (version if version[:1] in "=<>!~" else f" {version}"))
