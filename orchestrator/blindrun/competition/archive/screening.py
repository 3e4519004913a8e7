"""Finding what teams handed in that an archive must not pass on.

Only exact copies of files are recognised. A packed or edited one is not.
"""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec import json
from msgspec.structs import replace

from blindrun.competition.folder import Competition
from blindrun.competition.names import folded
from blindrun.competition.rankings.standing import Detailed, LateRow, RankingRow
from blindrun.competition.records.attempts import find_attempts
from blindrun.competition.records.datasets import Dataset, find_inputs, find_versions
from blindrun.competition.records.resources import find_resources, resources_digest
from blindrun.competition.records.runs import find_runs
from blindrun.competition.records.systems import Entry, System, system_of_entry
from blindrun.competition.teams.teams import Team
from blindrun.competition.teams.tokens import hashed
from blindrun.storage.folders import file_digest
from blindrun.storage.listing import Item, list_folder
from blindscore.units import MB

_TOKEN = re.compile(rb"br_[A-Za-z0-9_-]{43}")
_TOKEN_LENGTH = 46
_MAIL_ADDRESS = re.compile(r"[\w.+'-]+@[\w-]+(?:\.[\w-]+)+")
# A shorter file, such as "{}", is the same by chance.
_TELLING_SIZE = 8
_TEAMS_WORDS = ("affiliation", "description", "paper", "declaration")

_Row = TypeVar("_Row", RankingRow, LateRow)


class Screen:
    def __init__(self, comp: Competition, teams: list[Team], *, public: bool) -> None:
        self._comp, self._public = comp, public
        self._tokens = {digest for [digest] in comp.db.all("SELECT hash FROM tokens")}
        self._reasons: dict[str, str | None] = {**_closed_files(comp, public=public)}
        found = (one for team in teams if public for one in _MAIL_ADDRESS.findall(team.contact))
        self._addresses = [re.escape(one.encode()) for one in sorted(found, key=len, reverse=True)]

    def why_removed(self, folder: Path, item: Item) -> str | None:
        """Of a file in a stored system."""
        if item.size and item.content not in self._reasons:
            found = self._holds_token(folder / item.name)
            self._reasons[item.content] = "it holds a token of the competition" if found else None
        return self._reasons.get(item.content) if item.size else None

    def why_absent(self, system: System, entries: list[Entry]) -> str | None:
        """A system that is trained here has no model of its own in its folder."""
        if not self._public or system.description.train:
            return None
        declared = {folded(used.name) for entry in entries for used in entry.declaration.data}
        for name in sorted(declared & _licensed_names(self._comp)):
            return f"it declares the licensed data {name!r}, so it may hold a model trained on that"
        return None

    def cleaned(self, text: bytes) -> bytes:
        """For what the archive itself writes, which quotes teams' commands and descriptions."""
        text = _TOKEN.sub(lambda one: b"(removed)" if self._is_token(one[0]) else one[0], text)
        if self._addresses:
            text = re.sub(b"|".join(self._addresses), b"(removed)", text, flags=re.IGNORECASE)
        return text

    def cleaned_board(self, board: Detailed) -> Detailed:
        """Before a report is written, since LaTeX and Markdown spell an underscore otherwise."""
        rows = list(map(self._cleaned_row, board.standing.rows))
        late = list(map(self._cleaned_row, board.standing.late))
        return replace(board, standing=replace(board.standing, rows=rows, late=late))

    def _cleaned_row(self, row: _Row) -> _Row:
        said = {name: getattr(row, name) for name in _TEAMS_WORDS}
        cleaned = {
            name: json.decode(self.cleaned(json.encode(value)), type=type(value))
            for name, value in said.items()
        }
        return replace(row, **cleaned)

    def _holds_token(self, path: Path) -> bool:
        tail = b""
        with path.open("rb") as file:
            for piece in iter(partial(file.read, 4 * MB), b""):
                if any(map(self._is_token, _TOKEN.findall(tail + piece))):
                    return True
                tail = piece[-_TOKEN_LENGTH:]
        return False

    def _is_token(self, text: bytes) -> bool:
        return hashed(text.decode()) in self._tokens


def _closed_files(comp: Competition, *, public: bool) -> dict[str, str]:
    """By digest, why no system may bring that file into the archive."""
    versions = find_versions(comp.db)
    hidden = _files_and_sources(comp, [one for one in versions if one.hidden])
    if not public:
        opened = _files_of(comp, (one for one in versions if not one.hidden))
        return dict.fromkeys(hidden - opened, "it is a file of a hidden set")
    licensed = _files_and_sources(comp, [one for one in versions if one.licence])
    free = _files_of(comp, (one for one in versions if not (one.hidden or one.licence)))
    for resource in (one for one in find_resources(comp.db) if one.licence):
        folder = resources_digest(comp.db, resource.language) or ""
        licensed |= _digests(comp, folder, resource.name)
    return {
        **dict.fromkeys(_licensed_models(comp), "it is of a model trained on licensed data"),
        **dict.fromkeys(licensed - free, "it is a file of licensed data"),
        **dict.fromkeys(hidden - free - licensed, "it is a file of a hidden set"),
    }


def _files_of(comp: Competition, versions: Iterable[Dataset]) -> set[str]:
    """Their gold's, and those of the inputs made from it."""
    objects = {
        digest
        for one in versions
        for digest in (
            one.digest,
            *(i.digest for i in find_inputs(comp.db, version_id=one.version_id)),
        )
    }
    return {file for digest in objects for file in _digests(comp, digest)}


def _files_and_sources(comp: Competition, versions: list[Dataset]) -> set[str]:
    """The store keeps a cleaned form, so the files that it was made from count too."""
    sources = {one.source for one in versions}
    paths = {path for source in sources for path in (source, *source.rglob("*")) if path.is_file()}
    originals = {file_digest(path) for path in paths if path.stat().st_size >= _TELLING_SIZE}
    return _files_of(comp, versions) | originals


def _licensed_models(comp: Competition) -> set[str]:
    """The files that such training made. Those that it only copied from its system are free."""
    licensed = {one.id for one in find_versions(comp.db) if one.licence}
    files: set[str] = set()
    for job in find_runs(comp.db, role="train"):
        if (
            job.training
            and job.output_digest
            and not system_of_entry(comp.db, job.entry_id).withdrawn
        ):
            [attempt] = find_attempts(comp.db, id=job.attempt_id)
            if attempt.licences or licensed.intersection(job.training.dataset_ids):
                files |= _digests(comp, job.output_digest) - _digests(comp, job.system_digest)
    return files


def _licensed_names(comp: Competition) -> set[str]:
    datasets = [one for one in find_versions(comp.db) if one.licence]
    names = [one.name for one in datasets]
    names += [one.name for one in find_resources(comp.db) if one.licence]
    if any(one.role == "train" for one in datasets):
        names += comp.config.rules.training_data
    return set(map(folded, names))


def _digests(comp: Competition, digest: str, below: str = "") -> set[str]:
    folder = comp.store.checked(digest, "data that the archive is checked against")
    return {
        item.content
        for item in comp.store.listing(digest) or list_folder(folder)
        if item.size >= _TELLING_SIZE and below in ("", item.name.partition("/")[0])
    }
